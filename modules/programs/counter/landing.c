/* SPDX-License-Identifier: MIT */
/*
 * Finds the frames that a process goes on with, after a return that the top frame does not explain or a jump with a new
 * stack pointer. It may have left frames, as longjmp does, or changed stacks, as coroutines do. The stacks that it has
 * switched away from are parked. Go also moves a stack when it grows or shrinks, parked or not.
 */
#include "detail.h"
#include "written.h"

/* A return address this little below the top frame's can be on the same stack. */
#define SAME_FRAME 4096
/* And this, if the stack pointer was never set. */
#define LARGEST_FRAME 65536
#define MOST_SHAPES 1024

/* Its top frame is the call that it will return from. */
struct parked {
	uint64_t shape; /* a hash of its calls and their distances */
	size_t depth;
	struct frame frames[];
};

/* The first is by that call's slot. The second has the different stacks that were parked at a place in the code. */
static GHashTable *parked_by_slot, *shapes_by_place;

void landing_init(void)
{
	parked_by_slot = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	shapes_by_place = g_hash_table_new(NULL, NULL);
}

static void *key_of(uint64_t number)
{
	return (void *)(number ^ (uint64_t)task_current()->address_space << 47);
}

static size_t size_of(size_t depth)
{
	return sizeof(struct parked) + depth * sizeof(struct frame);
}

static void remember_shape(const struct parked *parked)
{
	void *key = key_of(parked->frames[parked->depth - 1].caller.block->end % PAGE);
	GPtrArray *shapes = g_hash_table_lookup(shapes_by_place, key);

	if (!shapes)
		g_hash_table_insert(shapes_by_place, key, shapes = g_ptr_array_new_with_free_func(g_free));
	for (guint index = shapes->len; index--;)
		if (((struct parked *)shapes->pdata[index])->shape == parked->shape)
			return;
	if (shapes->len == MOST_SHAPES)
		g_ptr_array_remove_index(shapes, 0);
	g_ptr_array_add(shapes, g_memdup2(parked, size_of(parked->depth)));
}

/* Frames that are parted from their callers get their places in the tree anew. */
static void park(size_t first, size_t end)
{
	if (first >= end || stack.frames[end - 1].entry != BY_CALL)
		return;
	struct parked *parked = g_malloc(size_of(end - first));
	uint64_t top = stack.frames[end - 1].slot;

	*parked = (struct parked){ .depth = end - first };
	memcpy(parked->frames, stack.frames + first, parked->depth * sizeof(struct frame));
	for (struct frame *frame = parked->frames; frame < parked->frames + parked->depth; frame++) {
		parked->shape = mixed(parked->shape + (frame->slot - top) + ((uintptr_t)frame->caller.block << 16));
		if (first)
			frame->caller.node = frame->caller.function = 0;
	}
	remember_shape(parked);
	g_hash_table_insert(parked_by_slot, key_of(top), parked);
}

/* The call was made after the stack pointer was set, and so perhaps on another stack. */
static bool may_start_stack(size_t index)
{
	return index && stack.frames[index].switched && stack.frames[index - 1].entry == BY_CALL;
}

static bool starts_stack(size_t index)
{
	return may_start_stack(index) && stack.frames[index - 1].slot - stack.frames[index].slot >= SAME_FRAME;
}

/* Leaves the frames from `first` on. They may be of several stacks, such as a goroutine's and its scheduler's. */
static void park_from(size_t first)
{
	size_t start = first;

	for (size_t index = first + 1; index < stack.depth; index++) {
		if (may_start_stack(index)) {
			park(start, index);
			start = index;
		}
	}
	park(start, stack.depth);
}

static bool returns_to(const struct frame *frame, const struct block *block)
{
	return frame->entry == BY_CALL && follows(frame->caller.block, block->address);
}

/* Tells by the return addresses whether the frames up to `top` now lie `distance` further on. Returns the first. */
static struct frame *moved_from(struct frame *bottom, struct frame *top, uint64_t distance)
{
	struct frame *frame = top;

	while (frame > bottom && !frame->switched) {
		frame--;
		if (frame->entry != BY_CALL ||
		    !has_return_address(frame->slot + distance, frame[1].slot + distance, frame->caller.block->end))
			return NULL;
	}
	return frame;
}

/* Returns from the call `top`, whose slot is now `slot`. */
static bool follow_move(struct frame *bottom, struct frame *top, uint64_t slot)
{
	uint64_t distance = slot - top->slot;
	struct frame *frame = moved_from(bottom, top, distance);

	/* One return address alone says nothing of a stack. */
	if (!frame || frame == top)
		return false;
	for (; frame <= top; frame++)
		frame->slot += distance;
	return true;
}

static void resume(const struct parked *parked)
{
	park_from(0);
	if (stack.room < parked->depth)
		stack.frames = g_renew(struct frame, stack.frames, stack.room = 2 * parked->depth);
	memcpy(stack.frames, parked->frames, parked->depth * sizeof(struct frame));
	frame_return_to(parked->depth - 1);
}

/* The frames after it are another stack's, if they ever go on. */
static void return_to(size_t index)
{
	park_from(index + 1);
	frame_return_to(index);
}

/* Whether the slot is the frame's, or lies between that and the slot of the call before it on its stack. */
static bool lies_in(size_t index, uint64_t slot)
{
	const struct frame *frame = &stack.frames[index], *outer = frame;

	if (frame->entry != BY_CALL || frame->slot >= slot)
		return frame->entry == BY_CALL && frame->slot == slot;
	while (outer > stack.frames && (outer == frame || outer->entry != BY_CALL))
		outer--;
	return outer->entry == BY_CALL && outer->slot > slot && !starts_stack(index);
}

/* A function may drop its own arguments, as V8's do, and then returns from a higher slot. */
static bool return_to_own(uint64_t slot, const struct block *block)
{
	for (size_t index = stack.depth; index--;) {
		if (lies_in(index, slot) && returns_to(&stack.frames[index], block)) {
			return_to(index);
			return true;
		}
	}
	return false;
}

/* With `checked`, only if the stack is still there. Another may have been moved to its place. */
static bool return_to_parked(uint64_t slot, const struct block *block, bool checked)
{
	struct parked *parked = g_hash_table_lookup(parked_by_slot, key_of(slot));
	struct frame *top = parked ? &parked->frames[parked->depth - 1] : NULL;

	if (!top || !returns_to(top, block) || (checked && !moved_from(parked->frames, top, 0)))
		return false;
	g_hash_table_steal(parked_by_slot, key_of(slot));
	resume(parked);
	g_free(parked);
	return true;
}

/* The code that moves a stack runs on another. Of parked stacks with the same calls, any will do. */
static bool return_to_moved(uint64_t slot, const struct block *block)
{
	GPtrArray *shapes = g_hash_table_lookup(shapes_by_place, key_of(block->address % PAGE));

	for (size_t index = stack.depth; index-- > 1;) {
		struct frame *top = &stack.frames[index - 1];

		if (may_start_stack(index) && returns_to(top, block) && follow_move(stack.frames, top, slot)) {
			return_to(index - 1);
			return true;
		}
	}
	for (guint index = shapes ? shapes->len : 0; index--;) {
		struct parked *parked = shapes->pdata[index];

		if (follow_move(parked->frames, &parked->frames[parked->depth - 1], slot)) {
			g_autofree struct parked *copy = g_memdup2(parked, size_of(parked->depth));

			resume(copy);
			return true;
		}
	}
	return false;
}

/* As longjmp and a thrown exception do. */
static bool unwind(uint64_t slot)
{
	for (size_t index = 0; index < stack.depth; index++) {
		if (lies_in(index, slot)) {
			/* It may yet be a switch to a stack that is a local variable. Generated code has none. */
			if (!is_generated(stack.frames[index].caller.block->address))
				park_from(0);
			frame_return_to(index);
			return true;
		}
	}
	return false;
}

/* Code that was jumped to has returned within its frame, as a compiled method does to an interpreter. */
static void leave_jumps(const struct block *block)
{
	if (block->function != here.function) {
		here.node = here.function = 0;
		here.block = NULL;
	}
}

/* Where a call moves no stack pointer, a longjmp to the caller leaves the same one as a tail call. */
static bool jumps_back(const struct frame *top, const struct block *block)
{
	if (slot_size || !here.block || !top->caller.block)
		return false;
	struct function target = function_of(block);

	return target.role == MIDDLE && target.number == function_of(top->caller.block).number &&
	       target.number != function_of(here.block).number;
}

static void start_coroutine(void)
{
	park_from(0);
	frames_start_afresh();
}

void frames_land(const struct block *block)
{
	const struct frame *top = stack.depth ? &stack.frames[stack.depth - 1] : NULL;
	const struct block *from = here.block;
	uint64_t slot = here.lost_at, below = top && top->entry == BY_CALL ? top->slot - slot : UINT64_MAX;
	bool jumped = from && from->ending == INDIRECT_JUMP, set_stack = jumped || here.set_stack;

	here.pending &= ~LOST;
	/* The kernel has no coroutines. */
	if (below < SAME_FRAME && here.in_kernel)
		return;
	/* A tail call, or the return from a call that a signal's handler made up, as Go's does to preempt. */
	if (below == slot_size && !jumps_back(top, block)) {
		if (!jumped && function_of(block).role != START)
			leave_jumps(block);
		return;
	}
	/* Virtual machines set the stack pointer all the time. */
	if (below < SAME_FRAME && (!from || is_generated(from->address) || is_generated(block->address))) {
		here.set_stack = false;
		if (!jumped)
			leave_jumps(block);
		return;
	}
	/* A new task's first return, or that of a signal's handler. */
	if (here.in_kernel || (top && top->entry == BY_SIGNAL && !jumped)) {
		here = (struct position){ .pending = top ? STARTING : MOVED, .in_kernel = here.in_kernel };
		return;
	}
	if (return_to_own(slot, block) || return_to_parked(slot, block, true) || return_to_moved(slot, block) ||
	    return_to_parked(slot, block, false))
		return;
	struct function target = function_of(block);

	if (target.role == START)
		start_coroutine();
	else if (!set_stack && below < LARGEST_FRAME)
		leave_jumps(block);
	else if (below < SAME_FRAME && function_of(from).number == target.number)
		here.set_stack = true;
	else if (!unwind(slot))
		start_coroutine();
}
