/* SPDX-License-Identifier: MIT */
/* Looks a block's instructions up in the processor's table, and leaves for each run only what can differ. */
#include <err.h>
#include <string.h>

#include "parts.h"

static const struct timing timings[] = {
#define FORM(form, micro_ops, cost, latency, cause, drains, ...) \
	{ form, micro_ops, cost, latency, CYCLES_##cause, drains, { __VA_ARGS__ } },
#include INSTRUCTION_TABLE
};

static int compare_form(const void *form, const void *timing)
{
	return strcmp(form, ((const struct timing *)timing)->form);
}

static const struct timing *timing_of(const char *form)
{
	return bsearch(form, timings, COUNT(timings), sizeof(*timings), compare_form) ?: timing_of("unknown");
}

static bool is_fused(const struct operation *operation, const struct operation *before)
{
	return before && before->fuses && operation->branches;
}

unsigned int operation_cost(const struct operation *operation, const struct operation *before)
{
	return is_fused(operation, before) ? 0 : timing_of(operation->form)->cost;
}

static void *allocate(size_t size)
{
	void *memory = calloc(1, size + 1);

	if (!memory)
		err(1, "no memory for the model");
	return memory;
}

/* The table's latency runs from the address to the result, or to the end of the store. */
static struct op op_of(const struct operation *operation, const struct timing *timing)
{
	int load = !operation->loads ? 0 : (operation->vector ? VECTOR_LOAD_LATENCY : LOAD_LATENCY) * CYCLE;
	int size = MAX(operation->loads, operation->stores);
	bool renamed = !operation->vector && size >= NARROWEST_RENAMED;
	struct op op = {
		.does = operation->prefetches ? PREFETCHES : (operation->loads ? LOADS : 0) | (operation->stores ? STORES : 0),
		.cause = timing->cause,
		.latency = MAX(timing->latency - load - (operation->stores ? STORE_LATENCY * CYCLE : 0), load ? CYCLE : 0),
		.load_latency = load - (operation->only_loads ? CYCLE : 0),
		.size = size,
		.last_part = operation->last_part,
		.shape = renamed ? operation->address[0] << 8 | size : 0,
	};

	if (timing->drains) {
		op.does = DRAINS;
		op.latency = timing->latency;
	}
	memcpy(op.reads, operation->reads, sizeof(op.reads));
	memcpy(op.address, operation->address, sizeof(op.address));
	memcpy(op.writes, operation->writes, sizeof(op.writes));
	return op;
}

static bool matters(const struct operation *operation, const struct op *op)
{
	return op->does || operation->writes[0] || operation->reads[0];
}

static struct op *add_asides(struct op *op, const struct operation *operation, const struct op *main)
{
	for (const struct aside *aside = operation->asides; aside < operation->asides + MOST_ASIDES; aside++)
		if (aside->writes)
			*op++ = (struct op){ .reads = { aside->reads[0], aside->reads[1] }, .writes = { aside->writes },
					     .cause = CYCLES_CHAINS, .latency = CYCLE, .position = main->position,
					     .owner = main->owner };
	return op;
}

static size_t count_asides(const struct listing *listing)
{
	size_t count = 0;

	for (size_t index = 0; index < listing->length * MOST_ASIDES; index++)
		count += !!listing->operations[index / MOST_ASIDES].asides[index % MOST_ASIDES].writes;
	return count;
}

static void add_pressure(struct group *group, const struct timing *timing)
{
	for (int set = 0; set < UNIT_SETS; set++)
		group->pressure.on[set] += timing->pressure[set];
}

/* Waiting for units is charged to the instruction that asks most of the busiest ones. */
static struct op end_of(const struct group *group, const struct listing *listing, const struct timing **rows, size_t start,
			size_t end)
{
	size_t heaviest = start;
	int busiest = 0;

	for (int set = 0; set < UNIT_SETS; set++)
		if (group->pressure.on[set] > group->pressure.on[busiest])
			busiest = set;
	for (size_t index = start; index < end; index++)
		if (rows[index]->pressure[busiest] > rows[heaviest]->pressure[busiest])
			heaviest = index;
	return (struct op){
		.run = handler_of_end(group),
		.cause = rows[heaviest]->cause == CYCLES_CHAINS ? CYCLES_UNITS : rows[heaviest]->cause,
		.group = group,
		.owner = listing->owners[heaviest],
	};
}

/* The seed shifts each page's code against the cache's lines, so that no build is lucky in its alignment. */
static void lay_out(struct plan *plan, const struct listing *listing)
{
	uint64_t page = mixed(listing->page ^ mixed(luck)), shift = page >> 58;
	uint64_t first = listing->address % PAGE + shift, last = first + listing->bytes - 1;

	plan->address = listing->address;
	plan->end = listing->address + listing->bytes;
	plan->first_line = page * LINES_OF_A_PAGE + first / LINE;
	plan->lines = last / LINE - first / LINE + 1;
	plan->salt = mixed(page + last);
}

static size_t end_of_group(const struct listing *listing, const struct timing **rows, size_t start)
{
	size_t end = start + 1;

	for (int micro_ops = rows[start]->micro_ops; end < listing->length; end++) {
		if (is_fused(&listing->operations[end], &listing->operations[end - 1]))
			continue;
		if ((micro_ops += rows[end]->micro_ops) > GROUP || rows[end - 1]->drains)
			break;
	}
	return end;
}

/* A fused pair is its first instruction, on the units of its branch. Returns the end of the ops. */
static struct op *fill_group(struct group *group, struct op *op, const struct listing *listing, const struct timing **rows,
			     size_t start, size_t end)
{
	for (size_t index = start; index < end; index++) {
		const struct operation *operation = &listing->operations[index];
		bool fuses = index + 1 < end && is_fused(operation + 1, operation);
		struct op made = op_of(operation, rows[index]);

		made.position = index;
		made.owner = listing->owners[index];
		if (matters(operation, &made))
			*op++ = made;
		op = add_asides(op, operation, &made);
		group->cost += rows[index]->cost;
		group->micro_ops = MIN(group->micro_ops + rows[index]->micro_ops, GROUP);
		if (fuses && made.does)
			add_pressure(group, rows[index]);
		index += fuses;
		add_pressure(group, rows[index]);
	}
	group->last = end == listing->length;
	*op = end_of(group, listing, rows, start, end);
	return op + 1;
}

/* Drops the results that the block overwrites unread, as it does most flags. Returns where the last op leaves its time. */
static uint8_t choose_handlers(struct op *first, struct op *end)
{
	bool overwritten[TIMED_REGISTERS + 1] = { false };
	uint8_t deciding = 0;

	for (struct op *op = end; op-- != first;) {
		uint8_t kept[MOST_OPERANDS] = { NOWHERE, NOWHERE, NOWHERE };
		int reads = 0, writes = 0;

		if (op->run)
			continue;
		for (int index = 0; index < MOST_OPERANDS && op->writes[index]; index++) {
			if (!overwritten[op->writes[index]])
				kept[writes++] = op->writes[index];
			overwritten[op->writes[index]] = true;
		}
		if (!deciding) {
			deciding = kept[0];
			writes = MAX(writes, 1);
		}
		memcpy(op->writes, kept, sizeof(kept));
		for (; reads < MOST_OPERANDS && op->reads[reads]; reads++)
			overwritten[op->reads[reads]] = false;
		overwritten[op->address[0]] = overwritten[op->address[1]] = false;
		op->run = handler_of_op(op, reads, writes);
	}
	return deciding;
}

struct plan *plan_new(const struct listing *listing)
{
	const struct timing *rows[LONGEST_BLOCK];
	size_t groups = 0;

	for (size_t index = 0; index < listing->length; index++)
		rows[index] = timing_of(listing->operations[index].form);
	for (size_t start = 0; start < listing->length; start = end_of_group(listing, rows, start))
		groups++;
	size_t most_ops = listing->length + count_asides(listing) + groups;
	struct plan *plan = allocate(sizeof(*plan) + groups * sizeof(struct group) + most_ops * sizeof(struct op));
	struct op *op = plan->ops = (struct op *)(plan->groups + groups);
	struct group *group = plan->groups;

	for (size_t start = 0, end; start < listing->length; start = end)
		op = fill_group(group++, op, listing, rows, start, end = end_of_group(listing, rows, start));
	plan->end_of_ops = op;
	add_waits_for_units(plan->ops, op, rows);
	plan->deciding = choose_handlers(plan->ops, op);
	plan->ending = listing->ending;
	plan->jumps = listing->operations[listing->length - 1].jumps;
	plan->first = listing->owners[0];
	plan->last = listing->owners[listing->length - 1];
	lay_out(plan, listing);
	return plan;
}

struct core *core_new(void)
{
	uintptr_t unaligned = (uintptr_t)allocate(sizeof(struct core) + LINE);
	struct core *core = (struct core *)roundup(unaligned, LINE);

	memory_init(&core->memory);
	return core;
}
