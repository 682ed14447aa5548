/* SPDX-License-Identifier: MIT */
/*
 * Times instructions in program order. Each is done once its inputs are ready and its latency has passed, whatever
 * came before it, and retires in order. The clock is the time of the last retirement: an instruction is charged for
 * as long as it alone held that back, so the charges add up to the clock.
 *
 * This is the counter's hottest code. So each op has a handler that is compiled for its numbers of inputs and outputs,
 * and ends in a tail call of the next one's, with the times in the host's registers.
 */
#include "sets.h"

/* The schedulers are full long before, and a lane of `backlog` holds no more. */
#define LONGEST_BACKLOG (256 * CYCLE)

#define INLINE static inline __attribute__((always_inline))
#define HANDLER(name) void name(struct core *core, struct op *op, uint64_t now, uint64_t retired)

static inline struct store *store_at(struct core *core, uint64_t address)
{
	return &core->stores[address / sizeof(uint32_t) % COUNT(core->stores)];
}

/* Returns when the line is there. `retired` moves on by what the TLB, and for an access that nothing awaits a buffer, cost. */
INLINE uint64_t miss(struct core *core, struct op *op, uint64_t address, uint64_t start, bool awaited)
{
	struct fill fill = memory_miss(&core->memory, op, address, start, core->asking);
	uint64_t for_tlb = MIN(beyond(fill.translated, core->retired), fill.translated - start);

	if (for_tlb)
		model_charge(op->owner, CYCLES_TLB, for_tlb);
	core->retired += for_tlb;
	if (!awaited) {
		op->waited[FOR_DATA] += beyond(fill.requested, core->retired);
		core->retired = later(fill.requested, core->retired);
	}
	return fill.arrived;
}

INLINE uint64_t touch_line(struct core *core, struct op *op, uint64_t address, uint64_t start, bool awaited)
{
	struct memory *memory = &core->memory;
	struct shortcut *shortcut = shortcut_to(memory, address);
	struct set *set = first_level_set(memory, address);
	size_t number;
	bool hit = hits_in_way(set, first_level_key(memory, address), true, &number);
	struct way *way = way_in(memory, set, number);

	if (!hit) {
		drop_shortcut(memory, way);
		*way = (struct way){ miss(core, op, address, start, awaited), shortcut - memory->shortcuts };
	}
	*shortcut = (struct shortcut){ shortcut_key(memory, address), way->arrival, set, &uses[number] };
	return way->arrival;
}

INLINE bool crosses(const struct op *op, uint64_t address)
{
	return address % LINE + op->size > LINE;
}

static APART uint64_t touch_end(struct core *core, struct op *op, uint64_t address, uint64_t start, bool awaited)
{
	return touch_line(core, op, address + op->size - 1, start, awaited);
}

INLINE uint64_t touch(struct core *core, struct op *op, uint64_t address, uint64_t start, bool awaited)
{
	uint64_t arrival = touch_line(core, op, address, start, awaited);

	return UNLIKELY(crosses(op, address)) ? later(arrival, touch_end(core, op, address, start, awaited)) : arrival;
}

/* A load takes its value from a recent store to its address, and is slow to if that was narrower. Returns whether it could. */
INLINE bool forward(struct core *core, const struct op *op, uint64_t address, uint64_t start, uint64_t *ready)
{
	const struct store *store = store_at(core, address);

	*ready = start + op->load_latency;
	if (LIKELY(store->address != address) || store->ready + FAILED_FORWARDING * CYCLE <= start)
		return false;
	if (op->shape && op->shape == store->shape)
		*ready = later(*ready, store->ready);
	else if (store->size >= op->size)
		*ready = later(*ready, store->ready + STORE_LATENCY * CYCLE + op->load_latency);
	else
		*ready = later(*ready, store->ready + (FAILED_FORWARDING - 1) * CYCLE);
	return store->size >= op->size;
}

INLINE void note_store(struct core *core, const struct op *op, uint64_t address, uint64_t ready)
{
	struct store *store = store_at(core, address);

	store->address = address;
	store->ready = ready;
	store->shape = op->shape;
	store->size = op->size;
}

INLINE uint64_t loaded(const struct core *core, const struct op *op)
{
	return core->accesses.of[op->position].loaded - op->last_part;
}

INLINE uint64_t stored(const struct core *core, const struct op *op)
{
	return core->accesses.of[op->position].stored - op->last_part;
}

INLINE uint64_t with_inputs(const struct core *core, const struct op *op, uint64_t time, int reads)
{
#pragma GCC unroll 3
	for (int index = 0; index < reads; index++)
		time = later(time, core->ready[op->reads[index]]);
	return time;
}

INLINE uint64_t with_address(const struct core *core, const struct op *op, uint64_t now)
{
	return later(later(now, core->ready[op->address[0]]), core->ready[op->address[1]]);
}

INLINE void retire(struct core *core, struct op *op, uint64_t now, uint64_t retired, uint64_t done, int writes)
{
#pragma GCC unroll 3
	for (int index = 0; index < writes; index++)
		core->ready[op->writes[index]] = done;
	done = later(done, retired);
	op->waited[FOR_RESULT] += done - retired;
	op[1].run(core, op + 1, now, done);
}

static inline uint64_t load(struct core *core, struct op *op, uint64_t start)
{
	uint64_t address = loaded(core, op), arrival = touch(core, op, address, start, true), ready;

	if (!forward(core, op, address, start, &ready) && arrival > start) {
		ready = later(ready, arrival + op->load_latency);
		op->waited[FOR_DATA] += beyond(ready + op->latency, core->retired);
		core->retired = later(ready + op->latency, core->retired);
	}
	return ready;
}

/* For any op, and any outcome of its accesses. */
static APART HANDLER(run_any)
{
	uint64_t start = with_address(core, op, now), done = start;

	core->asking = now;
	core->retired = retired;
	if (UNLIKELY(op->does == DRAINS)) {
		done = retired + op->latency;
		core->front = later(core->front, done);
	} else if (UNLIKELY(op->does == PREFETCHES)) {
		touch_line(core, op, loaded(core, op), start, false);
	} else {
		done = with_inputs(core, op, op->does & LOADS ? load(core, op, start) : start, MOST_OPERANDS) + op->latency;
		if (op->does & STORES) {
			touch(core, op, stored(core, op), start, false);
			note_store(core, op, stored(core, op), done);
		}
	}
	retire(core, op, now, core->retired, done, MOST_OPERANDS);
}

enum plain { NO_ACCESS, LOAD, INDEXED_LOAD, STORE, INDEXED_STORE, PLAIN_KINDS };

/* For an op with at most one access, which is to one line that is there. Any other is passed on. */
INLINE void run_plain(struct core *core, struct op *op, uint64_t now, uint64_t retired, enum plain kind, int reads, int writes)
{
	bool loads = kind == LOAD || kind == INDEXED_LOAD;
	uint64_t done = now, address = loads ? loaded(core, op) : stored(core, op);

	if (kind != NO_ACCESS) {
		const struct shortcut *shortcut = shortcut_to(&core->memory, address);

		/* An access that crosses into the next line has that one's key, which is never here. */
		if (UNLIKELY(shortcut->key != shortcut_key(&core->memory, address + op->size - 1)))
			return run_any(core, op, now, retired);
		done = kind == LOAD || kind == STORE ? later(now, core->ready[op->address[0]]) : with_address(core, op, now);
		if (UNLIKELY(loads && shortcut->arrival > done))
			return run_any(core, op, now, retired);
		use_way(shortcut->set, shortcut->use);
	}
	if (loads)
		forward(core, op, address, done, &done);
	done = with_inputs(core, op, done, reads) + op->latency;
	if (kind >= STORE)
		note_store(core, op, address, done);
	retire(core, op, now, retired, done, writes);
}

#define EACH_WRITES(X, kind, reads) X(kind, reads, 0) X(kind, reads, 1) X(kind, reads, 2) X(kind, reads, 3)
#define EACH_READS(X, kind) EACH_WRITES(X, kind, 0) EACH_WRITES(X, kind, 1) EACH_WRITES(X, kind, 2) EACH_WRITES(X, kind, 3)
#define EACH_PLAIN(X) \
	EACH_READS(X, NO_ACCESS) EACH_READS(X, LOAD) EACH_READS(X, INDEXED_LOAD) EACH_READS(X, STORE) EACH_READS(X, INDEXED_STORE)
#define DEFINE(kind, reads, writes) \
	static HANDLER(run_##kind##_##reads##_##writes) { run_plain(core, op, now, retired, kind, reads, writes); }
#define NAME(kind, reads, writes) [kind][reads][writes] = run_##kind##_##reads##_##writes,
EACH_PLAIN(DEFINE)

handler handler_of_op(const struct op *op, int reads, int writes)
{
	static const handler plain[PLAIN_KINDS][MOST_OPERANDS + 1][MOST_OPERANDS + 1] = { EACH_PLAIN(NAME) };
	enum plain kind = !op->does ? NO_ACCESS : (op->does == LOADS ? LOAD : STORE) + !!op->address[1];

	return op->does <= STORES ? plain[kind][reads][writes] : run_any;
}

/* A group enters the window once the front end has delivered it, and there is room. */
INLINE void dispatch(struct core *core, const struct group *group, struct op *first)
{
	uint64_t oldest = (core->micro_ops + group->micro_ops - WINDOW) / WINDOW_STEP % WINDOW_STEPS;
	uint64_t now = later(core->front, core->window[oldest]);

	core->front = now + group->cost;
	first->run(core, first, now, core->retired + group->cost);
}

/* Units work their backlog off as time passes. Returns whether any set then needs longer than `slack`. */
static inline bool press(struct core *core, const struct group *group, uint64_t passed, uint64_t slack)
{
	__m128i worked = _mm_set1_epi16(MIN(passed, INT16_MAX)), halves[2];

	for (int half = 0; half < 2; half++) {
		halves[half] = _mm_subs_epu16((__m128i)core->backlog.halves[half], worked);
		halves[half] = _mm_adds_epi16(halves[half], (__m128i)group->pressure.halves[half]);
		core->backlog.halves[half] = (lanes)halves[half];
	}
	__m128i limit = _mm_set1_epi16(MIN(slack, LONGEST_BACKLOG));

	return _mm_movemask_epi8(_mm_cmpgt_epi16(_mm_max_epi16(halves[0], halves[1]), limit));
}

INLINE void leave_group(struct core *core, struct op *op, int steps)
{
	const struct group *group = op->group;
	uint64_t step = core->micro_ops / WINDOW_STEP, retired = core->retired;

	core->micro_ops += group->micro_ops;
#pragma GCC unroll 4
	for (int index = 0; index < steps; index++)
		core->window[(step + index) % WINDOW_STEPS] = retired;
	if (UNLIKELY(!group->last))
		dispatch(core, group + 1, op + 1);
}

static APART void wait_for_units(struct core *core, struct op *op)
{
	int16_t longest = 0;

	for (int set = 0; set < UNIT_SETS; set++)
		longest = MAX(longest, core->backlog.on[set]);
	uint64_t busy = core->dispatched + longest;

	op->waited[FOR_RESULT] += beyond(busy, core->retired);
	core->retired = later(busy, core->retired);
	core->front = later(core->front, beyond(busy, LONGEST_BACKLOG));
	leave_group(core, op, GROUP / WINDOW_STEP);
}

INLINE void end_group(struct core *core, struct op *op, uint64_t now, uint64_t retired, int steps)
{
	uint64_t passed = now - core->dispatched;

	core->dispatched = now;
	core->retired = retired;
	if (UNLIKELY(press(core, op->group, passed, retired - now)))
		return wait_for_units(core, op);
	leave_group(core, op, steps);
}

static HANDLER(end_short_group)
{
	end_group(core, op, now, retired, 1);
}

static HANDLER(end_long_group)
{
	end_group(core, op, now, retired, GROUP / WINDOW_STEP);
}

handler handler_of_end(const struct group *group)
{
	return group->micro_ops <= WINDOW_STEP ? end_short_group : end_long_group;
}

void core_run(struct core *core, struct plan *plan)
{
	if (UNLIKELY(!plan->uncollected)) {
		plan->uncollected = true;
		plan->next_uncollected = core->uncollected;
		core->uncollected = plan;
	}
	dispatch(core, plan->groups, plan->ops);
}

struct accesses *core_accesses(struct core *core)
{
	return &core->accesses;
}

uint64_t core_elapsed(struct core *core)
{
	uint64_t elapsed = core->retired - core->reported;

	core->reported = core->retired;
	return elapsed;
}

static void collect(void *owner, enum cost cost, uint64_t *amount)
{
	if (*amount)
		model_charge(owner, cost, *amount);
	*amount = 0;
}

void core_collect(struct core *core)
{
	for (struct plan *plan = core->uncollected; plan; plan = plan->next_uncollected) {
		for (struct op *op = plan->ops; op < plan->end_of_ops; op++) {
			collect(op->owner, op->cause, &op->waited[FOR_RESULT]);
			collect(op->owner, CYCLES_DATA, &op->waited[FOR_DATA]);
		}
		collect(plan->last, CYCLES_FETCH, &plan->bubbles);
		plan->uncollected = false;
	}
	core->uncollected = NULL;
}
