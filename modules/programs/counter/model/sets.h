/* SPDX-License-Identifier: MIT */
/* A set of a cache or a TLB, which replaces the way that was used least recently. */
#ifdef __SSE2__
#include <emmintrin.h>
#else
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/sse2.h>
#endif

#include "parts.h"

/* The stack, the heap and the libraries lie in different stretches of 16 MiB. */
#define STRETCH_BITS 18

static inline uint32_t tag_of(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15 >> 32 | 1;
}

#define EACH_BYTE 0x0101010101010101
#define USE(way) { 0xffull << 8 * way, ~((uint64_t)EACH_BYTE << way) }

static const struct use {
	uint64_t set, kept;
} uses[WAYS] = { USE(0), USE(1), USE(2), USE(3), USE(4), USE(5), USE(6), USE(7) };

static inline void use_way(struct set *set, const struct use *use)
{
	set->newer = (set->newer | use->set) & use->kept;
}

/*
 * With `fills`, a way holds the key afterwards. A search way by way would take most of the time, in the host's own
 * mispredictions.
 */
static inline __attribute__((always_inline)) bool hits_in_way(struct set *set, uint64_t key, bool fills, size_t *way)
{
	const __m128i *halves = (const __m128i *)set->tags, tag = _mm_set1_epi32(tag_of(key));
	unsigned int found =
		_mm_movemask_epi8(_mm_packs_epi32(_mm_cmpeq_epi32(halves[0], tag), _mm_cmpeq_epi32(halves[1], tag)));

	if (LIKELY(found)) {
		*way = (unsigned int)__builtin_ctz(found) / 2;
	} else if (fills) {
		*way = (unsigned int)__builtin_ctzll((set->newer - EACH_BYTE) & ~set->newer & (uint64_t)EACH_BYTE << 7) / 8;
		set->tags[*way] = tag_of(key);
	} else {
		return false;
	}
	use_way(set, &uses[*way]);
	return found;
}

static inline bool hits(struct set *set, uint64_t key)
{
	size_t way;

	return hits_in_way(set, key, true, &way);
}

static inline struct set *first_level_set(struct memory *memory, uint64_t address)
{
	uint64_t line = address / LINE;

	return &memory->l1d[(line + (line >> STRETCH_BITS) * luck) % L1_SETS];
}

static inline uint64_t first_level_key(const struct memory *memory, uint64_t address)
{
	return address / LINE ^ memory->spaces[address >> 63];
}

static inline struct way *way_in(struct memory *memory, const struct set *set, size_t way)
{
	return &memory->l1d_ways[set - memory->l1d][way];
}

static inline struct shortcut *shortcut_to(struct memory *memory, uint64_t address)
{
	return &memory->shortcuts[address / LINE % COUNT(memory->shortcuts)];
}

/* The kernel's lines too, so that a look takes one step less. */
static inline uint64_t shortcut_key(const struct memory *memory, uint64_t address)
{
	return address / LINE ^ memory->spaces[0];
}

/* The way's line is about to go. Another line's shortcut may go with it, which only costs a search. */
static inline void drop_shortcut(struct memory *memory, const struct way *way)
{
	memory->shortcuts[way->shortcut].key = UINT64_MAX;
}
