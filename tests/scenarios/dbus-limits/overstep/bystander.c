// SPDX-License-Identifier: MIT
/* Calls the bus a hundred times a second. Prints each call's latency, and what the daemon then holds. */
#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "client.h"

#define PERIOD_MICROSECONDS 10000

static int count_descriptors(void)
{
	DIR *folder = opendir("fd");
	struct dirent *entry;
	int count = 0;

	if (!folder)
		err(1, "the daemon's descriptors");
	while ((entry = readdir(folder)))
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

static long anonymous_bytes(void)
{
	FILE *status = fopen("status", "r");
	long kilobytes = -1;
	char line[256];

	while (status && fgets(line, sizeof(line), status))
		sscanf(line, "RssAnon: %ld", &kilobytes);
	if (kilobytes < 0)
		errx(1, "the daemon has gone");
	fclose(status);
	return kilobytes * 1024;
}

int main(int argc, char **argv)
{
	DBusConnection *connection;

	if (argc != 3)
		errx(2, "usage: bystander ADDRESS DAEMON_PID");
	if (chdir("/proc") || chdir(argv[2]))
		err(1, "process %s", argv[2]);
	setlinebuf(stdout);
	connection = join(argv[1]);
	for (;;) {
		long long began = monotonic_ns(), latency;

		if (!round_trip(connection))
			errx(1, "the bus did not answer");
		latency = monotonic_ns() - began;
		printf("{\"ns\": %lld, \"latency_ns\": %lld, \"descriptors\": %d, \"memory\": %ld}\n", began,
		       latency, count_descriptors(), anonymous_bytes());
		usleep(PERIOD_MICROSECONDS);
	}
}
