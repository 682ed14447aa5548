/* SPDX-License-Identifier: MIT */
/*
 * The caches of a Core i7-4770, each replacing the line that was used least recently. They see counted work alone.
 * Where a line falls is left to the seed wherever a linker or the kernel would decide it, so such luck is spread.
 */
#include <emmintrin.h>

#include "detail.h"

#define L1I_LINES 512
#define L1_SETS 64
#define L2_SETS 512
#define L3_SETS 8192
#define L3_WAYS 16
#define PAGE_LINES (PAGE / LINE)
/* The stack, the heap and the libraries lie in different stretches of 16 MiB. */
#define STRETCH_BITS 18
/* What the prefetchers follow, in lines. */
#define NEIGHBOURS 2
#define LONGEST_STRIDE 32
/* So many lines can be on their way to the first level at once. */
#define FILL_BUFFERS 10

enum level { L2, L3, MEMORY };

/* Of eight ways. Byte N of `newer` has a bit for each way that was last used before way N. */
struct set {
	uint32_t tags[8];
	uint64_t newer;
} __attribute__((aligned(LINE)));

/* Cycles beyond a hit in the first level, and for a line of a stream. */
static const unsigned int latency[] = { 8, 32, 226 }, streaming[] = { 2, 5, 12 };

static struct code_line l1i = { &l1i, &l1i };
static unsigned int l1i_count;
static struct set l1d[L1_SETS], l2[L2_SETS];
static uint32_t l3[L3_SETS][L3_WAYS]; /* from the newest */
static uint64_t layout, spaces[2], mappings = 1, fetch_misses = 1, last_fetch_missed;

bool counted_now;

void caches_init(uint64_t seed)
{
	layout = mixed(~seed) | 1;
}

/* The kernel's half is the same in all. */
void caches_switch_to(uint32_t address_space)
{
	spaces[0] = (uint64_t)address_space << 41;
	caches_remap();
}

void caches_remap(void)
{
	mappings++;
}

static inline uint32_t tag_of(uint64_t line)
{
	return line * 0x9e3779b97f4a7c15 >> 32 | 1;
}

/* A search way by way would take most of the model's time, in the host's own mispredictions. */
static inline bool hits(struct set *set, uint64_t line)
{
	const uint64_t each_byte = 0x0101010101010101;
	const __m128i *halves = (const __m128i *)set->tags, tag = _mm_set1_epi32(tag_of(line));
	unsigned int found =
		_mm_movemask_epi8(_mm_packs_epi32(_mm_cmpeq_epi32(halves[0], tag), _mm_cmpeq_epi32(halves[1], tag)));
	unsigned int way;

	if (G_LIKELY(found)) {
		way = __builtin_ctz(found) / 2;
	} else {
		way = __builtin_ctzll((set->newer - each_byte) & ~set->newer & each_byte << 7) / 8;
		set->tags[way] = tag_of(line);
	}
	set->newer = (set->newer | 0xffull << 8 * way) & ~(each_byte << way);
	return found;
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

static inline enum level find_below(struct instruction *instruction, uint64_t line)
{
	uint64_t set = (mixed(line ^ layout) >> 40) * PAGE_LINES + line % PAGE_LINES;
	enum level level = L2;

	if (!hits(&l2[set % L2_SETS], line)) {
		charge(instruction, L2_MISSES, 1);
		level = last_level_hits(l3[set % L3_SETS], line) ? L3 : MEMORY;
		if (level == MEMORY)
			charge(instruction, L3_MISSES, 1);
	}
	return level;
}

static inline void miss(struct instruction *instruction, enum cost stall, uint64_t cost)
{
	charge(instruction, stall == DATA_STALL ? L1D_MISSES : L1I_MISSES, 1);
	if (cost)
		charge(instruction, stall, cost);
	spent.cycles += cost;
}

/* A line that no instruction waits for arrives beside their work. They stall only once all buffers are taken. */
static inline uint64_t stall_for_a_buffer(uint64_t transfer)
{
	static uint64_t all_arrived;
	uint64_t now = spent.earlier_cycles + spent.cycles, ahead = FILL_BUFFERS * transfer;
	uint64_t waiting = all_arrived > now ? all_arrived - now : 0;

	all_arrived = now + waiting + transfer;
	return waiting + transfer > ahead ? waiting + transfer - ahead : 0;
}

static void unlink_line(struct code_line *line)
{
	line->newer->older = line->older;
	line->older->newer = line->newer;
	line->newer = NULL;
}

/* Any line may lie anywhere. In the real sets, a few unlucky collisions would move a whole run by a percent. */
static bool code_hits(struct code_line *line)
{
	bool hit = line->newer;

	if (hit)
		unlink_line(line);
	else if (l1i_count == L1I_LINES)
		unlink_line(l1i.newer);
	else
		l1i_count++;
	*line = (struct code_line){ &l1i, l1i.older };
	l1i.older->newer = line;
	l1i.older = line;
	return hit;
}

static __attribute__((noinline)) void fetch(struct block *block)
{
	for (int index = 0; index < block->lines; index++) {
		uint64_t line = block->first_line + index;

		if (!code_hits(&block->page->lines[line % LINES_OF_A_PAGE])) {
			struct instruction *waiting = &block->instructions[index * block->length / block->lines];
			enum level level = find_below(waiting, line);

			miss(waiting, FETCH_STALL, CYCLE * (line == last_fetch_missed + 1 ? streaming : latency)[level]);
			last_fetch_missed = line;
			fetch_misses++;
		}
	}
	block->fetched_at = fetch_misses;
}

/* Without a miss since its last run, a block is still there. */
bool caches_hold(const struct block *block)
{
	return block->fetched_at == fetch_misses;
}

void caches_fetch(struct block *block)
{
	if (!caches_hold(block))
		fetch(block);
}

/* In lines. QEMU is slow to say, so its answer is kept until the kernel is next entered. */
static inline uint64_t distance_to_physical(qemu_plugin_meminfo_t access, uint64_t address)
{
	static struct { uint64_t page, mappings, distance; } known[256];
	typeof(*known) *entry = &known[address / PAGE % G_N_ELEMENTS(known)];

	if (G_UNLIKELY(entry->page != address / PAGE || entry->mappings != mappings)) {
		struct qemu_plugin_hwaddr *mapping = qemu_plugin_get_hwaddr(access, address);
		uint64_t physical = mapping ? qemu_plugin_hwaddr_phys_addr(mapping) : address;

		*entry = (typeof(*known)){ address / PAGE, mappings, physical / LINE - address / LINE };
	}
	return entry->distance;
}

/* The levels below go by physical address, so processes and the kernel share what they really share. */
static __attribute__((noinline)) void data_miss(struct instruction *instruction, qemu_plugin_meminfo_t access,
						uint64_t address, uint64_t line)
{
	uint64_t physical = line + distance_to_physical(access, address);
	int64_t stride = line - instruction->missed_line;
	bool streamed = stride && ABS(stride) <= (stride == instruction->stride ? LONGEST_STRIDE : NEIGHBOURS);

	instruction->missed_line = line;
	instruction->stride = stride;
	enum level level = find_below(instruction, physical);
	uint64_t cost = CYCLE * latency[level];

	if (streamed)
		cost = stall_for_a_buffer(CYCLE * streaming[level]);
	else if (qemu_plugin_mem_is_store(access))
		cost = stall_for_a_buffer(MAX(CYCLE * streaming[level], cost / FILL_BUFFERS));
	miss(instruction, DATA_STALL, cost);
}

static inline void touch(struct instruction *instruction, qemu_plugin_meminfo_t access, uint64_t address, uint64_t line)
{
	if (!hits(&l1d[(line + (line >> STRETCH_BITS) * layout) % L1_SETS], line ^ spaces[address >> 63]))
		data_miss(instruction, access, address, line);
}

static __attribute__((noinline)) void touch_two(struct instruction *instruction, qemu_plugin_meminfo_t access,
						uint64_t address)
{
	touch(instruction, access, address, address / LINE);
	touch(instruction, access, address, address / LINE + 1);
}

void caches_access(unsigned int cpu G_GNUC_UNUSED, qemu_plugin_meminfo_t access, uint64_t address, void *instruction)
{
	if (!counted_now)
		return;
	if (G_UNLIKELY(address % LINE + ((struct instruction *)instruction)->last_byte >= LINE))
		touch_two(instruction, access, address);
	else
		touch(instruction, access, address, address / LINE);
}
