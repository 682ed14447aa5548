/* SPDX-License-Identifier: MIT */
/*
 * Feeds the model with counted work. A block is timed when the next one begins, since its addresses are known only
 * then, or earlier if its costs are asked for.
 */
#include "detail.h"

static struct core *cores[MOST_PROCESSORS];
static PER_PROCESSOR struct core *core;
/* The block that is about to begin, the one that has begun but has not been timed, and the one that chooses the next. */
static PER_PROCESSOR struct plan *coming, *running, *choosing;
static PER_PROCESSOR bool trapped;

/* A plan holds what a core has learnt of its block. So with several cores each has its own, by item, and a block has none. */
static GPtrArray *plans[MOST_PROCESSORS];
/* Translated code is shared, so it cannot note its accesses in one of several cores. */
static struct accesses shared_accesses;

void model_charge(void *instruction, enum cost cost, uint64_t amount)
{
	charge(instruction, cost, amount);
}

struct mapping model_mapping(uint64_t address)
{
	struct mapping mapping = guest_mapping(address);

	if (recording && mapping.huge)
		fprintf(recording, "huge %" PRIx64 "\n", address);
	return mapping;
}

/* Of the block's first `length` instructions. */
static struct plan *plan_of(struct block *block, size_t length)
{
	static struct operation operations[LONGEST_BLOCK];
	void *owners[LONGEST_BLOCK];
	uint64_t bytes = 0;

	for (size_t index = 0; index < length; bytes += block->instructions[index++].size) {
		struct instruction *one = owners[index] = &block->instructions[index];

		decode_operation(block->code + one->offset, one->size, !index, &operations[index]);
		one->cost = operation_cost(&operations[index], index ? &operations[index - 1] : NULL);
	}
	struct listing listing = { operations, owners, length, length == block->length ? block->ending : GOES_ON,
				   block->address, bytes, block->page->number };
	struct plan *plan = plan_new(&listing);

	if (recording)
		record_block(plan, &listing, block->code);
	return plan;
}

static __attribute__((noinline)) void share_block(void)
{
	if (running && processor_count > 1)
		core_share(core, running, &shared_accesses, processor_unmodelled);
}

static inline void finish_block(void)
{
	if (running)
		core_run(core, running);
}

static __attribute__((noinline)) struct plan *find_plan(struct block *block)
{
	GPtrArray *own = plans[processor_number];

	if (processor_count == 1)
		return block->plan = plan_of(block, block->length);
	if (own->len <= block->item)
		g_ptr_array_set_size(own, block->item + 1);
	return own->pdata[block->item] = own->pdata[block->item] ?: plan_of(block, block->length);
}

static __attribute__((noinline)) void record_step(struct plan *next)
{
	if (running)
		record_run(running, core_accesses(core));
	if (next && !choosing)
		fputs(trapped ? "trap\n" : "interrupt\n", recording);
	recording_limit();
}

void timing_leave(struct block *next)
{
	if (G_UNLIKELY(!(coming = next->plan))) {
		coming = find_plan(next);
		share_block();
	}
	if (G_UNLIKELY(loads_wanted))
		timeline_look_at(core_accesses(core), next);
	finish_block();
	if (G_UNLIKELY(recording))
		record_step(coming);
	if (G_LIKELY(choosing))
		core_leave(core, choosing, coming);
}

void timing_enter(void)
{
	if (G_UNLIKELY(trapped)) {
		core_trap(core, coming);
		trapped = false;
	}
	core_fetch(core, running = choosing = coming);
}

uint64_t timing_cycles(void)
{
	return core ? core_clock(core) : 0;
}

bool timing_is_running(void)
{
	return running;
}

void timing_book(void)
{
	uint64_t elapsed = core_elapsed(core);

	spent.cycles += elapsed;
	timeline_ran(elapsed);
}

void timing_settle(void)
{
	share_block();
	finish_block();
	if (recording)
		record_step(NULL);
	running = NULL;
	timing_book();
	core_collect(core);
}

void timing_switch(uint32_t address_space, bool interrupted)
{
	timing_settle();
	if (interrupted)
		choosing = NULL;
	core_switch_to(core, address_space);
	if (recording)
		fprintf(recording, "space %x\n", address_space);
}

void timing_cut_short(struct block *block, size_t done)
{
	struct instruction *faulting = &block->instructions[done];

	if (!running)
		return;
	if (done && !faulting->plan_before)
		faulting->plan_before = plan_of(block, done);
	running = faulting->plan_before;
}

/* An interrupt that turns out not to count takes its entry with it. */
static void on_trap(void)
{
	choosing = NULL;
	trapped = context_counted();
}

/* The instruction itself has paid for the entry. */
static void on_system_call(void)
{
	trapped = false;
}

/* Other cores may run threads of the same process. */
static void on_page_fault(void)
{
	for (unsigned int number = 0; number < processor_count; number++)
		core_remap(cores[number]);
}

static void on_access(unsigned int cpu G_GNUC_UNUSED, qemu_plugin_meminfo_t access G_GNUC_UNUSED, uint64_t address,
		      void *slot)
{
	*(uint64_t *)slot = address;
	if (G_UNLIKELY(address - bytecode.start < bytecode.size))
		bytecode_access(address);
}

void timing_instrument(struct qemu_plugin_insn *translated, const uint8_t *code, size_t size, size_t position)
{
	struct accesses *accesses = processor_count == 1 ? core_accesses(core) : &shared_accesses;
	typeof(*accesses->of) *slots = &accesses->of[position];

	qemu_plugin_register_vcpu_mem_cb(translated, on_access, QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_R, &slots->loaded);
	qemu_plugin_register_vcpu_mem_cb(translated, on_access, QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_W, &slots->stored);
	watch_prefetch(translated, code, size, &slots->loaded);
}

void timing_init(uint64_t seed)
{
	model_seed(seed);
	for (unsigned int number = 0; number < processor_count; number++) {
		processor_switch_to(number);
		core = cores[number] = core_new();
		plans[number] = g_ptr_array_new();
	}
	processor_switch_to(0);
	kernel_watch("trap_entry", on_trap);
	kernel_watch("interrupt_entry", on_trap);
	kernel_watch("system_call_entry", on_system_call);
	kernel_watch("page_fault", on_page_fault);
}
