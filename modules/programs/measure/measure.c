/* SPDX-License-Identifier: MIT */
/*
 * pinlab-measure REGION REPORT COMMAND...
 * Runs COMMAND as a measured region, writes what it used to REPORT as JSON, and exits as it did.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "pinlab.h"

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long ns(struct timeval time)
{
	return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL;
}

int main(int count, char **arguments)
{
	struct rusage used;
	int status;

	if (count < 4)
		errx(2, "usage: pinlab-measure REGION REPORT COMMAND...");
	int report = open(arguments[2], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	if (report < 0)
		err(1, "%s", arguments[2]);

	long long start = now_ns();

	pinlab_begin(arguments[1]);
	pid_t child = vfork();

	if (!child) {
		execvp(arguments[3], arguments + 3);
		warn("cannot run %s", arguments[3]);
		_exit(127);
	}
	if (child < 0 || wait4(child, &status, 0, &used) < 0)
		err(1, "%s", arguments[3]);
	pinlab_end(arguments[1]);

	dprintf(report, "{\"wall_ns\": %lld, \"user_ns\": %lld, \"system_ns\": %lld, \"peak_bytes\": %ld}\n",
		now_ns() - start, ns(used.ru_utime), ns(used.ru_stime), used.ru_maxrss * 1024);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
