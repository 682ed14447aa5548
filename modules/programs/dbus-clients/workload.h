/* SPDX-License-Identifier: MIT */
/* What the workloads share: arguments, checked payloads, child processes and the report. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The protocol's longest array. */
#define MAX_PAYLOAD (1 << 26)

long parse_number(const char *name, const char *text, long least, long most);

int64_t now_ns(void);

/* Sets the size of the one payload that this process sends or expects. */
void payload_prepare(size_t size);

/* The payload, with the message's number at both ends. */
const unsigned char *payload_numbered(long number);

/* Unless `every_byte`, only the size and the ends are compared, so that the check is not what is measured. */
void payload_check(const unsigned char *payload, size_t size, long number, bool every_byte);

/*
 * Runs `role` in a new process of that name, and returns once it has called its argument. The process
 * ends with its parent unless it is `detached`.
 */
pid_t start_process(const char *name, void (*role)(void (*ready)(void)), bool detached);

/* Prints the members "library" and "latencies_ns" of a JSON object. */
void print_latencies(const int64_t *latencies, long count);

#endif
