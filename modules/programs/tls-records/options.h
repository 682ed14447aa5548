/* SPDX-License-Identifier: MIT */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "adapter.h"

struct options {
	struct adapter_config tls;
	const char *library_prefix;
	bool through_bios;
	size_t record;
	size_t count;
};

/* Exits with status 2 on bad usage. */
struct options parse_options(int argc, char **argv);

#endif
