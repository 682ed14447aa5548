/* SPDX-License-Identifier: MIT */
/* Runs one command in a node. As under the NixOS driver, it is done when it has exited and its output is closed. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "agent.h"

#define TIMED_OUT 124 /* as timeout(1) has it */
#define NS 1000000000

int64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * NS + now.tv_nsec;
}

static pid_t spawn(const struct node *node, char **arguments, int input, int output)
{
	static char *environment[] = { "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/bin", "USER=root",
				       "HOME=/root", "DISPLAY=:0.0", "PAGER=", NULL };
	pid_t child = node_fork(node);

	if (child < 0)
		err(1, "fork");
	if (child)
		return child;
	setsid();
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(node->log, STDERR_FILENO);
	if (chdir("/tmp")) {
		/* The hub has none, and its commands name whole paths. */
	}
	execve(arguments[0], arguments, environment);
	err(127, "%s", arguments[0]);
}

void command_launch(const struct node *node, char **arguments, int input)
{
	spawn(node, arguments, input, node->log);
}

int command_run(const struct node *node, char **arguments, int input, int64_t timeout_ns)
{
	static char piece[1 << 16];
	int64_t deadline = monotonic_ns() + timeout_ns;
	int output[2], status;

	if (pipe2(output, O_CLOEXEC))
		err(1, "pipe");
	pid_t child = spawn(node, arguments, input, output[1]);
	struct pollfd open[] = { { output[0], POLLIN, 0 }, { syscall(SYS_pidfd_open, child, 0), POLLIN, 0 } };

	close(output[1]);
	while (open[0].fd >= 0 || open[1].fd >= 0) {
		int64_t left = deadline - monotonic_ns();
		struct timespec patience = { left / NS, left % NS };

		if ((timeout_ns >= 0 && left <= 0) || !ppoll(open, 2, timeout_ns < 0 ? NULL : &patience, NULL)) {
			kill(-child, SIGKILL);
			kill(child, SIGKILL);
			close(open[0].fd);
			close(open[1].fd);
			waitpid(child, NULL, 0);
			return TIMED_OUT;
		}
		ssize_t got = open[0].revents ? read(open[0].fd, piece, sizeof(piece)) : 0;

		if (got > 0) {
			channel_send(OUTPUT, piece, got);
			continue;
		}
		for (int end = 0; end < 2; end++) {
			if (open[end].revents) {
				close(open[end].fd);
				open[end].fd = -1;
			}
		}
	}
	waitpid(child, &status, 0);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
