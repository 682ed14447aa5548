/* SPDX-License-Identifier: MIT */
/* Runs the call stacks and the model at the start of each block. Neither changes a count, or anything in the guest. */
#include "detail.h"

/* Stacks are kept down to this part of all instructions. */
#define THINNEST_STACK 10000
/* And chains to this. */
#define THINNEST_CHAIN 100000

static bool calls, cycles;
static PER_PROCESSOR bool counted_now;

static void catch_up(void)
{
	bool counted = context_counted();

	context_changed = false;
	if (cycles)
		timing_switch(task_current()->address_space, counted != counted_now);
	bytecode_follow(counted ? task_current() : NULL);
	counted_now = counted;
	here.pending |= MOVED;
}

static __attribute__((noinline)) void on_any_block(struct block *block)
{
	static PER_PROCESSOR const struct task *last_task;

	if (context_changed)
		catch_up();
	if (counted_now && !block->function)
		block_prepare(block);
	if (counted_now && cycles) {
		timing_leave(block);
		/* The jump that changes tasks is paid for by the next, whose place in the tree is not known yet. */
		if (last_task == task_current())
			timing_book();
		last_task = task_current();
	}
	if (here.pending || (calls && counted_now && block->function != here.function))
		calls_arrive(block, calls && counted_now);
	here.block = block;
	if (!calls)
		here.function = block->function;
	if (counted_now) {
		spent.instructions += block->length;
		if (cycles)
			timing_enter();
	}
}

/* Most blocks follow one of the same function. */
static __attribute__((flatten)) void on_block(unsigned int cpu G_GNUC_UNUSED, void *data)
{
	struct block *block = data;

	if (!counted_now && !(context_changed | here.pending)) {
		here.block = block;
	} else if (G_UNLIKELY(context_changed || here.pending || block->function != here.function)) {
		on_any_block(block);
	} else {
		here.block = block;
		spent.instructions += block->length;
		if (cycles) {
			timing_leave(block);
			timing_enter();
		}
	}
}

/* What the kernel allocates for is told by its frames, so those are followed even without calls. */
static void on_kernel_block(unsigned int cpu G_GNUC_UNUSED, void *block)
{
	if (here.pending)
		calls_arrive(block, false);
	here.block = block;
}

void detail_cut_short(int left)
{
	struct block *running = here.block;

	if (!counted_now || !left)
		return;
	struct instruction *faulting = &running->instructions[running->length - left];

	charge(faulting, CUT_SHORT, 1);
	if (running->role != STUB) {
		here.site = site_of(running, faulting);
		here.pending |= FAULTED;
	}
	spent.instructions -= left;
	if (cycles)
		timing_cut_short(running, running->length - left);
}

void detail_instrument(struct qemu_plugin_tb *translated, size_t start, size_t end, uint32_t item, enum kind kind,
		       uint64_t address)
{
	if (!calls && !cycles && kind != KERNEL)
		return;
	struct block *block = block_of(translated, start, end, item, kind, address);

	qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(translated, start),
					       calls || cycles ? on_block : on_kernel_block, QEMU_PLUGIN_CB_NO_REGS, block);
	for (int index = 0; index < block->length; index++) {
		struct qemu_plugin_insn *one = qemu_plugin_tb_get_insn(translated, start + index);
		struct instruction *ours = &block->instructions[index];

		if (cycles)
			timing_instrument(one, block->code + ours->offset, ours->size, index);
		if (calls || kind == KERNEL)
			calls_instrument(one, block->code + ours->offset, ours->size,
					 index == block->length - 1 ? block->ending : GOES_ON, kind);
	}
}

void detail_dump(FILE *out)
{
	uint64_t total = 0;

	for (guint index = 0; index < contexts->len; index++) {
		const struct context *context = contexts->pdata[index];

		fprintf(out, ROW_CONTEXT "%s\n", context->label);
		total += places_dump(out, context);
	}
	for (guint index = 0; cycles && index < contexts->len; index++) {
		const struct context *context = contexts->pdata[index];

		fprintf(out, ROW_CONTEXT "%s\n", context->label);
		places_dump_chains(out, context, total / THINNEST_CHAIN + 1);
	}
	bytecode_dump(out);
	if (recording)
		fflush(recording);
	if (calls)
		tree_dump(out, total / THINNEST_STACK + 1);
}

static void settle(void)
{
	if (cycles) {
		timing_settle();
		timeline_settle();
	}
	if (calls)
		tree_settle();
}

bool detail_follows_calls(void)
{
	return calls;
}

void detail_init(bool with_calls, bool with_cycles, uint64_t seed)
{
	calls = with_calls;
	cycles = with_cycles;
	blocks_init();
	context_before_settling = settle;
	frames_init();
	if (cycles) {
		timing_init(seed);
		timeline_init();
	}
}
