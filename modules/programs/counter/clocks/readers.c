/* SPDX-License-Identifier: MIT */
/* Tells the places that read the clock apart, and keeps what the driver wants done at each. */
#include "clocks.h"

/* Enough to reach through a language's own clock to the harness, and to the code around that. */
#define FRAMES 8

static GHashTable *actions;
static bool asking;

static size_t outermost(void)
{
	return stack.depth - MIN(stack.depth, FRAMES);
}

/* A block's address is QEMU's, and differs between runs. Its end holds the target of its call. */
static uint64_t with_block(uint64_t key, const struct block *block)
{
	uint32_t end = 0;

	if (!block)
		return key;
	size_t size = block->end - block->address, taken = block->instructions[block->length - 1].size;

	memcpy(&end, block->code + size - MIN(taken, sizeof(end)), MIN(taken, sizeof(end)));
	return mixed(key + (block->end % PAGE << 32) + end);
}

uint64_t reader_here(uint64_t detail)
{
	uint64_t key = mixed(detail + 1);

	/* The depth of the stack tells most places apart. */
	if (!detail_follows_calls())
		return mixed(key + guest_register(STACK_POINTER));
	for (size_t index = outermost(); index < stack.depth; index++)
		key = with_block(key, stack.frames[index].caller.block);
	return key;
}

uint64_t key_of_instruction(struct qemu_plugin_insn *instruction)
{
	struct code code = code_of(instruction);
	uint64_t start;

	memcpy(&start, code.bytes, sizeof(start));
	return mixed(code.address) + start;
}

void readers_reset(bool ask)
{
	g_clear_pointer(&actions, g_hash_table_destroy);
	asking = ask;
}

void reader_set(uint64_t key, const char *words)
{
	static const char *const names[] = { "stops", "starts", "own", "tells", "turns", "leaves" };
	unsigned int set = 0;

	for (size_t bit = 0; bit < G_N_ELEMENTS(names); bit++)
		set |= !!strstr(words, names[bit]) << bit;
	actions = actions ?: g_hash_table_new(NULL, NULL);
	g_hash_table_insert(actions, (void *)key, GUINT_TO_POINTER(set));
}

unsigned int reader_actions(uint64_t key)
{
	return actions ? GPOINTER_TO_UINT(g_hash_table_lookup(actions, (void *)key)) : 0;
}

static void describe(struct block *block, bool with_source)
{
	if (!block || block->kind == KERNEL)
		return;
	if (!block->function)
		block_prepare(block);
	fputs("clock frame", control_out());
	function_print(control_out(), block->label);
	fprintf(control_out(), "\t%s\n", with_source ? site_source(block->site) : "");
}

/* A function that ends in a jump to another is no caller, but it was the frame's callee. */
unsigned int reader_ask(uint64_t key, uint64_t detail)
{
	if (asking && !(actions && g_hash_table_contains(actions, (void *)key))) {
		g_autofree char *question = g_strdup_printf("clock reader\t%" PRIu64 "\t%" PRIu64, key, detail);

		for (size_t index = stack.depth; index-- > outermost();) {
			describe(stack.frames[index].callee, false);
			describe(stack.frames[index].caller.block, true);
		}
		reader_set(key, control_ask(question));
	}
	return reader_actions(key);
}
