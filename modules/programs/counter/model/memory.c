/* SPDX-License-Identifier: MIT */
/*
 * All that lies behind a miss in a first-level cache: TLBs, the lower caches, prefetchers and the buffers for misses.
 * Where a line falls is left to the seed wherever a linker or the kernel would decide it, so such luck is spread.
 */
#include "sets.h"
#include "sharing.h"

#define PAGE_LINES (PAGE / LINE)
#define ENTRIES_IN_A_LINE (LINE / sizeof(uint64_t))
/* No physical line has this bit. */
#define PAGE_TABLES (1ull << 62)
/* What the prefetchers follow, in lines. */
#define NEIGHBOURS 2
#define LONGEST_STRIDE 32

/* Beyond a hit in the first level. */
static const unsigned int latency[] = { (L2_LATENCY - LOAD_LATENCY) * CYCLE, (L3_LATENCY - LOAD_LATENCY) * CYCLE,
					(MEMORY_LATENCY - LOAD_LATENCY) * CYCLE };
static const unsigned int transfer[] = { L2_TRANSFER * CYCLE, L3_TRANSFER * CYCLE, MEMORY_TRANSFER * CYCLE };

static _Alignas(LINE) uint32_t l3[L3_BYTES / LINE / L3_WAYS][L3_WAYS]; /* from the newest */

uint64_t luck;

void model_seed(uint64_t seed)
{
	luck = mixed(~seed) | 1;
}

/* A plan remembers `fetch_misses`, so no two cores have the same. */
void memory_init(struct memory *memory)
{
	static uint64_t cores;

	memory->fetch_misses = ++cores << 48;
	memory->remappings[0] = memory->remappings[1] = 1;
	drop_shortcut(memory, memory->l1d_ways[0]);
}

/* The kernel's half is the same in all. Entries of the TLBs are tagged, so they outlast the switch. */
void core_switch_to(struct core *core, uint32_t address_space)
{
	core->memory.spaces[0] = (uint64_t)address_space << 41;
}

void core_remap(struct core *core)
{
	core->memory.remappings[0]++;
}

/* It starts warm, as on a machine that has run the program before: an empty way holds whatever is asked for. */
static bool last_level_hits(uint32_t *set, uint64_t line)
{
	uint32_t tag = tag_of(line), moved = tag;

	for (int way = 0; way < L3_WAYS; way++) {
		uint32_t held = set[way];

		set[way] = moved;
		if (held == tag || !held)
			return true;
		moved = held;
	}
	return false;
}

static inline uint64_t set_of(uint64_t line)
{
	return (mixed(line ^ luck) >> 40) * PAGE_LINES + line % PAGE_LINES;
}

/* By physical address, so processes and the kernel share what they really share. */
static inline enum level level_of(struct memory *memory, uint64_t line)
{
	uint64_t set = set_of(line);

	if (hits(&memory->l2[set % COUNT(memory->l2)], line))
		return L2;
	return last_level_hits(l3[set % COUNT(l3)], line) ? L3 : MEMORY;
}

static inline enum level find_below(struct memory *memory, void *owner, uint64_t line)
{
	enum level level = level_of(memory, line);

	if (level > L2)
		model_charge(owner, MISSES_L2, 1);
	if (level > L3)
		model_charge(owner, MISSES_L3, 1);
	return level;
}

/* The upper levels of the page tables are taken to be in the walker's own cache. */
static APART uint64_t walk(struct memory *memory, void *owner, uint64_t page)
{
	model_charge(owner, MISSES_TLB, 1);
	return (L2_TLB_LATENCY + LOAD_LATENCY) * CYCLE + latency[level_of(memory, page / ENTRIES_IN_A_LINE | PAGE_TABLES)];
}

/* Neighbouring pages lie in neighbouring sets. */
static inline uint64_t translate(struct memory *memory, void *owner, uint64_t page, struct set *first,
				 struct set *second, size_t second_sets)
{
	uint64_t set = page + (mixed(page / PAGE ^ luck) >> 40);

	if (hits(&first[set % COUNT(memory->l1_tlb)], page))
		return 0;
	return hits(&second[set % second_sets], page) ? L2_TLB_LATENCY * CYCLE : walk(memory, owner, page);
}

/* The owner is slow to say, so its answer is kept. */
static inline struct mapping mapping_of(struct memory *memory, uint64_t address)
{
	uint64_t page = address / PAGE ^ memory->spaces[address >> 63], remappings = memory->remappings[address >> 63];
	struct known_page *known = &memory->known_pages[(page + (mixed(page >> 16) >> 40)) % COUNT(memory->known_pages)];

	if (UNLIKELY(known->page != page || known->remappings != remappings)) {
		struct mapping mapping = model_mapping(address);

		*known = (struct known_page){ page, mapping.present ? remappings : 0, mapping };
	}
	return known->mapping;
}

uint64_t memory_line(struct memory *memory, uint64_t address)
{
	struct mapping mapping = mapping_of(memory, address);

	return mapping.present ? (mapping.physical + address % PAGE) / LINE : 0;
}

static struct set *second_level_set(struct memory *memory, uint64_t line)
{
	return &memory->l2[set_of(line) % COUNT(memory->l2)];
}

bool memory_holds(struct memory *memory, uint64_t line)
{
	size_t way;

	return hits_in_way(second_level_set(memory, line), line, false, &way);
}

/* The way is the next to be filled. */
static void empty_way(struct set *set, size_t way)
{
	set->tags[way] = 0;
	set->newer = (set->newer | (uint64_t)EACH_BYTE << way) & ~(0xffull << 8 * way);
}

void memory_forget(struct memory *memory, uint64_t address, uint64_t line)
{
	struct set *first = first_level_set(memory, address);
	size_t way;

	if (hits_in_way(first, first_level_key(memory, address), false, &way)) {
		drop_shortcut(memory, way_in(memory, first, way));
		empty_way(first, way);
	}
	if (hits_in_way(second_level_set(memory, line), line, false, &way))
		empty_way(second_level_set(memory, line), way);
}

static inline bool is_streamed(struct op *op, uint32_t line)
{
	int32_t stride = line - op->missed_line;
	bool streamed = stride && labs(stride) <= (stride == op->stride ? LONGEST_STRIDE : NEIGHBOURS);

	op->missed_line = line;
	op->stride = stride;
	return streamed;
}

/* A prefetcher has asked for a streamed line already, so only the path's bandwidth holds that back. */
APART struct fill memory_miss(struct memory *memory, struct op *op, uint64_t address, uint64_t start, uint64_t dispatched)
{
	struct mapping mapping = mapping_of(memory, address);
	struct fill fill = { start, start, start };

	if (UNLIKELY(!mapping.present))
		return fill;
	uint64_t page = (mapping.huge ? ~(address / HUGE_PAGE) : address / PAGE) ^ memory->spaces[address >> 63];

	fill.translated += translate(memory, op->owner, page, memory->l1_tlb, memory->l2_tlb, COUNT(memory->l2_tlb));
	model_charge(op->owner, MISSES_L1D, 1);
	uint64_t line = (mapping.physical + address % PAGE) / LINE;
	enum level level = find_below(memory, op->owner, line);
	const struct move *move = UNLIKELY(move_count) ? move_of(line) : NULL;

	/* A store holds the core up only once the queue of stores behind it can have filled. */
	if (UNLIKELY(move && move->arrival))
		return (struct fill){ fill.translated, later(fill.translated, beyond(move->arrival, STORE_QUEUE * CYCLE)),
				      later(fill.translated, move->arrival) };
	uint64_t passed = memory->paths[level] = MAX(memory->paths[level], dispatched) + transfer[level];

	if (is_streamed(op, address / LINE)) {
		fill.requested = fill.arrived = MAX(fill.translated, passed);
		return fill;
	}
	uint64_t *buffer = &memory->buffers[memory->next_buffer];

	memory->next_buffer = memory->next_buffer + 1 == MISS_BUFFERS ? 0 : memory->next_buffer + 1;
	fill.requested = MAX(MAX(fill.translated, *buffer), passed - transfer[level]);
	*buffer = fill.arrived = fill.requested + (move ? (MOVE_LATENCY - LOAD_LATENCY) * CYCLE : latency[level]);
	return fill;
}

static uint16_t *chain_of(struct memory *memory, uint64_t line)
{
	return &memory->code_chains[(line + (line >> 40)) % COUNT(memory->code_chains)];
}

/* Returns the place of the oldest line, if the cache is full. */
static uint16_t room_for_code(struct memory *memory)
{
	struct code_line *lines = memory->code_lines;

	if (memory->code_line_count < L1I_LINES) {
		uint16_t fresh = ++memory->code_line_count;

		return lines[fresh].newer = lines[fresh].older = fresh;
	}
	uint16_t oldest = lines[0].newer, *link = chain_of(memory, lines[oldest].line);

	while (*link != oldest)
		link = &lines[*link].next;
	*link = lines[oldest].next;
	return oldest;
}

static inline void use_code_line(struct code_line *lines, size_t at)
{
	size_t newer = lines[at].newer, older = lines[at].older;

	lines[newer].older = older;
	lines[older].newer = newer;
	lines[at].newer = 0;
	lines[at].older = older = lines[0].older;
	lines[older].newer = at;
	lines[0].older = at;
}

/* Any line may lie anywhere. In the real sets, a few unlucky collisions would move a whole run by a percent. */
static bool code_hits(struct memory *memory, uint64_t line, uint16_t *place)
{
	struct code_line *lines = memory->code_lines;
	uint16_t *chain = chain_of(memory, line), at = *chain;

	while (at && lines[at].line != line)
		at = lines[at].next;
	bool hit = at;

	if (!hit) {
		at = room_for_code(memory);
		lines[at].line = line;
		lines[at].next = *chain;
		*chain = at;
	}
	use_code_line(lines, *place = at);
	return hit;
}

bool memory_still_has(struct memory *memory, struct plan *plan)
{
	struct code_line *lines = memory->code_lines;
	size_t first = plan->last_seen_at[0], second = plan->last_seen_at[1];

	if (lines[first].line != plan->first_line ||
	    (plan->lines > 1 && (plan->lines > 2 || lines[second].line != plan->first_line + 1)))
		return false;
	use_code_line(lines, first);
	if (plan->lines > 1)
		use_code_line(lines, second);
	plan->fetched_at = memory->fetch_misses;
	return true;
}

/* The kernel's code lies in huge pages. */
static uint64_t translate_code(struct memory *memory, struct plan *plan)
{
	uint64_t page = mixed(plan->first_line / LINES_OF_A_PAGE) ^ memory->spaces[0];

	if (plan->address >> 63)
		return 0;
	return translate(memory, plan->first, page, memory->l1_code_tlb, memory->l2_code_tlb, COUNT(memory->l2_code_tlb));
}

uint64_t memory_fetch(struct memory *memory, struct plan *plan, uint64_t *for_tlb)
{
	uint64_t delay = 0;

	for (uint64_t line = plan->first_line; line < plan->first_line + plan->lines; line++) {
		if (code_hits(memory, line, &plan->last_seen_at[line > plan->first_line]))
			continue;
		enum level level = find_below(memory, plan->first, line);

		model_charge(plan->first, MISSES_L1I, 1);
		delay += (line == memory->last_fetch_missed + 1 ? transfer : latency)[level];
		memory->last_fetch_missed = line;
		memory->fetch_misses++;
	}
	plan->fetched_at = memory->fetch_misses;
	*for_tlb = delay ? translate_code(memory, plan) : 0;
	return delay + *for_tlb;
}
