/* SPDX-License-Identifier: MIT */
/*
 * A loop of sleeps that counts its rounds and one that waits for a flag make the same system calls. But the second looks
 * at memory which another thread changes while it sleeps. So the first loads after each sleep are noted, and what they
 * read is compared across the next one.
 */
#include "timeline.h"

/* Of user code: enough to return from the C library, and to test a condition. */
#define WATCHED_BLOCKS 24

static PER_PROCESSOR struct looks *watched;
static PER_PROCESSOR unsigned int blocks_left;

static bool read_word(uint64_t address, uint32_t *value)
{
	struct mapping page = guest_mapping(address);

	if (page.present)
		qemu_read_physical(page.physical + (address % PAGE & -sizeof(*value)), value, sizeof(*value));
	return page.present;
}

void polls_stop(void)
{
	loads_wanted -= watched != NULL;
	watched = NULL;
}

void polls_sleep(struct looks *looks)
{
	polls_stop();
	for (unsigned int index = 0; index < looks->count; index++)
		read_word(looks->addresses[index], &looks->values[index]);
	looks->asleep = true;
}

bool polls_wake(struct looks *looks)
{
	bool changed = false;
	uint32_t value;

	if (!looks->asleep)
		return false;
	for (unsigned int index = 0; index < looks->count; index++)
		changed |= read_word(looks->addresses[index], &value) && value != looks->values[index];
	looks->count = looks->asleep = 0;
	watched = looks;
	blocks_left = WATCHED_BLOCKS + 1;
	loads_wanted++;
	return changed;
}

void polls_look_at(const struct accesses *accesses, const struct block *next)
{
	if (!watched || (next->kind == KERNEL && blocks_left > WATCHED_BLOCKS))
		return;
	for (unsigned int position = 0; position < SEARCHED_INSTRUCTIONS; position++) {
		uint64_t loaded = accesses->of[position].loaded;

		if (blocks_left <= WATCHED_BLOCKS && loaded != watched->slots[position] && !is_kernel_address(loaded) &&
		    watched->count < MOST_LOOKS)
			watched->addresses[watched->count++] = loaded;
		watched->slots[position] = loaded;
	}
	if (!blocks_left-- || next->kind == KERNEL)
		polls_stop();
}
