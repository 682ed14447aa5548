/* SPDX-License-Identifier: MIT */
/*
 * Follows the kernel's two allocators, of pages and of objects. The pages that objects are cut from are left out,
 * and so is all that waits in a processor's cache or for RCU: when those are filled and emptied depends on the tick.
 */
#include "held.h"

#define TAIL_PAGE 1
#define GFP_MOVABLE 0x08
#define GFP_RECLAIMABLE 0x10

#define FACTS(FACT)                                                                                       \
	FACT(page_array) FACT(page_size) FACT(page_head) FACT(slab_cache) FACT(cache_size) FACT(cache_flags) \
	FACT(task_stack) FACT(stack_pages) FACT(stack_page_count) FACT(socket_sock) FACT(bulk_pages_array)
static struct { FACTS(FIELD) } layout;

struct slab {
	uint32_t object_size; /* 0 if the page is no slab */
	bool reclaimable;
};

/* By the address of each page that an object has come from. */
static GHashTable *slabs;

/* The arguments of the calls that are under way, by their stack pointer. */
struct call {
	uint64_t first, second;
};
static GHashTable *calls;

static uint64_t argument(uint64_t number)
{
	return guest_register(ARGUMENT_1 + number - 1);
}

static void remember(uint64_t first, uint64_t second)
{
	g_hash_table_insert(calls, (void *)guest_register(STACK_POINTER),
			    g_memdup2(&(struct call){ first, second }, sizeof(struct call)));
}

/* Fails where a part of the function returns to the rest of it. */
static bool recall(struct call *call)
{
	g_autofree struct call *found = NULL;

	if (g_hash_table_steal_extended(calls, (void *)guest_register(STACK_POINTER), NULL, (void **)&found))
		*call = *found;
	return found;
}

static bool is_mapped_directly(uint64_t address)
{
	return address - kernel.direct_map < kernel.direct_map_size;
}

static uint64_t page_address(uint64_t page)
{
	return kernel.direct_map + (page - layout.page_array) / layout.page_size * PAGE;
}

/* A tail page has the address of its head, or in later kernels a mask that leads there. */
static uint64_t head_page(uint64_t address)
{
	uint64_t page = layout.page_array + (address - kernel.direct_map) / PAGE * layout.page_size;
	uint64_t head = guest_pointer(page + layout.page_head);

	if (!(head & TAIL_PAGE))
		return page;
	return head >> 32 == UINT32_MAX ? page & head : head - TAIL_PAGE;
}

static const struct slab *slab_of(uint64_t object)
{
	struct slab *slab = g_hash_table_lookup(slabs, (void *)(object & -PAGE));

	if (slab)
		return slab;
	uint64_t cache = guest_pointer(head_page(object) + layout.slab_cache);

	g_hash_table_insert(slabs, (void *)(object & -PAGE), slab = g_new0(struct slab, 1));
	if (is_mapped_directly(cache))
		*slab = (struct slab){ guest_u32(cache + layout.cache_size),
				       guest_u32(cache + layout.cache_flags) & GFP_RECLAIMABLE };
	return slab;
}

/* Linux calls every inode and name reclaimable, but those of a socket, a pipe or a file in memory are not. */
static void take_object(uint64_t object, enum purpose purpose)
{
	if (!is_mapped_directly(object))
		return;
	const struct slab *slab = slab_of(object);

	if (!slab->object_size || (slab->reclaimable && purpose != FOR_SOCKETS && purpose != FOR_PIPES && purpose != FOR_FILES))
		return;
	held_take_object(object, slab->object_size, held_account(purpose == FOR_ANONYMOUS ? FOR_TASKS : purpose));
}

static void on_object_made(void)
{
	enum purpose purpose = held_purpose();

	if (purpose != FOR_CACHE && purpose != FOR_ALLOCATOR)
		take_object(guest_register(RESULT), purpose);
}

static void on_objects_asked(void)
{
	remember(argument(4), argument(3));
}

static void on_objects_made(void)
{
	struct call call;

	if (!recall(&call) || !(uint32_t)guest_register(RESULT))
		return;
	for (uint64_t index = 0; index < call.second; index++)
		take_object(guest_pointer(call.first + index * sizeof(uint64_t)), held_purpose());
}

static void on_free_first(void)
{
	held_release_around(argument(1));
}

static void on_free_second(void)
{
	held_release_around(argument(2));
}

static void on_free_either(void)
{
	held_release_around(argument(1) ?: argument(2));
}

static void on_objects_free(void)
{
	uint64_t count = argument(2), objects = argument(3);

	for (uint64_t index = 0; index < count; index++)
		held_release_around(guest_pointer(objects + index * sizeof(uint64_t)));
}

static void on_pages_asked(void)
{
	remember((uint32_t)argument(2), argument(1) & GFP_MOVABLE);
}

static void on_pages_made(void)
{
	struct call call;
	uint64_t page;

	if (!recall(&call) || !(page = guest_register(RESULT)))
		return;
	enum purpose purpose = held_purpose();

	/* Some kernels inline the making of a page table into a fault. A program's own pages can be moved. */
	if (purpose == FOR_ANONYMOUS && !call.second)
		purpose = FOR_PAGE_TABLES;
	held_take_pages(page_address(page), (uint64_t)PAGE << call.first, held_account(purpose));
}

static void on_bulk_pages_asked(void)
{
	remember(argument(layout.bulk_pages_array), 0);
}

static void on_bulk_pages_made(void)
{
	struct call call;

	if (!recall(&call) || !call.first)
		return;
	uint32_t account = held_account(held_purpose()), count = guest_register(RESULT);

	for (uint32_t index = 0; index < count; index++)
		held_take_pages(page_address(guest_pointer(call.first + index * sizeof(uint64_t))), PAGE, account);
}

/* Which arguments these are differs between kernels. An order of 0 means that there is none. */
struct page_free {
	uint64_t page, order;
};
static GHashTable *page_frees;

static void on_pages_free(unsigned int cpu G_GNUC_UNUSED, void *data)
{
	const struct page_free *in = data;
	uint64_t address = page_address(argument(in->page));
	uint64_t bytes = (uint64_t)PAGE << (in->order ? (uint32_t)argument(in->order) : 0);

	held_release_range(address, bytes);
	for (uint64_t offset = 0; offset < bytes; offset += PAGE)
		g_hash_table_remove(slabs, (void *)(address + offset));
}

static void on_migration(void)
{
	held_move_page(page_address(argument(2)), page_address(argument(1)));
}

/* A stack may come from a cache of the processor's, and go back there, without a call of either allocator. */
static void hold_stack(uint64_t task, uint32_t account)
{
	uint64_t area = layout.task_stack ? guest_pointer(task + layout.task_stack) : 0;

	if (!area)
		return;
	uint64_t pages = guest_pointer(area + layout.stack_pages);

	for (uint32_t index = guest_u32(area + layout.stack_page_count); index--;)
		held_take_pages(page_address(guest_pointer(pages + index * sizeof(uint64_t))), PAGE, account);
	held_release_around(pages);
	held_release_around(area);
}

static void on_fork(void)
{
	hold_stack(argument(1), held_account(held_purpose()));
}

static void on_death(void)
{
	hold_stack(task_current()->address, 0);
}

static void release_members(uint64_t task, const char *key)
{
	for (GSList *offset = kernel_facts(key); offset; offset = offset->next)
		held_release_around(guest_pointer(task + (uint64_t)offset->data));
}

/* These are freed with the task, and so only after RCU has got round to that. */
static void on_reaping(void)
{
	uint64_t task = argument(1);

	release_members(task, "freed_with_task");
	if (guest_pointer(task + kernel.task_leader) == task)
		release_members(task, "freed_with_process");
}

static void on_accept(void)
{
	remember(argument(2), 0);
}

/* A connection's socket was made when the client knocked. It now passes to the line that accepted it. */
static void on_accepted(void)
{
	struct call call;

	if (recall(&call) && !(uint32_t)guest_register(RESULT))
		take_object(guest_pointer(call.first + layout.socket_sock), held_purpose());
}

static struct {
	const char *key;
	watcher on_entry, on_return;
	GArray *code;
} functions[] = {
	{ "make_object", .on_return = on_object_made },
	{ "make_objects", on_objects_asked, on_objects_made, NULL },
	{ "make_pages", on_pages_asked, on_pages_made, NULL },
	{ "make_bulk_pages", on_bulk_pages_asked, on_bulk_pages_made, NULL },
	{ "accept", on_accept, on_accepted, NULL },
	{ "free_first", .on_entry = on_free_first },
	{ "free_second", .on_entry = on_free_second },
	{ "free_either", .on_entry = on_free_either },
	{ "free_objects", .on_entry = on_objects_free },
	{ "migrate_page", .on_entry = on_migration },
	{ "fork", .on_entry = on_fork },
	{ "die", .on_entry = on_death },
	{ "reap", .on_entry = on_reaping },
};

void held_instrument_end(struct qemu_plugin_tb *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);
	void *page_free = g_hash_table_lookup(page_frees, (void *)address);

	if (page_free)
		qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(block, 0), on_pages_free,
						       QEMU_PLUGIN_CB_R_REGS, page_free);
	if (!is_return(code_of(last_instruction(block)), kernel.return_thunk))
		return;
	for (size_t index = 0; index < G_N_ELEMENTS(functions); index++)
		if (functions[index].on_return && held_code_has(functions[index].code, address))
			watch_instruction(last_instruction(block), functions[index].on_return);
}

void held_init(void)
{
#define LEARN(name) layout.name = kernel_fact(#name);
	FACTS(LEARN)
	slabs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	calls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	page_frees = g_hash_table_new(NULL, NULL);
	held_files_init();
	held_parts_init();
	for (size_t index = 0; index < G_N_ELEMENTS(functions); index++) {
		if (functions[index].on_entry)
			kernel_watch(functions[index].key, functions[index].on_entry);
		functions[index].code = held_code(functions[index].key);
	}
	for (GSList *function = kernel_facts("free_pages"), *page = kernel_facts("free_pages_page"),
		    *order = kernel_facts("free_pages_order");
	     function; function = function->next, page = page->next, order = order->next)
		g_hash_table_insert(page_frees, function->data,
				    g_memdup2(&(struct page_free){ (uint64_t)page->data, (uint64_t)order->data },
					      sizeof(struct page_free)));
}
