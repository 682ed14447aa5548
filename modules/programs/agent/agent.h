/* SPDX-License-Identifier: MIT */
/* The agent's half of the protocol in scripts/pinlab/backends/agent.py. */
#ifndef AGENT_H
#define AGENT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum operation { CREATE = 1, DESTROY, RUN, LAUNCH, SLEEP };
enum frame { OUTPUT = 1, LOG, DONE };

/* Followed by the arguments, each ending in NUL, and then the standard input. */
struct request {
	uint32_t operation;
	uint32_t node;
	uint32_t arguments_size;
	uint32_t input_size;
	int64_t timeout_ns; /* negative: none */
};

/* Node 0 is the hub: the agent's own namespaces. */
struct node {
	pid_t holder;
	int namespaces; /* a pidfd, or -1 */
	int cgroup; /* or -1 */
	int log; /* standard error of all its commands */
	off_t log_sent;
};

void channel_open_mailbox(const char *device);
void channel_read(void *data, size_t size);
void channel_send(enum frame kind, const void *data, size_t size);

void node_open_hub(struct node *hub);
void node_create(struct node *node, const char *cgroup_folder);
void node_destroy(struct node *node);
pid_t node_fork(const struct node *node);
void node_send_log(struct node *node);

int command_run(const struct node *node, char **arguments, int input, int64_t timeout_ns);
void command_launch(const struct node *node, char **arguments, int input);
int64_t monotonic_ns(void);

#endif
