/* SPDX-License-Identifier: MIT */
/* The command line of every TLS workload. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdint.h>

#include "adapter.h"

#define NO_CORRUPTION UINT64_MAX
/* The test PKI certifies it, and wolfSSL 5.9 verifies no other name without a dot. */
#define DEFAULT_SERVER_NAME "localhost"

struct options {
	struct adapter_config tls;
	const char *host;
	const char *server_name;
	const char *library_prefix;
	uint16_t port;
	bool through_bios;
	size_t record;
	size_t count;
	uint64_t bytes;
	uint64_t corrupt_at;
	int timeout_seconds;
};

/*
 * Takes what @usage lists: a line that starts with "  --name" is required, and one with "  [--name" optional.
 * If it says "server|client", one of those must be given. Exits with status 2 on bad usage.
 */
struct options parse_options(const char *usage, size_t max_count, int argc, char **argv);

#endif
