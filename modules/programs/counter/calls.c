/* SPDX-License-Identifier: MIT */
/*
 * Finds the node of the call tree that a block runs in. Outside the regions frames only come and go, and get their
 * nodes once a region needs them. A jump to the start of another function is a call that will not return here.
 */
#include "detail.h"

void calls_on_call(uint64_t slot)
{
	if (here.block->function != here.function && here.block->role != STUB)
		here.node = here.function = 0;
	frame_push(BY_CALL, slot);
}

void calls_on_return(uint64_t slot)
{
	if (stack.depth && stack.frames[stack.depth - 1].slot == slot) {
		frame_return_to(stack.depth - 1);
	} else {
		here.pending |= LOST;
		here.lost_at = slot;
	}
}

static void on_stack_set(unsigned int cpu G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	here.set_stack = true;
}

static void on_indirect_jump(void)
{
	if (here.set_stack) {
		here.set_stack = false;
		here.pending |= LOST;
		here.lost_at = guest_register(STACK_POINTER) - slot_size;
	}
}

static void on_kernel_exit(void)
{
	here.pending |= RESUMING;
}

void calls_instrument(struct qemu_plugin_insn *translated, const uint8_t *code, size_t size, enum ending ending,
		      enum kind kind)
{
	if (ending == CALL || ending == INDIRECT_CALL)
		watch_call(translated);
	else if (ending == RETURN)
		watch_return(translated);
	else if (kind == KERNEL && ending == LEAVES_KERNEL)
		watch_instruction(translated, on_kernel_exit);
	else if (kind != KERNEL && ending == INDIRECT_JUMP)
		watch_instruction(translated, on_indirect_jump);
	else if (kind != KERNEL && sets_stack(code, size))
		qemu_plugin_register_vcpu_insn_exec_cb(translated, on_stack_set, QEMU_PLUGIN_CB_NO_REGS, NULL);
}

static void descend(struct position *at, struct block *block, struct block *remembering, bool counts)
{
	struct link *link = remembering->last_link;

	if (!link || link->from != at->node || link->label != block->label || link->site != at->site)
		link = remembering->last_link = tree_link(at->node, at->site, block);
	sums_add(link->calls, counts);
	at->node = link->to;
	at->function = block->function;
	at->site = 0;
}

static void move(struct position *position, const struct position *to)
{
	position->node = to->node;
	position->function = to->function;
	position->site = to->site;
}

static void pass_through(struct position *at, struct block *block, bool called)
{
	if (block && !block->function)
		block_prepare(block);
	if (block && block->role != STUB && (called || block->function != at->function))
		descend(at, block, block, false);
}

/* Where the top frame's function was called from. Of tail calls outside the regions, only the last is seen. */
static struct position caller_of_top(void)
{
	const struct position root = { .node = ROOT };
	size_t first = stack.depth;

	while (first && !stack.frames[first - 1].apart && !stack.frames[first - 1].caller.node)
		first--;
	struct position at = first && !stack.frames[first - 1].apart ? stack.frames[first - 1].caller : root;

	for (size_t index = first; index < stack.depth; index++) {
		struct position *caller = &stack.frames[index].caller;

		if (index && !(caller->pending & STARTING))
			pass_through(&at, stack.frames[index - 1].callee, true);
		pass_through(&at, caller->block, false);
		move(caller, &at);
		note_site(caller);
		at.site = caller->site;
	}
	return at;
}

static void start(struct block *block)
{
	struct frame *top = &stack.frames[stack.depth - 1];
	struct position at = caller_of_top();

	if (block->role != STUB) {
		descend(&at, block, top->caller.block ?: block, !top->callee || top->callee->role == STUB);
		here.pending = 0;
	}
	top->callee = block;
	move(&here, &at);
}

/* Where return addresses are in registers, a function may jump back to its caller, as Go's does after it has preempted. */
static bool returns_by_jump(const struct block *block)
{
	if (slot_size || block->role != MIDDLE || !here.block || here.block->ending != INDIRECT_JUMP || here.node <= ROOT)
		return false;
	uint32_t caller = tree_origin(here.node)->from;

	return caller > ROOT && tree_origin(caller)->label == block->label;
}

static void go_on(struct block *block)
{
	if (!here.node) {
		struct position at = caller_of_top();

		if (stack.depth)
			pass_through(&at, stack.frames[stack.depth - 1].callee, true);
		pass_through(&at, here.block, false);
		move(&here, &at);
	}
	here.pending = 0;
	if (block->function == here.function)
		return;
	note_site(&here);
	if (block->role == STUB)
		return;
	if (here.block && here.block->role == RESOLVER) {
		here.site = tree_origin(here.node)->site;
		here.node = tree_origin(here.node)->from ?: ROOT;
	}
	if (returns_by_jump(block)) {
		move(&here, &(struct position){ .node = tree_origin(here.node)->from, .function = block->function });
		return;
	}
	descend(&here, block, block, block->role == START || block->role == RESOLVER);
}

__attribute__((noinline)) void calls_arrive(struct block *block, bool counted)
{
	/* The kind of trap is called first, and jumps to the entry. */
	if (G_UNLIKELY(here.pending & TRAPPED)) {
		here.pending &= ~TRAPPED;
		calls_arrive(here.block, counted);
	}
	if (here.pending & RESUMING)
		frames_resume(block->kind == KERNEL);
	if (here.pending & LOST)
		frames_land(block);
	if (counted) {
		(here.pending & STARTING ? start : go_on)(block);
		tree_move_to(here.node);
		return;
	}
	if (here.pending & STARTING) {
		stack.frames[stack.depth - 1].callee = block;
		here.node = here.function = 0;
	}
	here.pending = 0;
}
