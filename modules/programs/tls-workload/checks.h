/* SPDX-License-Identifier: MIT */
/* What a workload insists on. Each exits with a message if it does not hold. */
#ifndef CHECKS_H
#define CHECKS_H

#include <err.h>
#include <stdlib.h>

#include "adapter.h"

static inline void must(enum adapter_status status, const char *step)
{
	if (status == ADAPTER_BLOCKED)
		errx(EXIT_FAILURE, "%s: timed out", step);
	if (status == ADAPTER_CLOSED)
		errx(EXIT_FAILURE, "%s: the peer closed the connection", step);
	if (status == ADAPTER_FAILED)
		errx(EXIT_FAILURE, "%s: %s", step, adapter_error());
}

/* For the adapter's calls that answer NULL or false. */
static inline void must_succeed(bool succeeded)
{
	if (!succeeded)
		errx(EXIT_FAILURE, "%s", adapter_error());
}

void check_negotiated(struct adapter_session *session, const struct adapter_config *config);

#endif
