/* SPDX-License-Identifier: MIT */
/*
 * An instruction on a chain may find its unit taken by an older one, and then delays all that follows it. Scheduling
 * each run cycle by cycle would be too slow, so a block is scheduled once, and such waits become part of the latencies.
 */
#include <string.h>

#include "parts.h"

/* In cycles. What starts later lies on a chain so slow that nothing competes with it. */
#define HORIZON 4096

/* How much of each cycle is taken on each set of units. */
static int16_t taken[HORIZON][UNIT_SETS];
static size_t cycles_used;

static bool has_room(size_t cycle, const int16_t *pressure)
{
	for (int set = 0; set < UNIT_SETS; set++)
		if (pressure[set] && taken[cycle][set] + MIN(pressure[set], CYCLE) > CYCLE)
			return false;
	return true;
}

/* Takes the first free units, and returns how long it waited for them. */
static uint64_t issue(uint64_t ready, const int16_t *pressure)
{
	size_t cycle = ready / CYCLE;

	while (cycle < HORIZON && !has_room(cycle, pressure))
		cycle++;
	for (int set = 0; set < UNIT_SETS; set++) {
		size_t at = cycle;

		for (int left = pressure[set]; left > 0 && at < HORIZON; left -= CYCLE) {
			taken[at++][set] += MIN(left, CYCLE);
			cycles_used = MAX(cycles_used, at);
		}
	}
	return (cycle - ready / CYCLE) * CYCLE;
}

void add_waits_for_units(struct op *first, struct op *end, const struct timing **rows)
{
	uint64_t ready[TIMED_REGISTERS + 1] = { 0 }, entered = 0;
	size_t position = 0;

	for (struct op *op = first; op < end; op++) {
		if (op->run || op->does == DRAINS)
			continue;
		while (position < op->position)
			entered += rows[position++]->cost;
		uint64_t address = op->does ? later(ready[op->address[0]], ready[op->address[1]]) : 0;
		uint64_t inputs = address ? address + op->load_latency : 0;

		for (int index = 0; index < MOST_OPERANDS; index++)
			inputs = later(inputs, ready[op->reads[index]]);
		/* An instruction takes its units once, for all its results. */
		bool is_aside = op > first && !op[-1].run && op[-1].position == position;
		uint64_t start = later(inputs, entered + op->load_latency);
		uint64_t wait = is_aside ? 0 : issue(start, rows[position]->pressure);

		for (int index = 0; index < MOST_OPERANDS && op->writes[index]; index++)
			ready[op->writes[index]] = start + wait + op->latency;
		/* Results of earlier blocks come staggered, not all at once as here, so waiting behind those proves nothing. */
		if (inputs && inputs == start)
			op->latency = MIN(op->latency + wait, UINT16_MAX);
	}
	memset(taken, 0, cycles_used * sizeof(*taken));
	cycles_used = 0;
}
