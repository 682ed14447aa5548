/* SPDX-License-Identifier: MIT */
/*
 * A shadow of each task's stack. A frame is known by the address of its return address, so nothing is unwound and no
 * frame pointer is needed. A system call, an exception, an interrupt or a signal adds a frame that no return removes.
 */
#include "detail.h"

PER_PROCESSOR struct position here;
PER_PROCESSOR struct stack stack;

struct saved {
	struct position here;
	struct stack stack;
};

/* Tasks that do not run, by address. */
static GHashTable *waiting;

void frame_push(enum entry entry, uint64_t slot)
{
	if (G_UNLIKELY(stack.depth == stack.room))
		stack.frames = g_renew(struct frame, stack.frames, stack.room = 2 * stack.room + 16);
	note_site(&here);
	struct frame *frame = &stack.frames[stack.depth++];

	*frame = (struct frame){ here, slot, NULL, entry, entry == BY_SIGNAL, entry == BY_CALL && here.set_stack };
	frame->caller.set_stack &= entry != BY_CALL;
	here = (struct position){ .pending = STARTING, .in_kernel = here.in_kernel || entry == BY_TRAP };
}

void frame_return_to(size_t depth)
{
	here = stack.frames[stack.depth = depth].caller;
	here.pending |= MOVED;
}

void frames_start_afresh(void)
{
	stack.depth = 0;
	here = (struct position){ .pending = MOVED };
}

static ssize_t last_frame(enum entry entry, bool from_user)
{
	ssize_t index = stack.depth - 1;

	while (index >= 0 && (stack.frames[index].entry != entry || (from_user && stack.frames[index].caller.in_kernel)))
		index--;
	return index;
}

static void resume_user(void)
{
	ssize_t frame = last_frame(BY_TRAP, true);

	if (frame < 0 || stack.replaced)
		frames_start_afresh();
	else
		frame_return_to(frame);
	if (stack.leaves_handler && (frame = last_frame(BY_SIGNAL, true)) >= 0)
		frame_return_to(frame);
	for (; stack.signals; stack.signals--)
		frame_push(BY_SIGNAL, 0);
	stack.replaced = stack.leaves_handler = false;
}

static bool trapped_in_kernel(void)
{
	ssize_t frame = last_frame(BY_TRAP, false);

	return frame >= 0 && stack.frames[frame].caller.in_kernel;
}

/* The kernel also serialises by a return from an interrupt, which leaves nothing. */
void frames_resume(bool in_kernel)
{
	here.pending &= ~RESUMING;
	if (!in_kernel)
		resume_user();
	else if (trapped_in_kernel())
		frame_return_to(last_frame(BY_TRAP, false));
}

static struct saved *copy_of(size_t depth, struct position position)
{
	struct saved *copy = g_new(struct saved, 1);

	*copy = (struct saved){ position, { g_memdup2(stack.frames, depth * sizeof(struct frame)), depth, depth, 0, 0, 0 } };
	return copy;
}

static void free_saved(void *saved)
{
	g_free(((struct saved *)saved)->stack.frames);
	g_free(saved);
}

static void enter_kernel(void)
{
	if (here.pending & RESUMING)
		frames_resume(trapped_in_kernel());
	frame_push(BY_TRAP, 0);
}

static void on_trap(void)
{
	uint64_t kind = kind_of_trap();

	enter_kernel();
	if (kind) {
		here.block = block_made_up(kind);
		here.pending |= TRAPPED;
	}
}

static void on_interrupt(void)
{
	enter_kernel();
	stack.frames[stack.depth - 1].apart = true;
}

static void on_softirq(void)
{
	if (!stack.depth)
		return;
	stack.frames[stack.depth - 1].apart = true;
	here = (struct position){ .pending = STARTING, .in_kernel = true };
}

static void on_switch(void)
{
	void *next = (void *)guest_register(ARGUMENT_2);
	struct saved *saved = g_hash_table_lookup(waiting, next), leaving = { here, stack };

	g_hash_table_steal(waiting, next);
	saved = saved ?: copy_of(0, (struct position){ .in_kernel = true });
	here = saved->here;
	here.pending |= MOVED;
	stack = saved->stack;
	*saved = leaving;
	g_hash_table_insert(waiting, (void *)guest_register(ARGUMENT_1), saved);
}

/* A process goes on where its parent was, and a thread on a stack of its own. */
static void on_fork(void)
{
	const struct task *child = task_at(guest_register(ARGUMENT_1));
	bool alone = child->in_kernel || child->address_space == task_current()->address_space;

	g_hash_table_insert(waiting, (void *)child->address,
			    copy_of(alone ? 0 : last_frame(BY_TRAP, true) + 1, (struct position){ .in_kernel = true }));
}

static void on_exec(void)
{
	stack.replaced = true;
}

/* From here on `exec` works under the new program's name, so it no longer lies under the old one's functions. */
static void on_rename(void)
{
	ssize_t entry = stack.replaced ? last_frame(BY_TRAP, true) : -1;

	if (entry < 0)
		return;
	stack.frames[entry].apart = true;
	for (size_t index = entry + 1; index < stack.depth; index++)
		stack.frames[index].caller.node = stack.frames[index].caller.function = 0;
	here.node = here.function = 0;
	here.pending |= MOVED;
}

static void on_signal(void)
{
	bool failed = (uint32_t)guest_register(ARGUMENT_1);

	stack.signals += !failed;
}

static void on_signal_return(void)
{
	stack.leaves_handler = true;
}

void frames_init(void)
{
	waiting = g_hash_table_new_full(NULL, NULL, NULL, free_saved);
	landing_init();
	kernel_watch("trap_entry", on_trap);
	kernel_watch("interrupt_entry", on_interrupt);
	kernel_watch("softirq_start", on_softirq);
	kernel_watch("switch_to", on_switch);
	kernel_watch("fork", on_fork);
	kernel_watch("exec", on_exec);
	kernel_watch("set_comm", on_rename);
	kernel_watch("signal", on_signal);
	kernel_watch("signal_return", on_signal_return);
}
