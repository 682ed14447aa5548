/* SPDX-License-Identifier: MIT */
/* The parts that give calls, source lines and estimated cycles. Each calls only counter.h and those above it. */
#ifndef DETAIL_H
#define DETAIL_H

#include "counter.h"

#define PAGE 4096
#define LINE 64
/* Costs are in these parts of a cycle. backends/exact/detail.py has the same number. */
#define CYCLE 32

enum ending { GOES_ON, BRANCH, INDIRECT_JUMP, CALL, INDIRECT_CALL, RETURN, LEAVES_KERNEL };
/* Where a block lies in its function. A stub only leads to another function, and a resolver gives way to one. */
enum role { START = 'f', MIDDLE = 'm', STUB = 's', RESOLVER = 'r' };
/* In the order of backends/exact/detail.py. */
enum cost {
	INSTRUCTIONS,
	EXECUTION,
	DIVISION,
	SERIALIZING,
	FETCH_STALL,
	DATA_STALL,
	BRANCH_STALL,
	L1I_MISSES,
	L1D_MISSES,
	L2_MISSES,
	L3_MISSES,
	MISPREDICTIONS,
	COSTS
};
/* An instruction's own sums are this one, which counts the runs of its block that ended before it, and those after. */
#define CUT_SHORT SERIALIZING

struct instruction {
	uint64_t missed_line;
	int32_t stride;
	uint32_t sums; /* 0 until something happens to it */
	uint16_t offset, cost;
	uint8_t size, cause, last_byte; /* the last of what it reads or writes at once */
	struct place *place;
};

struct guess {
	uint16_t tag;
	int8_t bias; /* taken from 0 up */
	bool useful;
};

/* A translated block, or its part up to a marker. The first fields are those that each run reads. */
struct block {
	uint32_t function; /* 0 until it has run in a region */
	uint32_t cost;
	uint16_t length;
	uint8_t ending, role, kind;
	uint8_t lines;
	struct guess guess;
	bool last_taken;
	uint8_t doubt; /* how many more times it must go the same way to be thought steady */
	uint64_t address, end, fetched_at, salt, first_line, last_target;
	struct link *last_link;
	uint32_t label; /* its function, or itself where that is not known yet */
	uint32_t item;
	struct page *page;
	uint8_t *code;
	struct instruction instructions[];
};

static inline uint64_t mixed(uint64_t value)
{
	value *= 0x9e3779b97f4a7c15;
	return (value ^ value >> 32) * 0xd6e8feb86659fd93;
}

/* Translations are shared between mappings, so only the place in the page is known. */
static inline bool follows(const struct block *before, uint64_t address)
{
	return (address - before->end) % PAGE == 0;
}

static inline void charge(struct instruction *instruction, enum cost cost, uint64_t amount)
{
	if (G_UNLIKELY(!instruction->sums))
		instruction->sums = sums_reserve(COSTS - CUT_SHORT);
	sums_add(instruction->sums + cost - CUT_SHORT, amount);
}

/* decoding.c: what an instruction does, and what that costs. */
enum ending decode_ending(const uint8_t *code, size_t size);
bool decode_sets_stack(const uint8_t *code, size_t size);
void decode_cost(struct instruction *instruction, const uint8_t *code);

/* functions.c: asks the driver which functions a page of code holds. */
#define UNKNOWN_FUNCTION 1
/* Its neighbours in the instruction cache, by the time of their last use, or NULL if it is not there. */
struct code_line {
	struct code_line *newer, *older;
};
/* A block may reach into the next page. */
#define LINES_OF_A_PAGE 256
struct page {
	uint64_t number; /* the same in every run */
	uint64_t in_file; /* its address there */
	const char *dwarf_file;
	GArray *spans;
	struct code_line lines[LINES_OF_A_PAGE];
};
void function_find(struct block *block);
void function_print(FILE *out, uint32_t label);

/* blocks.c: one record for each piece of code, however often it is translated. */
extern GPtrArray *prepared_blocks;
void blocks_init(uint64_t seed);
struct block *block_of(struct qemu_plugin_tb *translated, size_t start, size_t end, uint32_t item, enum kind kind,
		       uint64_t address);
void block_prepare(struct block *block);

/* tree.c: the tree of calls, and what each of its nodes cost. */
#define ROOT 1
struct link {
	uint32_t from, label, to, calls;
};
struct link *tree_link(uint32_t from, const struct block *callee);
uint32_t tree_parent(uint32_t node);
void tree_move_to(uint32_t node);
void tree_dump(FILE *out, const struct context *context, uint64_t least);
bool tree_overflowed(void);
/* Since the last move, and the cycles before it. */
extern struct spent { uint64_t instructions, cycles, earlier_cycles; } spent;
void tree_settle(void);

/* frames.c: each task's stack of calls. */
enum pending { MOVED = 1, STARTING = 2, LOST = 4, RESUMING = 8 };
struct position {
	struct block *block; /* the last to run in this frame */
	uint64_t lost_at;
	uint32_t node, function; /* 0 until they are needed */
	uint8_t pending;
	bool in_kernel, set_stack;
};
enum entry { BY_CALL, BY_TRAP, BY_SIGNAL };
struct frame {
	struct position caller;
	uint64_t slot; /* where a call put its return address */
	struct block *callee;
	uint8_t entry;
	bool apart; /* its cost is not its caller's */
};
extern struct position here;
extern struct stack {
	struct frame *frames;
	size_t depth, room;
	unsigned int signals;
	bool leaves_handler, replaced;
} stack;
void frame_push(enum entry entry, uint64_t slot);
void frame_return_to(size_t depth);
void frames_init(void);
void frames_resume(bool in_kernel);
void frames_land(const struct block *block);

/* calls.c: follows those stacks through the tree. */
void calls_instrument(struct qemu_plugin_insn *translated, const uint8_t *code, size_t size, enum ending ending,
		      enum kind kind);
void calls_arrive(struct block *block, bool counted);

/* caches.c and branches.c: the modelled processor. */
extern bool counted_now;
void caches_init(uint64_t seed);
void caches_switch_to(uint32_t address_space);
void caches_remap(void);
bool caches_hold(const struct block *block);
void caches_fetch(struct block *block);
void caches_access(unsigned int cpu, qemu_plugin_meminfo_t access, uint64_t address, void *instruction);
void branches_arrive(struct block *block);
void branches_interrupt(void);

/* dwarf.c: source lines. */
struct source {
	const char *file, *inlined; /* interned, and empty where there is none */
	int line;
};
struct source source_at(const char *dwarf_file, uint64_t address);

/* places.c: costs by function and line. */
uint64_t places_dump(FILE *out, const struct context *context);

#endif
