/* SPDX-License-Identifier: MIT */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdint.h>

#include "adapter.h"

#define NO_CORRUPTION UINT64_MAX

struct options {
	struct adapter_config tls;
	const char *host;
	const char *library_prefix;
	uint16_t port;
	size_t record;
	uint64_t bytes;
	uint64_t corrupt_at;
	int timeout_seconds;
};

/* Exits with status 2 on bad usage. */
struct options parse_options(int argc, char **argv);

#endif
