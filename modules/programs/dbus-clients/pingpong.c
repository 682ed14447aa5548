// SPDX-License-Identifier: MIT
/* An echo service, and a client that times one call after another in the region "calls". */
#include <err.h>
#include <pinlab.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "library.h"
#include "workload.h"

/* The first calls grow buffers and fault pages in. */
#define WARM_UP_CALLS 2

static const char *address;
static bool through_bus;
static long number;

static void serve(void (*ready)(void))
{
	library_serve(address, through_bus, ready);
}

static void check_all(const unsigned char *payload, size_t size)
{
	payload_check(payload, size, number, true);
}

static void check_ends(const unsigned char *payload, size_t size)
{
	payload_check(payload, size, number, false);
}

static void call(size_t size, long calls)
{
	int64_t *latencies = calloc(calls, sizeof(*latencies));

	prctl(PR_SET_NAME, "client");
	payload_prepare(size);
	library_connect(address, through_bus);
	while (number < WARM_UP_CALLS)
		library_call(payload_numbered(++number), size, check_all);

	pinlab_begin("calls");
	for (long index = 0; index < calls; index++) {
		int64_t began = now_ns();

		library_call(payload_numbered(++number), size, check_ends);
		latencies[index] = now_ns() - began;
	}
	pinlab_end("calls");

	library_call(payload_numbered(++number), size, check_all);
	printf("{");
	print_latencies(latencies, calls);
	printf("}\n");
}

int main(int argc, char **argv)
{
	bool serving = argc == 4 && !strcmp(argv[1], "serve");
	bool calling = argc == 6 && !strcmp(argv[1], "call");

	if (!(serving || calling) || (strcmp(argv[2], "bus") && strcmp(argv[2], "direct")))
		errx(2, "usage: serve bus|direct ADDRESS, or: call bus|direct ADDRESS BYTES CALLS");
	through_bus = !strcmp(argv[2], "bus");
	address = argv[3];
	if (serving)
		start_process("service", serve, true);
	else
		call(parse_number("BYTES", argv[4], 1, MAX_PAYLOAD),
		     parse_number("CALLS", argv[5], 1, 1000000));
	return 0;
}
