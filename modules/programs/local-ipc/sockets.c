// SPDX-License-Identifier: MIT
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "sockets.h"

#define SETTLING_US 100000

static const struct sockaddr_mcast group = { .smc_family = AF_MCAST, .smc_name = "pinlab" };

int group_create(void)
{
	int fd = MUST(socket(AF_MCAST, SOCK_DGRAM, 0));

	MUST(bind(fd, (const struct sockaddr *)&group, sizeof(group)));
	return fd;
}

int group_join(void)
{
	int fd = MUST(socket(AF_MCAST, SOCK_DGRAM, 0));

	MUST(connect(fd, (const struct sockaddr *)&group, sizeof(group)));
	return fd;
}

long count_sleeps(void)
{
	static long own_sleeps;
	long total = 0, count;
	char line[256];
	glob_t threads;

	/* The others have yet to fall asleep after their last message. */
	usleep(SETTLING_US);
	own_sleeps++;
	if (glob("/proc/[0-9]*/task/*/status", 0, NULL, &threads))
		errx(1, "/proc lists no thread");
	for (char **path = threads.gl_pathv; *path; path++) {
		FILE *status = fopen(*path, "r");

		if (!status)
			continue;
		while (fgets(line, sizeof(line), status))
			if (sscanf(line, "voluntary_ctxt_switches: %ld", &count) == 1)
				total += count;
		fclose(status);
	}
	globfree(&threads);
	return total - own_sleeps;
}
