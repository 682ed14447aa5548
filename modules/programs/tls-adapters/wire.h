/* SPDX-License-Identifier: MIT */
/* One direction of a connection in memory: the bytes that were sent, and not yet received. */
#ifndef WIRE_H
#define WIRE_H

#include <string.h>

/* Holds a whole record, or a handshake's largest flight. */
#define WIRE_CAPACITY 32768

struct wire {
	_Alignas(64) unsigned char data[WIRE_CAPACITY];
	size_t start, end;
};

/* Both return how many bytes they moved, which is zero if the wire is full, or empty. */
static inline size_t wire_put(struct wire *wire, const void *data, size_t size)
{
	if (size > WIRE_CAPACITY - wire->end)
		size = WIRE_CAPACITY - wire->end;
	memcpy(wire->data + wire->end, data, size);
	wire->end += size;
	return size;
}

static inline size_t wire_take(struct wire *wire, void *data, size_t size)
{
	if (size > wire->end - wire->start)
		size = wire->end - wire->start;
	memcpy(data, wire->data + wire->start, size);
	wire->start += size;
	if (wire->start == wire->end)
		wire->start = wire->end = 0;
	return size;
}

#endif
