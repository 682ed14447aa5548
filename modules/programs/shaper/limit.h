/* SPDX-License-Identifier: MIT */
/* The control law: one interface's background limit, in bit/s, given the lowest buffer among its streams. */
#ifndef LIMIT_H
#define LIMIT_H

#include <stdint.h>

struct limit {
	uint64_t rate;
	uint64_t used; /* by the background, in the last interval */
	uint64_t resume_at;
};

/* After each report. */
void limit_react(struct limit *limit, unsigned int lowest_buffer);
/* After each interval. */
void limit_grow(struct limit *limit, unsigned int lowest_buffer);

#endif
