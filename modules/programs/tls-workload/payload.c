// SPDX-License-Identifier: MIT
#include <string.h>

#include "adapter.h"
#include "payload.h"

#define WINDOWS 64
/* Every window starts a cache line, so alignment is the same for all records. */
#define WINDOW_STEP 64
#define PATTERN_WORDS ((ADAPTER_RECORD_MAX + WINDOWS * WINDOW_STEP) / sizeof(uint64_t))

static _Alignas(WINDOW_STEP) uint64_t pattern[PATTERN_WORDS];
static uint64_t mixed_in_number;

void payload_init(void)
{
	uint64_t state = 0x70696e6c6162;

	/* xorshift64 */
	for (size_t i = 0; i < PATTERN_WORDS; i++) {
		state ^= state << 13;
		state ^= state >> 7;
		state ^= state << 17;
		pattern[i] = state;
	}
}

static uint64_t *window(uint64_t number)
{
	return pattern + number % WINDOWS * (WINDOW_STEP / sizeof(*pattern));
}

const unsigned char *payload_record(uint64_t number)
{
	*window(mixed_in_number) ^= mixed_in_number;
	*window(number) ^= number;
	mixed_in_number = number;
	return (const unsigned char *)window(number);
}

size_t payload_first_difference(uint64_t number, const unsigned char *data, size_t size)
{
	const unsigned char *expected = payload_record(number);
	size_t index = 0;

	if (!memcmp(data, expected, size))
		return size;
	while (data[index] == expected[index])
		index++;
	return index;
}
