/* SPDX-License-Identifier: MIT */
/* The front end: what holds it up between one block and the next. */
#include "parts.h"

/* The front end delivers nothing until then. That costs only once the window has run empty. */
static uint64_t hold_front(struct core *core, uint64_t until)
{
	uint64_t lost = beyond(core->front = later(core->front, until), core->retired);

	core->retired += lost;
	return lost;
}

static APART void mispredict(struct core *core, struct plan *branch)
{
	model_charge(branch->last, MISPREDICTIONS, 1);
	model_charge(branch->last, CYCLES_BRANCHES, hold_front(core, core->ready[branch->deciding] + MISPREDICTION * CYCLE));
}

/* Without a miss since its last run, a block is still in the cache. */
static APART void fetch(struct core *core, struct plan *plan)
{
	uint64_t for_tlb, delay = memory_fetch(&core->memory, plan, &for_tlb);

	if (for_tlb)
		model_charge(plan->first, CYCLES_TLB, hold_front(core, core->front + for_tlb));
	if (delay)
		model_charge(plan->first, CYCLES_FETCH, hold_front(core, core->front + delay - for_tlb));
}

/* The front end follows one jump in a cycle. */
static inline void jump(struct core *core, struct plan *from)
{
	uint64_t bubble = beyond(core->last_jump + CYCLE, core->front);

	from->bubbles += bubble;
	core->retired += bubble;
	core->front += bubble;
	core->last_jump = core->front;
}

/* Translations are shared between mappings, so only the place in the page is known. */
static inline bool follows(const struct plan *before, const struct plan *next)
{
	return (next->address - before->end) % PAGE == 0;
}

static APART void leave_by_jump(struct core *core, struct plan *from, struct plan *next)
{
	struct predictor *predictor = &core->predictor;
	bool right = true;

	jump(core, from);
	if (from->ending == RETURN) {
		struct plan *caller = predictor->callers[--predictor->call_depth % RETURNS];

		right = caller && follows(caller, next);
	} else if (from->ending == INDIRECT_JUMP || from->ending == INDIRECT_CALL) {
		right = predict_target(predictor, from, next);
	}
	if (from->ending == CALL || from->ending == INDIRECT_CALL)
		predictor->callers[predictor->call_depth++ % RETURNS] = from;
	if (!right)
		mispredict(core, from);
}

void core_leave(struct core *core, struct plan *from, struct plan *next)
{
	if (LIKELY(from->ending == BRANCH)) {
		bool taken = !follows(from, next);

		if (taken)
			jump(core, from);
		if ((from->doubt || taken != from->last_taken) && !predict_direction(&core->predictor, from, taken))
			mispredict(core, from);
	} else if (from->jumps) {
		leave_by_jump(core, from, next);
	}
}

void core_fetch(struct core *core, struct plan *plan)
{
	if (UNLIKELY(plan->fetched_at != core->memory.fetch_misses) && !memory_still_has(&core->memory, plan))
		fetch(core, plan);
}

void core_trap(struct core *core, struct plan *entry)
{
	model_charge(entry->first, CYCLES_SERIALIZING, hold_front(core, core->retired + TRAP * CYCLE));
}
