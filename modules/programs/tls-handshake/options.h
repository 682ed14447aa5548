/* SPDX-License-Identifier: MIT */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdint.h>

#include "adapter.h"

struct options {
	struct adapter_config tls;
	const char *host;
	const char *library_prefix;
	uint16_t port;
	size_t count;
	int timeout_seconds;
};

/* Exits with status 2 on bad usage. */
struct options parse_options(int argc, char **argv);

#endif
