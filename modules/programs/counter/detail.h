/* SPDX-License-Identifier: MIT */
/* The parts that give calls, source lines and estimated cycles. Each calls only counter.h and those above it. */
#ifndef DETAIL_H
#define DETAIL_H

#include "counter.h"
#include "model/sharing.h"

/* An instruction's own sums are this one, which counts the runs of its block that ended before it, and those after. */
#define CUT_SHORT CYCLES_EXECUTION

struct instruction {
	uint32_t sums; /* 0 until something happens to it */
	uint16_t cost; /* of each run, as CYCLES_EXECUTION */
	uint16_t offset;
	uint8_t size;
	struct place *place;
	struct plan *plan_before; /* of its block's earlier instructions, once it has faulted */
};

/* A translated block, or its part up to a marker. The first fields are those that each run reads. */
struct block {
	uint32_t function; /* 0 until it has run in a region */
	uint16_t length;
	uint8_t ending, role, kind;
	struct plan *plan;
	uint64_t address, end;
	struct link *last_link;
	uint32_t label; /* its function, or itself where that is not known yet */
	uint32_t site; /* of its last instruction */
	uint32_t item;
	struct page *page;
	uint8_t *code;
	struct instruction instructions[];
};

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

/* functions.c: asks the driver which functions a page of code holds. */
struct page {
	uint64_t number; /* the same in every run */
	uint64_t in_file; /* its address there */
	const char *dwarf_file;
	GArray *spans;
};
struct function {
	uint32_t number;
	uint8_t role;
};
struct function function_of(const struct block *block);
void function_find(struct block *block);
void function_print(FILE *out, uint32_t label);

/* dwarf.c: source lines. */
/* Interned. The compiler's folder, then a file, a line and an inlined function for each level, from the innermost. */
const char *source_at(const char *dwarf_file, uint64_t address);

/* places.c: costs by function and line. */
/* The number of the instruction's place in the source, or 0 if it has none. */
uint32_t site_of(const struct block *block, struct instruction *instruction);
const char *site_source(uint32_t site);
uint64_t places_dump(FILE *out, const struct context *context);
/* The instructions whose results were waited for, for `least` cycles or more. */
void places_dump_chains(FILE *out, const struct context *context, uint64_t least);

/* blocks.c: one record for each piece of code, however often it is translated. */
extern GPtrArray *prepared_blocks;
void blocks_init(void);
struct block *block_of(struct qemu_plugin_tb *translated, size_t start, size_t end, uint32_t item, enum kind kind,
		       uint64_t address);
void block_prepare(struct block *block);
/* Without instructions, for a function of the kernel's that is only a name. */
struct block *block_made_up(uint64_t address);

/* tree.c: the tree of calls, and what each of its nodes cost. */
#define ROOT 1
struct link {
	uint32_t from, label, site, to, calls;
};
struct link *tree_link(uint32_t from, uint32_t site, const struct block *callee);
/* The link that first led to the node. */
const struct link *tree_origin(uint32_t node);
void tree_move_to(uint32_t node);
/* That of the last counted block. */
uint32_t tree_current(void);
void tree_dump(FILE *out, uint64_t least);
/* Since the last move. */
extern struct spent { uint64_t instructions, cycles; } spent;
void tree_settle(void);
/* All that have been counted so far. */
uint64_t tree_instructions(void);

/* frames.c: each task's stack of calls. */
enum pending { MOVED = 1, STARTING = 2, LOST = 4, RESUMING = 8, FAULTED = 16, TRAPPED = 32 };
struct position {
	struct block *block; /* the last to run in this frame */
	uint64_t lost_at;
	uint32_t node, function; /* 0 until they are needed */
	uint32_t site; /* from which control last left the function */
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
	bool switched; /* the stack pointer was set before the call */
};
extern struct position here;
extern struct stack {
	struct frame *frames;
	size_t depth, room;
	unsigned int signals;
	bool leaves_handler, replaced;
} stack;
/* Control is about to leave the last block. A stub has no line of its own, and a fault knows its very instruction. */
static inline void note_site(struct position *at)
{
	if (at->block && at->block->role != STUB && !(at->pending & FAULTED))
		at->site = at->block->site;
}
void frame_push(enum entry entry, uint64_t slot);
void frame_return_to(size_t depth);
void frames_init(void);
void frames_resume(bool in_kernel);
void frames_start_afresh(void);

/* landing.c: longjmp, coroutines and stacks that move. */
void landing_init(void);
void frames_land(const struct block *block);

/* calls.c: follows those stacks through the tree. */
void calls_instrument(struct qemu_plugin_insn *translated, const uint8_t *code, size_t size, enum ending ending,
		      enum kind kind);
void calls_arrive(struct block *block, bool counted);

/* recording.c: writes down what the model is fed, for tests/bench/core_model/replay.c. */
extern FILE *recording;
void record_block(const struct plan *plan, const struct listing *listing, const uint8_t *code);
void record_run(const struct plan *plan, const struct accesses *accesses);
/* Counts a step, and ends the recording once it is long enough. */
void recording_limit(void);

/* timeline/record.c: writes down what the estimate of time is made from. */
void timeline_init(void);
void timeline_ran(uint64_t parts);
/* Keeps or drops the work since the last call, as the counts do. */
void timeline_settle(void);
/* While any are wanted, it must see the accesses of each block. */
extern unsigned int loads_wanted;
void timeline_look_at(const struct accesses *accesses, const struct block *next);

/* timing.c: feeds the model. */
void timing_init(uint64_t seed);
void timing_instrument(struct qemu_plugin_insn *translated, const uint8_t *code, size_t size, size_t position);
/* What the first of these costs is the last block's, and the second the new one's. */
void timing_leave(struct block *next);
void timing_enter(void);
/* The running processor's, which only counted work advances. */
uint64_t timing_cycles(void);
/* Whether the model was told of the block that has begun. */
bool timing_is_running(void);
void timing_cut_short(struct block *block, size_t done);
void timing_switch(uint32_t address_space, bool interrupted);
/* Adds the time so far to `spent`. */
void timing_book(void);
/* Also times the running block, and charges each instruction. */
void timing_settle(void);

/* bytecode.c: costs by the bytecode that an interpreter runs. The tree and the model's feed call it back. */
/* Where the running task has listed bytecode, and the sums of its place there, or 0. */
extern struct bytecode { uint64_t start, size; uint32_t sums; } bytecode;
/* Or no task, given NULL. */
void bytecode_follow(const struct task *task);
void bytecode_access(uint64_t address);
void bytecode_charge(struct spent amount, bool in_kernel);
void bytecode_dump(FILE *out);

#endif
