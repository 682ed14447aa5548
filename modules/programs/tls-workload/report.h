/* SPDX-License-Identifier: MIT */
/* A workload's result: one JSON object on standard output. Each further member starts with a comma. */
#ifndef REPORT_H
#define REPORT_H

#include <stdint.h>

#include "adapter.h"

void begin_report(const char *library_path, const struct adapter_parameters *parameters);

/* Prints the member @name, with min, median, mean, p99 and max. Sorts @samples. */
void report_distribution(const char *name, int64_t *samples, size_t count);

void end_report(void);

/* Room for samples, whose page faults are taken now. */
int64_t *new_samples(size_t count);

#endif
