/* SPDX-License-Identifier: MIT */
/* Counts what every library asks of the C library's allocator. For a program with one thread. */
#ifndef ALLOCATIONS_H
#define ALLOCATIONS_H

#include <stdint.h>

struct allocations {
	uint64_t calls;
	uint64_t bytes;
};

/* Volatile, since the compiler believes that malloc() changes no variable. */
extern volatile struct allocations allocations;

#endif
