/* SPDX-License-Identifier: MIT */
#ifndef SETTINGS_H
#define SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

/* As ingress-shaper(8) describes them. Rates are in bit/s, times in microseconds and shares in percent. */
struct settings {
	uint64_t minimum, maximum, growth, interval;
	uint64_t threshold, healthy, resume, patience, queue_delay;
	uint64_t streams_per_user, streams;
	char **interfaces;
};

extern struct settings settings;

/* Exits with status 2 on a bad argument. */
void settings_parse(int count, char **arguments);
bool settings_allow_interface(const char *name);

#endif
