/* SPDX-License-Identifier: MIT */
/* Ways to get one message to many processes. Each is used as cheaply as it can be. */
#ifndef TRANSPORTS_H
#define TRANSPORTS_H

#include <stddef.h>

#define MAX_LISTENERS 200
#define MAX_TOPICS 10
/* A payload's first and last bytes hold its number. */
#define TOPIC_AT 1

/* Listener n wants the messages of topic n % topics, and its transport keeps the others from it. */
extern long listeners, topics, payload_size;

struct transport {
	const char *name;
	/* In the sender, before the listeners start. */
	void (*prepare)(void);
	/* In a listener. */
	int (*subscribe)(long listener);
	const unsigned char *(*receive)(int fd, size_t *size);
	/* In the sender. */
	void (*publish)(const unsigned char *payload);
};

const struct transport *transport_named(const char *name);

#endif
