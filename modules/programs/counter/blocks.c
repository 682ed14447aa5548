/* SPDX-License-Identifier: MIT */
/* Most code runs only outside the regions, so a block is looked at when it first runs inside one. */
#include "detail.h"

GPtrArray *prepared_blocks;

static GHashTable *blocks_by_item;

void blocks_init(void)
{
	prepared_blocks = g_ptr_array_new();
	blocks_by_item = g_hash_table_new(NULL, NULL);
}

struct block *block_of(struct qemu_plugin_tb *translated, size_t start, size_t end, uint32_t item, enum kind kind,
		       uint64_t address)
{
	struct block *block = g_hash_table_lookup(blocks_by_item, GUINT_TO_POINTER(item));
	size_t length = end - start, bytes = 0;

	if (block)
		return block;
	for (size_t index = start; index < end; index++)
		bytes += qemu_plugin_insn_size(qemu_plugin_tb_get_insn(translated, index));
	block = g_malloc0(sizeof(*block) + length * sizeof(struct instruction) + bytes);
	*block = (struct block){ .length = length, .kind = kind, .address = address, .end = address + bytes, .item = item };
	block->code = (uint8_t *)(block->instructions + length);
	for (size_t index = 0, offset = 0; index < length; offset += block->instructions[index++].size) {
		struct qemu_plugin_insn *one = qemu_plugin_tb_get_insn(translated, start + index);

		block->instructions[index].offset = offset;
		block->instructions[index].size = qemu_plugin_insn_data(one, block->code + offset, bytes - offset);
	}
	struct instruction *last = &block->instructions[length - 1];

	block->ending = decode_ending(block->code + last->offset, last->size);
	g_hash_table_insert(blocks_by_item, GUINT_TO_POINTER(item), block);
	return block;
}

__attribute__((noinline)) void block_prepare(struct block *block)
{
	function_find(block);
	block->site = site_of(block, &block->instructions[block->length - 1]);
	g_ptr_array_add(prepared_blocks, block);
}

struct block *block_made_up(uint64_t address)
{
	static GSList *blocks;
	struct block *block;

	for (GSList *known = blocks; known; known = known->next)
		if ((block = known->data)->address == address)
			return block;
	blocks = g_slist_prepend(blocks, block = g_new(struct block, 1));
	*block = (struct block){ .kind = KERNEL, .address = address, .end = address };
	function_find(block);
	return block;
}
