// SPDX-License-Identifier: MIT
/* A program's own definitions come before glibc's, for the libraries too. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "allocations.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

volatile struct allocations allocations;

static inline void note(size_t size)
{
	allocations.calls++;
	allocations.bytes += size;
}

void *malloc(size_t size)
{
	note(size);
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	note(count * size);
	return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	note(size);
	return __libc_realloc(old, size);
}

void *memalign(size_t alignment, size_t size)
{
	note(size);
	return __libc_memalign(alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return memalign(alignment, size);
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
	void *memory = memalign(alignment, size);

	if (!memory)
		return ENOMEM;
	*result = memory;
	return 0;
}
