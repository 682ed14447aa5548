/* SPDX-License-Identifier: MIT */
/* The part of an architecture's interface that needs no QEMU, and all that the model sees of it. */
#ifndef OPERATION_H
#define OPERATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An architecture numbers its registers from 1, with its flags among them. */
#define TIMED_REGISTERS 128
#define MOST_OPERANDS 3
#define MOST_ASIDES 2
#define FORM_SIZE 48

enum ending { GOES_ON, BRANCH, INDIRECT_JUMP, CALL, INDIRECT_CALL, RETURN, LEAVES_KERNEL };

/* What an instruction does. */
struct operation {
	char form[FORM_SIZE]; /* its key in the processor's table: a mnemonic, a space and more, as in "add r64,m64" */
	uint8_t reads[MOST_OPERANDS], writes[MOST_OPERANDS], address[2];
	/* Further results, each a cycle after its own inputs: a base that advances, or a fourth register of a list. */
	struct aside { uint8_t writes, reads[2]; } asides[MOST_ASIDES];
	uint8_t loads, stores; /* bytes */
	uint8_t last_part; /* how far into those the last access that QEMU reports begins */
	bool vector, prefetches;
	bool only_loads; /* a register, from a base and a displacement */
	bool fuses; /* with a conditional branch after it */
	bool branches, jumps; /* on the flags, or always */
};

struct mapping {
	uint64_t physical; /* of the page */
	bool present, huge;
};

enum ending decode_ending(const uint8_t *code, size_t size);
/* Returns the instruction's size, or 0 if there is none. Its form is then "unknown". */
size_t decode_operation(const uint8_t *code, size_t size, bool starts_block, struct operation *operation);

#endif
