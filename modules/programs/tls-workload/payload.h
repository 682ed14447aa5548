/* SPDX-License-Identifier: MIT */
/*
 * What each record holds. Making one costs a few instructions and checking it one memcmp(), so that neither
 * hides a fast cipher.
 *
 * A record is a window on a fixed random pattern, with the record's number mixed into its first eight bytes.
 * The number shows a record that is out of place. The window moves, which shows bytes left from the last one.
 */
#ifndef PAYLOAD_H
#define PAYLOAD_H

#include <stddef.h>
#include <stdint.h>

void payload_init(void);

/* ADAPTER_RECORD_MAX bytes, valid until the next call. */
const unsigned char *payload_record(uint64_t number);

/* The index of the first byte that is not that of record @number, or @size if all are. */
size_t payload_first_difference(uint64_t number, const unsigned char *data, size_t size);

#endif
