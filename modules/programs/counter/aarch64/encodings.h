/* SPDX-License-Identifier: MIT */
/* The few encodings that are looked for in every instruction, which a decoder would take too long for. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define INSTRUCTION_SIZE 4
/* As a register's number. Some instructions take it for zero. */
#define SP 31

static inline uint32_t word_of(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static inline uint32_t bits(uint32_t word, int lowest, int count)
{
	return word >> lowest & ((1u << count) - 1);
}

static inline int64_t signed_bits(uint32_t word, int lowest, int count)
{
	return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

/* dc zva */
static inline bool zeroes_line(uint32_t word)
{
	return (word & 0xffffffe0) == 0xd50b7420;
}
