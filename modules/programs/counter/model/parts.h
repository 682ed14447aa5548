/* SPDX-License-Identifier: MIT */
/* What the parts of the model share. */
#ifndef PARTS_H
#define PARTS_H

#include <stdlib.h>
#include <sys/param.h>

#include "model.h"

/* The Makefile names the header that describes it. */
#include PROCESSOR

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define APART __attribute__((noinline))

/* The time that work takes on each of 16 sets of execution units. */
#define UNIT_SETS 16
typedef int16_t lanes __attribute__((vector_size(16)));
union pressure {
	int16_t on[UNIT_SETS];
	lanes halves[2];
};

/* A row of the processor's table. */
struct timing {
	const char *form;
	uint8_t micro_ops;
	uint16_t cost, latency;
	uint8_t cause; /* of waiting for it */
	bool drains; /* it starts once all before it are done, and holds back all after it */
	int16_t pressure[UNIT_SETS];
};

/* Register 0 is always ready, and no op reads this one. */
#define NOWHERE TIMED_REGISTERS

enum { LOADS = 1, STORES = 2, PREFETCHES = 4, DRAINS = 8 };
enum { FOR_RESULT, FOR_DATA };

struct op;
/* `now` is when the op entered the window, and `retired` when all before it had left. */
typedef void (*handler)(struct core *core, struct op *op, uint64_t now, uint64_t retired);

/* An instruction that something may wait for, a fused pair, or the end of a group, which waits for units. */
struct op {
	handler run;
	uint8_t reads[MOST_OPERANDS], writes[MOST_OPERANDS], does, cause;
	uint16_t latency, load_latency, position;
	uint16_t shape; /* a load is renamed to a store of the same */
	uint8_t address[2], size, last_part;
	uint64_t waited[2]; /* not yet charged */
	union {
		struct {
			int32_t stride;
			uint32_t missed_line;
		};
		const struct group *group;
	};
	void *owner;
};

/* A block enters the window in groups of at most so many micro-ops. */
#define GROUP 16

struct group {
	union pressure pressure;
	uint32_t cost, micro_ops;
	bool last;
};

struct guess {
	uint16_t tag;
	int8_t bias; /* taken from 0 up */
	bool useful;
};

struct plan {
	struct op *ops;
	uint64_t address, end, fetched_at;
	uint8_t ending, deciding; /* a register that is ready when its branch resolves */
	bool jumps, uncollected, last_taken;
	uint8_t doubt; /* how many more times it must go the same way to be thought steady */
	struct guess guess;
	uint16_t lines;
	uint16_t last_seen_at[2]; /* its lines in the cache */
	uint64_t bubbles, salt;
	uint64_t first_line, last_target;
	struct op *end_of_ops;
	struct plan *next_uncollected;
	void *first, *last; /* owners */
	struct group groups[];
};

/* Of eight ways. Byte N of `newer` has a bit for each way that was last used before way N. */
#define WAYS 8
struct set {
	uint32_t tags[WAYS];
	uint64_t newer;
} __attribute__((aligned(LINE)));

enum level { L2, L3, MEMORY, LEVELS };

#define L1_SETS (L1D_BYTES / LINE / WAYS)
#define L1I_LINES (L1I_BYTES / LINE)
/* A block may reach into the next page. */
#define LINES_OF_A_PAGE 256

struct memory {
	struct set l1d[L1_SETS];
	struct way {
		uint64_t arrival; /* when its line is there */
		size_t shortcut;
	} l1d_ways[L1_SETS][WAYS];
	/* By the line's address. Most hits are found here, without a search of the set. */
	struct shortcut {
		uint64_t key, arrival;
		struct set *set;
		const struct use *use;
	} shortcuts[8 * L1D_BYTES / LINE];
	uint64_t spaces[2]; /* of user and kernel addresses */
	uint64_t buffers[MISS_BUFFERS], paths[LEVELS]; /* when each is free */
	unsigned int next_buffer;
	struct set l2[L2_BYTES / LINE / WAYS];
	struct set l1_tlb[L1_TLB_ENTRIES / WAYS], l2_tlb[L2_TLB_ENTRIES / WAYS];
	struct set l1_code_tlb[L1_TLB_ENTRIES / WAYS], l2_code_tlb[L2_CODE_TLB_ENTRIES / WAYS];
	uint64_t remappings[2];
	struct known_page {
		uint64_t page, remappings;
		struct mapping mapping;
	} known_pages[1 << 16];
	/* In a ring by their last use, whose head is the first, and in chains by their hash. */
	struct code_line {
		uint64_t line;
		uint16_t newer, older, next;
	} code_lines[1 + L1I_LINES];
	uint16_t code_chains[4 * L1I_LINES], code_line_count;
	uint64_t fetch_misses, last_fetch_missed;
};

#define GUESS_BITS 12
#define TARGET_BITS 12

struct predictor {
	struct plan *callers[RETURNS];
	unsigned int call_depth;
	uint64_t history, path;
	struct guess guesses[2][1 << GUESS_BITS];
	struct { uint64_t tag, target; } targets[1 << TARGET_BITS];
};

/* The window is followed in steps of so many micro-ops. */
#define WINDOW_STEP 4
#define WINDOW_STEPS (2 * WINDOW / WINDOW_STEP)

struct core {
	union pressure backlog; /* at the time `dispatched` */
	uint64_t front; /* when the next instruction can enter the window */
	uint64_t asking; /* when the op that misses entered it */
	uint64_t dispatched, retired, reported, last_jump, micro_ops;
	struct plan *uncollected;
	uint64_t ready[TIMED_REGISTERS + 1];
	uint64_t window[WINDOW_STEPS]; /* when each step retired */
	struct store {
		uint64_t address, ready;
		uint16_t shape;
		uint8_t size;
	} __attribute__((aligned(32))) stores[256];
	struct accesses accesses;
	struct memory memory;
	struct predictor predictor;
};

/* Whatever a linker or the kernel would decide is left to this. */
extern uint64_t luck;

static inline uint64_t later(uint64_t one, uint64_t other)
{
	return one > other ? one : other;
}

static inline uint64_t beyond(uint64_t time, uint64_t limit)
{
	return later(time, limit) - limit;
}

/* contention.c: `rows` are by position. */
void add_waits_for_units(struct op *first, struct op *end, const struct timing **rows);

/* core.c */
handler handler_of_op(const struct op *op, int reads, int writes);
handler handler_of_end(const struct group *group);

/* When an access has its page, when its line is asked for, and when that is there. */
struct fill {
	uint64_t translated, requested, arrived;
};

/* memory.c */
void memory_init(struct memory *memory);
struct fill memory_miss(struct memory *memory, struct op *op, uint64_t address, uint64_t start, uint64_t dispatched);
/* A fetch of a short block whose lines lie where they did. Otherwise it does nothing. */
bool memory_still_has(struct memory *memory, struct plan *plan);
/* Returns the delay, and how much of that is for the TLB. */
uint64_t memory_fetch(struct memory *memory, struct plan *plan, uint64_t *for_tlb);

/* branches.c */
bool predict_direction(struct predictor *predictor, struct plan *branch, bool taken);
bool predict_target(struct predictor *predictor, struct plan *branch, const struct plan *target);

#endif
