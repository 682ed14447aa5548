/* SPDX-License-Identifier: MIT */
/* For the adapters of libraries that have no BIOs, and whose callbacks answer as send() and recv() do. */
#ifndef POSIX_STYLE_H
#define POSIX_STYLE_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#include "adapter.h"

static char error[256];

const char *adapter_error(void)
{
	return error;
}

static ssize_t moved_or_again(size_t size)
{
	if (size)
		return size;
	errno = EAGAIN;
	return -1;
}

bool adapter_use_bios(struct adapter_session *session __attribute__((unused)))
{
	snprintf(error, sizeof(error), "%s has no BIOs; use callbacks", adapter_library().name);
	return false;
}

void adapter_fill_bio(struct adapter_session *session __attribute__((unused)),
		      struct wire *in __attribute__((unused)))
{
	abort();
}

void adapter_drain_bio(struct adapter_session *session __attribute__((unused)),
		       struct wire *out __attribute__((unused)))
{
	abort();
}

#endif
