/* SPDX-License-Identifier: MIT */
#include <sys/param.h>

#include "limit.h"
#include "settings.h"

void limit_react(struct limit *limit, unsigned int lowest_buffer)
{
	if (lowest_buffer >= settings.threshold || limit->rate == settings.minimum)
		return;
	/* By now the limit may be far above what the link carries, so what was used says more. */
	limit->resume_at = MIN(limit->rate, limit->used) * settings.resume / 100;
	limit->rate = settings.minimum;
}

void limit_grow(struct limit *limit, unsigned int lowest_buffer)
{
	if (lowest_buffer < settings.healthy)
		return;
	limit->rate =
		MIN(MAX(limit->rate * (100 + settings.growth) / 100, limit->resume_at), settings.maximum);
	limit->resume_at = 0;
}
