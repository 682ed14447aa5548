/* SPDX-License-Identifier: MIT */
/*
 * Inside a region the kernel's random numbers come from streams.c. The guest runs its generators as ever, so they
 * cost what they did, and only their keys and stocks are replaced from outside. backends/exact/random_facts.py says
 * what each fact is. A generator that a kernel lacks is left alone.
 */
#include "counter.h"

#define KEY_SIZE 32
#define KEY_IN_CHACHA_STATE 16
#define BATCH_SIZE 96

enum stream { FOR_LAB, FOR_KERNEL, FOR_PROGRAM, FOR_BATCH, FOR_PRANDOM };

/* Of numbers with 1, 2, 4 and 8 bytes. */
static uint64_t batches[4];
static uint64_t batch_generation, batch_position, base_key, base_generation, processor_offsets;
static uint64_t prandom_state, prandom_noise, vdso_getrandom;

struct request {
	uint64_t buffer, size, stack;
	uint32_t address_space;
};

/* The calls of the vDSO's getrandom that are under way, by task. */
static GHashTable *requests;
static bool outside_regions_too;

void randomness_extend(void)
{
	outside_regions_too = true;
}

static bool replaces(void)
{
	return region_current() || outside_regions_too;
}

static uint64_t per_processor(uint64_t symbol)
{
	static PER_PROCESSOR uint64_t offset;

	if (!offset && processor_offsets)
		offset = guest_pointer(processor_offsets + processor_number * sizeof(offset));
	return symbol + offset;
}

static uint64_t of_node(enum stream stream)
{
	bool counted = region_current() ? context_counted() : task_current()->counted;

	return counted ? stream_named(stream, task_current()->node) : FOR_LAB;
}

static struct request *current_request(void)
{
	struct request *request = g_hash_table_lookup(requests, (void *)task_current()->address);

	return request && request->address_space == task_current()->address_space ? request : NULL;
}

static uint64_t stream_for(uint64_t destination, uint64_t chacha_state)
{
	for (size_t width = 0; width < G_N_ELEMENTS(batches); width++)
		if (batches[width] && destination == per_processor(batches[width]))
			return stream_with(FOR_BATCH, width);
	if (destination != chacha_state + KEY_IN_CHACHA_STATE)
		return of_node(FOR_KERNEL);
	/* Whether the vDSO needs a new key depends on earlier draws. */
	return current_request() ? FOR_LAB : of_node(FOR_PROGRAM);
}

/* Each draw starts here. So does the change of key that follows the kernel's own reseeding, which is no draw. */
static void on_key_use(void)
{
	if (replaces() && guest_register(ARGUMENT_1) != base_key)
		guest_fill(guest_register(ARGUMENT_1), KEY_SIZE,
			   stream_draw(stream_for(guest_register(ARGUMENT_3), guest_register(ARGUMENT_2))));
}

static void on_prandom(void)
{
	if (!replaces())
		return;
	guest_fill(per_processor(prandom_state), KEY_SIZE, impairments_draw() ?: stream_draw(of_node(FOR_PRANDOM)));
	guest_fill(per_processor(prandom_noise), sizeof(uint64_t), 0);
}

/* A link's number is put back into the place of one that was used, so the rest of the batch stays as it is. */
static void on_batched_u32(void)
{
	uint64_t draw = impairments_draw();

	if (!draw)
		return;
	uint64_t batch = per_processor(batches[2]);
	uint32_t position = guest_u32(batch + batch_position) - 1;

	if (position < BATCH_SIZE / sizeof(uint32_t)) {
		guest_set_u32(batch + position * sizeof(uint32_t), draw);
		guest_set_u32(batch + batch_position, position);
	}
}

static void on_vdso_getrandom(void)
{
	struct request request = { guest_register(ARGUMENT_1), guest_register(ARGUMENT_2), guest_register(STACK_POINTER),
				   task_current()->address_space };

	if (replaces())
		g_hash_table_insert(requests, (void *)task_current()->address, g_memdup2(&request, sizeof(request)));
}

/* The vDSO keeps a key and a stock in each thread, so here it is the answer that is replaced. */
static void on_vdso_return(void)
{
	struct request *request = current_request();

	if (!request || request->stack != guest_register(STACK_POINTER))
		return;
	uint64_t filled = guest_register(RESULT);

	if (filled && filled <= request->size)
		guest_fill(request->buffer, filled, stream_draw(of_node(FOR_PROGRAM)));
	g_hash_table_remove(requests, (void *)task_current()->address);
}

/* The seed says how much of a batch is left, so a short region pays for as many refills as it would on average. */
void randomness_restart(void)
{
	for (size_t width = 0; width < G_N_ELEMENTS(batches); width++) {
		if (!batches[width])
			continue;
		uint64_t batch = per_processor(batches[width]), draw = stream_draw(stream_with(FOR_BATCH, width));

		guest_fill(batch, BATCH_SIZE, draw);
		guest_set_u32(batch + batch_position, 1 + draw % (BATCH_SIZE >> width));
		guest_write(batch + batch_generation, &(uint64_t){ guest_pointer(base_generation) }, sizeof(uint64_t));
	}
}

void randomness_instrument_vdso(struct qemu_plugin_tb *block, uint64_t offset)
{
	if (!vdso_getrandom || offset < vdso_getrandom)
		return;
	if (offset == vdso_getrandom)
		watch_instruction(qemu_plugin_tb_get_insn(block, 0), on_vdso_getrandom);
	if (is_return(code_of(last_instruction(block)), kernel.return_thunk))
		watch_instruction(last_instruction(block), on_vdso_return);
}

void randomness_init(void)
{
	static const char *const names[] = { "batch_u8", "batch_u16", "batch_u32", "batch_u64" };

	for (size_t width = 0; width < G_N_ELEMENTS(batches); width++)
		batches[width] = kernel_fact(names[width]);
	batch_generation = kernel_fact("batch_generation");
	batch_position = kernel_fact("batch_position");
	base_key = kernel_fact("base_key");
	base_generation = kernel_fact("base_generation");
	processor_offsets = kernel_fact("processor_offsets");
	prandom_state = kernel_fact("prandom_state");
	prandom_noise = kernel_fact("prandom_noise");
	vdso_getrandom = kernel_fact("vdso_getrandom");
	requests = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	kernel_watch("key_use", on_key_use);
	kernel_watch("batched_u32", on_batched_u32);
	kernel_watch("prandom", on_prandom);
}
