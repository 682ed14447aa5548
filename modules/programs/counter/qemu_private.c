/* SPDX-License-Identifier: MIT */
/* QEMU's own functions, which a build with modules exports. They may change, so only this file names them. */
#include <err.h>

#include "counter.h"

#define MOST_TIMERS 10000
#define REST_MICROSECONDS 5000
#define EXCP_HLT 0x10001
#define EXCP_HALTED 0x10003
#define TCG_MAX_INSNS 512
#define QEMU_CLOCK_VIRTUAL 1

/* The start of QEMU's TimersState. */
extern struct {
	int64_t ticks[2];
	uint32_t locks[2];
	int16_t ticks_enabled, time_shift;
	int64_t last_delta, icount_bias;
} timers_state;
extern __thread struct CPUState *current_cpu;

struct CPUState *qemu_get_cpu(int index);
void cpu_physical_memory_rw(uint64_t address, void *data, uint64_t size, bool write);
void async_run_on_cpu(struct CPUState *cpu, void (*work)(struct CPUState *, void *), void *data);
int64_t icount_get(void);
void icount_start_warp_timer(void);
void icount_handle_deadline(void);
bool all_cpu_threads_idle(void);
void bql_lock_impl(const char *file, int line);
void bql_unlock(void);
void *qemu_add_vm_change_state_handler(void (*handler)(void *, bool running, int state), void *data);
void qemu_wait_io_event_common(struct CPUState *cpu);
bool cpu_can_run(struct CPUState *cpu);
bool cpu_has_work(struct CPUState *cpu);
bool cpu_thread_is_idle(struct CPUState *cpu);
void cpu_exit(struct CPUState *cpu);
int tcg_cpu_exec(struct CPUState *cpu);
int64_t icount_get(void);
int64_t icount_get_raw(void);
int64_t icount_percpu_budget(int processors);
void icount_prepare_for_run(struct CPUState *cpu, int64_t budget);
void icount_process_data(struct CPUState *cpu);
void timer_init_full(void *timer, void *group, int clock, int scale, int attributes, void (*expired)(void *), void *data);
void timer_mod_ns(void *timer, int64_t expiry);
void timer_del(void *timer);

/* Under QEMU's big lock, as are both functions that use it. */
static bool main_loop_rests;

uint64_t qemu_virtual_time(void)
{
	return icount_get();
}

void qemu_read_physical(uint64_t address, void *data, size_t size)
{
	cpu_physical_memory_rw(address, data, size, false);
}

void qemu_write_physical(uint64_t address, void *data, size_t size)
{
	cpu_physical_memory_rw(address, data, size, true);
}

static void write_device(struct CPUState *cpu G_GNUC_UNUSED, void *data)
{
	g_autofree uint64_t *address_and_value = data;

	cpu_physical_memory_rw(address_and_value[0], &(uint32_t){ address_and_value[1] }, sizeof(uint32_t), true);
}

/* Under icount, QEMU aborts if an interrupt is raised in the middle of a block. */
void qemu_write_device(uint64_t address, uint32_t value)
{
	async_run_on_cpu(current_cpu, write_device, g_memdup2((uint64_t[]){ address, value }, 2 * sizeof(uint64_t)));
	cpu_exit(current_cpu);
}

/* Each skip would wake the main loop for nothing, at a third of a network scenario's time. */
static gboolean rest(void *unused G_GNUC_UNUSED)
{
	bql_unlock();
	g_usleep(REST_MICROSECONDS);
	bql_lock_impl(__FILE__, __LINE__);
	main_loop_rests = false;
	return G_SOURCE_REMOVE;
}

static void skip_to_next_interrupt(struct CPUState *cpu G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	/* A timer need not wake the guest. If none ever does, QEMU's own loop takes over. */
	for (int timers = 0; timers < MOST_TIMERS && all_cpu_threads_idle(); timers++) {
		icount_start_warp_timer();
		icount_handle_deadline();
	}
	if (!main_loop_rests) {
		main_loop_rests = true;
		g_idle_add(rest, NULL);
	}
}

/*
 * QEMU leaves the skip to its main thread, which may see the processor halted a moment before its last instructions
 * have been added to the clock. The skip is then too long by those, and runs differ. A processor with work queued
 * never counts as idle, so queuing the skip closes that gap. It also saves two thread switches for each halt.
 */
void qemu_skip_idle_time(void)
{
	async_run_on_cpu(qemu_get_cpu(0), skip_to_next_interrupt, NULL);
}

uint64_t qemu_instructions_run(void)
{
	return icount_get_raw();
}

static struct { uint64_t nanoseconds, after; bool again; } skip;
static uint64_t skip_timer[16]; /* room for a QEMUTimer */

static void skip_now(void *unused G_GNUC_UNUSED)
{
	timers_state.icount_bias += skip.nanoseconds;
	if (skip.again)
		timer_mod_ns(skip_timer, icount_get() + skip.after);
}

static void plan_skip(struct CPUState *cpu G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	timer_del(skip_timer);
	timer_init_full(skip_timer, NULL, QEMU_CLOCK_VIRTUAL, 1, 0, skip_now, NULL);
	if (skip.after)
		timer_mod_ns(skip_timer, icount_get() + skip.after);
	else
		skip_now(NULL);
}

/* Queued work runs before the next block. */
void qemu_skip_time(uint64_t nanoseconds, uint64_t after, bool again)
{
	skip = (typeof(skip)){ nanoseconds, after, again };
	async_run_on_cpu(current_cpu, plan_skip, NULL);
}

static struct CPUState *cpus[MOST_PROCESSORS];
/* The instructions that qemu_share_time() has dealt with, and the nanoseconds that it has yet to take back. */
static int64_t shared, owed;
/* The clock may not go back beyond a time that the guest or a timer has seen. */
static int64_t last_seen;

static void run_processors(struct CPUState *cpu G_GNUC_UNUSED, void *run)
{
	if (timers_state.icount_bias != icount_get() - icount_get_raw())
		errx(1, "counter: this QEMU keeps its clock in another way");
	for (unsigned int number = 0; number < processor_count; number++)
		cpus[number] = qemu_get_cpu(number);
	shared = icount_get_raw();
	((void (*)(void))run)();
}

static void on_run_state(void *run, bool running, int state G_GNUC_UNUSED)
{
	if (running)
		async_run_on_cpu(qemu_get_cpu(0), run_processors, run);
}

/* QEMU's own turns last until the next timer, end in the middle of a block, and are uneven. */
void qemu_take_over(void (*run)(void))
{
	qemu_add_vm_change_state_handler(on_run_state, run);
}

bool qemu_attend(void)
{
	for (unsigned int number = 0; number < processor_count; number++)
		qemu_wait_io_event_common(cpus[number]);
	icount_handle_deadline();
	return cpu_can_run(cpus[0]);
}

void qemu_wait_for_interrupt(void)
{
	skip_to_next_interrupt(NULL, NULL);
	if (all_cpu_threads_idle()) {
		bql_unlock();
		g_usleep(REST_MICROSECONDS);
		bql_lock_impl(__FILE__, __LINE__);
	}
}

bool qemu_is_awake(unsigned int processor)
{
	return !cpu_thread_is_idle(cpus[processor]);
}

bool qemu_has_interrupt(unsigned int processor)
{
	return cpu_has_work(cpus[processor]);
}

void qemu_select(unsigned int processor)
{
	current_cpu = cpus[processor];
}

/* QEMU adds a run's instructions to the clock when that is read, and in the last block before a timer. */
bool qemu_run(void)
{
	struct CPUState *cpu = current_cpu;
	int64_t before = icount_get_raw();

	bql_unlock();
	icount_prepare_for_run(cpu, INT32_MAX);
	int reason = tcg_cpu_exec(cpu);

	if (icount_get_raw() != before)
		last_seen = icount_get();
	icount_process_data(cpu);
	bql_lock_impl(__FILE__, __LINE__);
	if (icount_percpu_budget(1) <= TCG_MAX_INSNS)
		last_seen = icount_get();
	return reason != EXCP_HLT && reason != EXCP_HALTED;
}

void qemu_end_run(void)
{
	cpu_exit(current_cpu);
}

/* QEMU's clock is the sum of all processors' instructions. Setting it back makes it their mean. */
void qemu_share_time(unsigned int busy)
{
	int64_t ran = icount_get_raw() - shared;

	shared += ran;
	owed = busy > 1 ? owed + ran - ran / busy : 0;
	int64_t back = MIN(MIN(owed, ran), icount_get() - last_seen);

	timers_state.icount_bias -= back;
	owed -= back;
}
