// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "library.h"
#include "workload.h"

static unsigned char *expected;
static size_t expected_size;
static int readiness[2];

long parse_number(const char *name, const char *text, long least, long most)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < least || number > most)
		errx(2, "%s must be a number from %ld to %ld, not '%s'", name, least, most, text);
	return number;
}

int64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

void payload_prepare(size_t size)
{
	expected_size = size;
	expected = malloc(size);
	if (!expected)
		err(1, "the payload");
	/* A prime period shows a piece that is out of place. */
	for (size_t at = 0; at < size; at++)
		expected[at] = at % 251;
}

const unsigned char *payload_numbered(long number)
{
	expected[0] = expected[expected_size - 1] = number;
	return expected;
}

void payload_check(const unsigned char *payload, size_t size, long number, bool every_byte)
{
	payload_numbered(number);
	if (size != expected_size)
		errx(1, "message %ld has %zu bytes instead of %zu", number, size, expected_size);
	if (payload[0] != expected[0] || payload[size - 1] != expected[size - 1] ||
	    (every_byte && memcmp(payload, expected, size)))
		errx(1, "message %ld is damaged or out of order", number);
}

static void tell_parent(void)
{
	if (write(readiness[1], "", 1) != 1)
		err(1, "write");
	close(readiness[1]);
}

pid_t start_process(const char *name, void (*role)(void (*ready)(void)), bool detached)
{
	pid_t child;
	char byte;

	if (pipe(readiness) || (child = fork()) < 0)
		err(1, "%s", name);
	if (!child) {
		prctl(PR_SET_NAME, name);
		if (!detached)
			prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(readiness[0]);
		if (!freopen("/dev/null", "w", stdout))
			err(1, "/dev/null");
		role(tell_parent);
		_exit(0);
	}
	close(readiness[1]);
	if (read(readiness[0], &byte, 1) != 1)
		errx(1, "the %s did not start", name);
	close(readiness[0]);
	return child;
}

void print_latencies(const int64_t *latencies, long count)
{
	Dl_info library;

	if (!dladdr(library_function, &library))
		errx(1, "cannot tell which library was loaded");
	printf("\"library\": \"%s\", \"latencies_ns\": [", library.dli_fname);
	for (long index = 0; index < count; index++)
		printf("%s%" PRId64, index ? "," : "", latencies[index]);
	printf("]");
}
