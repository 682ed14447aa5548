/* SPDX-License-Identifier: MIT */
/* Tries every opcode of AArch64 but SVE's, and prints "FORM<tab>BYTES" once for each form that the counter tells apart. */
#include <capstone/capstone.h>
#include <err.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "operation.h"

#define PINNED_CAPSTONE 5
#define OPERANDS(first, second) ((second) << 5 | (first))

static void *seen;

static bool try(uint32_t word)
{
	struct operation operation;
	int (*compare)(const void *, const void *) = (int (*)(const void *, const void *))strcmp;

	if (!decode_operation((uint8_t *)&word, sizeof(word), false, &operation))
		return false;
	if (!tfind(operation.form, &seen, compare)) {
		tsearch(strdup(operation.form), &seen, compare);
		printf("%s\t%08x\n", operation.form, __builtin_bswap32(word));
	}
	return true;
}

/* In these the two lowest fields are no registers: branches, system instructions, and comparisons of floats. */
static bool has_no_result(uint32_t word)
{
	return (word & 0xfc0ff000) == 0xd4000000 || (word & 0xffc00000) == 0xd5000000 || (word & 0xfe1f0000) == 0xd61f0000 ||
	       (word & 0xff3efc00) == 0x1e202000;
}

/* Different registers come first, since a model may treat one that is named twice specially. Register 31 makes aliases. */
int main(void)
{
	if (CS_API_MAJOR != PINNED_CAPSTONE || cs_version(NULL, NULL) >> 8 != PINNED_CAPSTONE)
		errx(1, "needs Capstone %d, since other versions name some forms otherwise", PINNED_CAPSTONE);
	for (uint64_t word = 0; word < 1ull << 32; word += 1 << 10) {
		bool is_integer = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;

		if (!(word & 0x18000000))
			continue;
		if (has_no_result(word)) {
			for (int second = 0; second < 32; second++)
				for (const char *first = (char[]){ 1, 8, 16, 24, 31, 32, 0 }; *first; first++)
					try(word | OPERANDS(*first % 32, second));
		} else if (try(word | OPERANDS(2, 4)) && (word & 0x0e000000) != 0x0e000000 && (word & 0x1c000000) != 0x14000000) {
			try(word | OPERANDS(31, 4));
			for (int second = 0; is_integer && second < 32; second += 31)
				try(word | OPERANDS(2, second));
		}
	}
	return 0;
}
