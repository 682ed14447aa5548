// SPDX-License-Identifier: MIT
/*
 * comparisons COUNT: runs each comparison in a region of its own, and reports its time.
 *
 * No call can be compiled away. The function is the library's own object code, linked without LTO; the inputs
 * count as changed before each repeat; and every answer is checked.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <pinlab.h>

#include "arguments.h"
#include "clock.h"

#define PIECE 255
#define LARGE 16384

bool s2n_constant_time_equals(const uint8_t *a, const uint8_t *b, uint32_t length);

static _Alignas(64) uint8_t secret[LARGE], same[LARGE], other[LARGE];

static bool equal_in_pieces(const uint8_t *a, const uint8_t *b, size_t size)
{
	bool equal = true;

	for (size_t at = 0; at < size; at += PIECE)
		equal &= s2n_constant_time_equals(a + at, b + at, size - at < PIECE ? size - at : PIECE);
	return equal;
}

static void measure(const char *name, const uint8_t *guess, size_t size, uint64_t repeats)
{
	bool expected = guess == same;
	uint64_t right = 0;
	int64_t start;

	equal_in_pieces(secret, guess, size);
	start = now_ns();
	pinlab_begin(name);
	for (uint64_t i = 0; i < repeats; i++) {
		__asm__ volatile("" : : "r"(secret), "r"(guess) : "memory");
		right += equal_in_pieces(secret, guess, size) == expected;
	}
	pinlab_end(name);
	printf("\"%s\":{\"ns\":%" PRId64 ",\"repeats\":%" PRIu64 "}", name, now_ns() - start, repeats);
	if (right != repeats)
		errx(EXIT_FAILURE, "%s: %" PRIu64 " wrong answers", name, repeats - right);
}

int main(int argc, char **argv)
{
	uint64_t count;

	if (argc != 2)
		exit_with_usage("usage: comparisons COUNT\n", EXIT_USAGE);
	count = parse_number("COUNT", argv[1], 1, INT32_MAX);
	for (size_t i = 0; i < LARGE; i++)
		secret[i] = same[i] = other[i] = i * 167 + 13;
	/* In the first byte, where memcmp gives away most. */
	other[0] ^= 1;

	putchar('{');
	measure("equal", same, PIECE, count);
	putchar(',');
	measure("unequal", other, PIECE, count);
	putchar(',');
	/* About as many calls as the other two make. */
	measure("pieces", same, LARGE, count / (LARGE / PIECE) + 1);
	puts("}");
	return EXIT_SUCCESS;
}
