/* SPDX-License-Identifier: MIT */
/* What an allocation of the kernel's is for follows from the functions on its stack, back to where it was entered. */
#include "detail.h"
#include "held.h"

static const struct {
	const char *fact;
	bool left_out;
} purposes[PURPOSES] = {
	[FOR_ALLOCATOR] = { "allocator", true },
	[FOR_PAGE_TABLES] = { "page_tables" },
	[FOR_CACHE] = { "cache", true },
	[FOR_FAULT] = { "fault", true },
	[FOR_WRITE] = { "write", true },
	[FOR_FILES] = { "files" },
	[FOR_ANONYMOUS] = { "anonymous" },
	[FOR_OPEN_FILES] = { "open_files" },
	[FOR_PIPES] = { "pipes" },
	[FOR_SOCKETS] = { "sockets" },
	[FOR_TASKS] = { "tasks" },
	[FOR_OTHER] = { "other" },
};

static uint32_t parts[PURPOSES];
static GArray *code[PURPOSES];
/* One more than its purpose, by a block's item. */
static GByteArray *known;

static enum purpose purpose_of(const struct block *block)
{
	if (!block || block->kind != KERNEL || !block->length)
		return FOR_OTHER;
	while (known->len <= block->item)
		g_byte_array_append(known, &(uint8_t){ 0 }, 1);
	if (!known->data[block->item]) {
		enum purpose purpose = 0;

		while (purpose < FOR_OTHER && !held_code_has(code[purpose], block->address))
			purpose++;
		known->data[block->item] = purpose + 1;
	}
	return known->data[block->item] - 1;
}

/* Outside the regions too, so that what a service frees inside one is known to be its own. */
static bool is_subject(void)
{
	return region_current() ? context_counted() : task_current()->counted && !task_current()->in_kernel;
}

enum purpose held_purpose(void)
{
	enum purpose purpose = FOR_OTHER;

	if (!is_subject())
		return FOR_CACHE;
	/* After a tail call, the function that was called and the one that runs differ. */
	for (size_t depth = stack.depth; depth--;) {
		const struct frame *frame = &stack.frames[depth];

		purpose = MIN(purpose, purpose_of(frame->callee));
		if (frame->entry != BY_CALL || frame->apart)
			break;
		purpose = MIN(purpose, purpose_of(frame->caller.block));
	}
	if (purpose == FOR_FAULT || purpose == FOR_WRITE)
		return held_file_is_memory(purpose == FOR_FAULT) ? FOR_FILES : FOR_CACHE;
	return purpose;
}

uint32_t held_account(enum purpose purpose)
{
	return purposes[purpose].left_out ? 0 : ledger_account(parts[purpose], ledger_owner());
}

void held_parts_init(void)
{
	for (enum purpose purpose = 0; purpose < PURPOSES; purpose++) {
		g_autofree char *key = g_strconcat("for_", purposes[purpose].fact, NULL);

		code[purpose] = held_code(key);
		if (!purposes[purpose].left_out)
			parts[purpose] = ledger_part(BOOK_HELD, purposes[purpose].fact);
	}
	known = g_byte_array_new();
}
