/* SPDX-License-Identifier: MIT */
/*
 * Has a task that computes at length, polls or spins give way to those that are ready. Its turn is measured in its own
 * user instructions and system calls, so where the ticks fall does not matter.
 *
 * Data that moves through a socket or a pipe starts the turn again: such a task blocks once the buffer is full or empty,
 * and its batches must not depend on how fast it computes.
 */
#include <errno.h>

#include "counter.h"

/* In user instructions. A turn is about a millisecond of a real processor, as Linux's own slices are. */
#define TURN 3000000
#define SYSTEM_CALL_WORTH 1000
/* After this much without blocking, data no longer starts the turn again, and the lab's own tasks are let in too. */
#define LONG_RUN 256000000
/* An event loop looks a few times between two messages, and a lock spins a little before it sleeps. */
#define LOOKS_OF_A_POLL 8
#define PAUSES_OF_A_SPIN 256
#define MOST_READY 4096

enum call { OTHER, LOOKS, MOVES_DATA };

/* Since the task last woke. */
struct run {
	uint64_t length, turn, length_at_tick;
	unsigned int looks, pauses;
	enum call call;
	bool gives_way;
};

static GHashTable *runs;
/* Translated user code adds its instructions to this clock, and calls back when it reaches TURN. */
static PER_PROCESSOR uint64_t user_clock, clock_was;
static struct { uint64_t link, flags, reschedule; } facts;

static struct run *run_of(uint64_t task)
{
	struct run *run = g_hash_table_lookup(runs, (void *)task);

	if (!run)
		g_hash_table_insert(runs, (void *)task, run = g_new0(struct run, 1));
	return run;
}

static void set_alarm(const struct run *run)
{
	user_clock = clock_was = run->turn;
}

static struct run *book(uint64_t task, uint64_t more)
{
	struct run *run = run_of(task);

	more += user_clock - clock_was;
	clock_was = user_clock;
	run->length += more;
	run->turn += more;
	return run;
}

/* The ready tasks of a processor are on a ring, with the running one just after its head. */
static uint64_t next_link(uint64_t link)
{
	return guest_pointer(link);
}

static uint64_t previous_link(uint64_t link)
{
	return guest_pointer(link + sizeof(link));
}

static bool is_head(uint64_t link)
{
	return !g_hash_table_contains(runs, (void *)(link - facts.link));
}

static void join(uint64_t first, uint64_t second)
{
	guest_write(first, &second, sizeof(second));
	guest_write(second + sizeof(second), &first, sizeof(first));
}

/* Another processor may be in the middle of changing the ring, so the walk is bounded. */
static bool others_are_ready(bool of_the_lab_too)
{
	uint64_t own = task_current()->address + facts.link, link = next_link(own);

	for (int seen = 0; link != own && !is_head(link) && seen < MOST_READY; seen++, link = next_link(link))
		if (of_the_lab_too || task_at(link - facts.link)->counted)
			return true;
	return false;
}

/*
 * Returns whether there is anyone to switch to. An interrupt must then follow: the kernel's long loops would see the
 * flag, and retry for ever, since only the interrupt's handler lets them switch.
 */
static bool give_way(struct run *run, bool to_the_lab_too)
{
	uint64_t flags = task_current()->address + facts.flags;

	if (!task_current()->address || !others_are_ready(to_the_lab_too || run->length >= LONG_RUN))
		return false;
	run->gives_way = true;
	guest_set_u32(flags, guest_u32(flags) | facts.reschedule);
	return true;
}

static bool end_turn_if_due(struct run *run)
{
	bool due = run->turn >= TURN;

	if (due)
		run->turn = 0;
	set_alarm(run);
	return due && give_way(run, false);
}

static void on_alarm(unsigned int cpu G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	if (end_turn_if_due(book(task_current()->address, 0)))
		interrupt_processor();
}

static void on_pause(void)
{
	struct run *run = run_of(task_current()->address);

	if (++run->pauses % PAUSES_OF_A_SPIN == 0 && give_way(run, true))
		interrupt_processor();
}

static void on_system_call(void)
{
	book(task_current()->address, SYSTEM_CALL_WORTH)->call = OTHER;
}

static void on_look(void)
{
	run_of(task_current()->address)->call = LOOKS;
}

static void on_data(void)
{
	run_of(task_current()->address)->call = MOVES_DATA;
}

static void on_system_call_return(void)
{
	if (!leaves_system_call())
		return;
	struct run *run = book(task_current()->address, 0);
	int64_t result = guest_register(RESULT);

	if (run->call == LOOKS || result == -EAGAIN || result == -ETIMEDOUT) {
		run->looks++;
	} else if (run->call == MOVES_DATA && result > 0) {
		run->looks = 0;
		if (run->length < LONG_RUN)
			run->turn = 0;
	}
	bool gives_way = end_turn_if_due(run);

	if (!gives_way && run->looks >= LOOKS_OF_A_POLL) {
		run->looks = 0;
		gives_way = give_way(run, true);
	}
	if (gives_way)
		interrupt_processor();
}

/* The kernel holds the ring's lock here, and takes its first task. */
static void on_pick(void)
{
	struct run *run = run_of(task_current()->address);
	uint64_t own = task_current()->address + facts.link;

	if (!run->gives_way)
		return;
	run->gives_way = false;
	uint64_t head = previous_link(own), next = next_link(own);

	if (!is_head(head) || next == head)
		return;
	join(head, next);
	join(previous_link(head), own);
	join(own, head);
}

static void on_enqueue(void)
{
	*run_of(guest_register(ARGUMENT_2)) = (struct run){ 0 };
}

static void on_switch(void)
{
	book(guest_register(ARGUMENT_1), 0);
	set_alarm(run_of(guest_register(ARGUMENT_2)));
}

bool fairness_has_moved(void)
{
	struct run *run = book(task_current()->address, 0);
	bool moved = run->length != run->length_at_tick;

	run->length_at_tick = run->length;
	return moved && task_current()->address;
}

void fairness_init(void)
{
	runs = g_hash_table_new(NULL, NULL);
	facts = (typeof(facts)){ kernel_fact("task_link"), kernel_fact("thread_flags"), kernel_fact("reschedule_flag") };
	kernel_watch("enqueue", on_enqueue);
	kernel_watch("switch_to", on_switch);
	kernel_watch("pick", on_pick);
	kernel_watch("system_call_entry", on_system_call);
	kernel_watch("look", on_look);
	kernel_watch("move_data", on_data);
}

void fairness_instrument_user(struct qemu_plugin_tb *block)
{
	struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(block, 0);

	word_change(first, QEMU_PLUGIN_INLINE_ADD_U64, &user_clock, qemu_plugin_tb_n_insns(block));
	word_watch(first, on_alarm, QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_COND_GE, &user_clock, TURN, NULL);
	if (is_spin_hint(code_of(last_instruction(block))))
		watch_instruction(last_instruction(block), on_pause);
}

void fairness_instrument_kernel(struct qemu_plugin_tb *block)
{
	if (is_system_call_return(code_of(last_instruction(block))))
		watch_instruction(last_instruction(block), on_system_call_return);
}
