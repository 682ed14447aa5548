/* SPDX-License-Identifier: MIT */
/* The parts of the counter. Each calls only those above it. docs/reference/counter.org has their invariants. */
#ifndef COUNTER_H
#define COUNTER_H

#include <stdio.h>

#include "architecture.h"
#include "processors.h"

#define COMM_SIZE 16

/* qemu_private.c: what the plugin interface cannot do. */
void qemu_read_physical(uint64_t address, void *data, size_t size);
void qemu_write_physical(uint64_t address, void *data, size_t size);
/* In nanoseconds. Only a kernel_watch() may ask, since QEMU does not know it in the middle of a block. */
uint64_t qemu_virtual_time(void);
/* Once this block has run. */
void qemu_write_device(uint64_t address, uint32_t value);
/* The processor is about to halt. */
void qemu_skip_idle_time(void);
/* Sets the guest's clock forward, once or each time that `after` has passed. A later call replaces an earlier one. */
void qemu_skip_time(uint64_t nanoseconds, uint64_t after, bool again);
/* Legal where the clock is. */
uint64_t qemu_instructions_run(void);

/* guest.c: the guest's registers, memory and code. */
void guest_init(void);
uint64_t guest_register(enum guest_register which);
struct qemu_plugin_register *guest_register_named(const char *name);
uint64_t guest_register_value(struct qemu_plugin_register *handle);
/* Reads as 0 unless it is used. The handle of the first register may be NULL. */
struct optional_register { bool used; struct qemu_plugin_register *handle; };
uint64_t guest_optional_value(struct optional_register optional);
void guest_read(uint64_t address, void *data, size_t size);
uint32_t guest_u32(uint64_t address);
uint64_t guest_pointer(uint64_t address);
/* Or 0, if its page is not in memory. */
uint64_t guest_resident_pointer(uint64_t address);
void guest_text(uint64_t address, char *text, size_t size);
void guest_write(uint64_t address, void *data, size_t size);
void guest_set_u32(uint64_t address, uint32_t value);
struct qemu_plugin_insn *last_instruction(struct qemu_plugin_tb *block);
struct code code_of(struct qemu_plugin_insn *instruction);

/* kernel.c: where things are in the guest's kernel. backends/exact/kernel_facts.py says what each is. */
#define KERNEL_FACTS(FACT)                                                                                   \
	FACT(softirq_start) FACT(softirq_end) FACT(rcu_batch_start) FACT(rcu_batch_end) FACT(timer_call_start) \
	FACT(timer_call_end) FACT(return_thunk) FACT(task_comm) FACT(task_flags) FACT(task_leader)             \
	FACT(task_mm) FACT(task_nsproxy) FACT(task_slice) FACT(task_nice) FACT(task_priority)                  \
	FACT(nsproxy_uts) FACT(uts_nodename) FACT(mm_vdso) FACT(agent_vdso) FACT(vdso_size)                  \
	FACT(pages_freed) FACT(pages_refills) FACT(direct_map) FACT(direct_map_size)
#define FIELD(name) uint64_t name;
extern struct kernel { KERNEL_FACTS(FIELD) } kernel;
typedef void (*watcher)(void);
void kernel_learn(const char *key, uint64_t value);
/* Or 0, if it was not given. */
uint64_t kernel_fact(const char *key);
bool kernel_is(const char *key, uint64_t value);
/* Of a key that is repeated, the last first. */
GSList *kernel_facts(const char *key);
/* Calls `watch` at each entry to the functions given as `key`. */
void kernel_watch(const char *key, watcher watch);
bool kernel_is_watched(uint64_t address);
void kernel_instrument(struct qemu_plugin_tb *block);
void watch_instruction(struct qemu_plugin_insn *instruction, watcher watch);

/* sums.c: counters for anything else. */
#define MAX_SUMS (1 << 26)
extern uint64_t pending_sums[];
extern uint32_t touched_sums[], touched_sum_count;
uint32_t sums_reserve(uint32_t count);
/* Or drops them, given NULL. */
void sums_move_to(uint64_t *sums);

static inline void sums_add(uint32_t id, uint64_t amount)
{
	if (G_UNLIKELY(!pending_sums[id]) && amount)
		touched_sums[touched_sum_count++] = id;
	pending_sums[id] += amount;
}

/* tally.c: how often each run of instructions, or each event, happened, per context. */
struct context {
	char *label;
	uint64_t *runs, *sums; /* by item and by sum; untouched pages cost nothing */
};
extern GPtrArray *contexts;
void tally_init(void);
/* Returns the item. */
uint32_t tally_instrument(struct qemu_plugin_tb *block, size_t start, size_t end, enum kind kind, uint64_t address);
void tally_event(enum kind kind, uint64_t number);
/* Returns how many instructions it took back. */
int tally_cut_short(uint64_t address);
void append_field(GString *text, const char *name);
void tally_credit(const char *region, const char *node, const char *process);
void tally_discard(void);
void tally_forget(const char *region);
void tally_dump(FILE *out);

/* regions.c: which measured region is open. */
void region_begin(const char *name);
void region_end(const char *name);
const char *region_current(void);
/* The innermost that is no wait for a child, or NULL; how often that has changed, and how often from NULL. */
extern struct measured { const char *region; unsigned int changes, openings; } measured;
void regions_dump(FILE *out);

/* tasks.c: which task is running, and whether it is the subject's. */
struct task {
	uint64_t address;
	const char *node;
	uint32_t address_space;
	bool in_kernel;
	bool counted;
	const char *owes; /* the region that a kernel thread is working for, which may have ended */
};
struct task *task_at(uint64_t address);
struct task *task_current(void);
void task_switch(uint64_t address);
void task_forked(uint64_t address);
void task_replaced(void);
void task_named(struct task *task, const char *name);
const char *task_node(struct task *task);
void task_process(const struct task *task, char name[COMM_SIZE + 1]);
bool task_vdso_offset(uint64_t address, uint64_t *offset);

/* context.c: credits the work done to the task or the interrupt that did it. */
/* Set whenever another task may run, or work may start or stop being counted. */
extern bool context_changed;
extern void (*context_before_settling)(void);
void context_init_tasks(void);
void context_init(void);
void context_instrument_end(struct qemu_plugin_tb *block);
void context_settle(void);
void context_begin_region(const char *name);
void context_end_region(const char *name);
/* The region that the running work is for: the open one, unless it is owed to another. */
const char *context_region(void);
bool context_counted(void);
/* What is pending is an interrupt's, which may yet turn out not to count. */
bool context_may_be_dropped(void);
/* Returns false outside a soft interrupt. */
bool context_assign_softirq(bool counted, const char *owed_to);
void context_count_softirq(bool counted);
void context_end_softirq_handler(void);

/* deferred.c: counts kernel work where it was queued, and leaves out what was queued outside the regions. */
void deferred_init(void);
/* How much has yet to run for the regions, once all have ended. */
unsigned int deferred_debts(void);
void deferred_write_off(void);
void deferred_instrument_start(struct qemu_plugin_tb *block);
void deferred_instrument_end(struct qemu_plugin_tb *block);

/* streams.c: random numbers that start again with each region. Any number names a stream. */
void streams_init(uint64_t seed);
void streams_restart(const char *region);
uint64_t stream_with(uint64_t stream, uint64_t detail);
uint64_t stream_named(uint64_t stream, const char *name);
uint64_t stream_draw(uint64_t stream);
void guest_fill(uint64_t address, size_t size, uint64_t draw);

/* impairments.c: gives netem those numbers. */
void impairments_init(void);
void impairments_restart(void);
/* At the entry to one of the kernel's generators: the next number for a packet, or 0 if netem is not the caller. */
uint64_t impairments_draw(void);

/* randomness.c: and the kernel's generators. */
void randomness_init(void);
void randomness_restart(void);
/* From now on, outside the regions too. */
void randomness_extend(void);
void randomness_instrument_vdso(struct qemu_plugin_tb *block, uint64_t offset);

/* control.c: the line to the driver. */
void control_open(int socket);
/* The answer lasts until the next question. */
const char *control_ask(const char *question);
FILE *control_out(void);

/* detail.c: calls, source lines and estimated cycles, from the parts in detail.h. */
void detail_init(bool calls, bool cycles, uint64_t seed);
bool detail_follows_calls(void);
void detail_instrument(struct qemu_plugin_tb *block, size_t start, size_t end, uint32_t item, enum kind kind,
		       uint64_t address);
void detail_cut_short(int instructions);
void detail_dump(FILE *out);
/* bytecode.c: `where` has the address and size of a text that lists an interpreter's functions. */
void bytecode_list(char *where);
/* recording.c: writes down what the model is fed. */
void recording_open(const char *path);

/* timeline/: the estimate of time. It needs cycles, and does nothing without them. */
/* The open region may have changed. */
void timeline_mark(void);
/* Charges the running task a wait that the guest does not have. */
void timeline_wait(enum state state, uint64_t nanoseconds);
/* `locks` has the numbers of the functions that wait for a lock. */
void timeline_dump(FILE *out, const char *locks);

/* fairness.c: has a task that does not block give way to the others. */
void fairness_init(void);
void fairness_instrument_user(struct qemu_plugin_tb *block);
void fairness_instrument_kernel(struct qemu_plugin_tb *block);
/* Whether the running task has run user code since this was last asked. */
bool fairness_has_moved(void);

/* steady.c: keeps the tick from ending a task's turn. */
void steady_init(void);
const char *steady_prioritised(void);

/* pages.c: keeps the list of free pages long. */
void pages_init(void);

/* turns.c: lets several processors run in turn. */
void turns_init(void);
void turns_instrument(struct qemu_plugin_tb *block);

/* clocks/: watches programs read the clock, for the benchmarks of a suite and the turns of a timed loop. */
void clocks_init(void);
void clocks_instrument_user(struct qemu_plugin_tb *block);
void clocks_obey(const char *line);

/* commands.c: what the driver asks for while the guest is held. */
void commands_obey(void);
/* A workload's marker does the same. */
void commands_begin_region(const char *name);

#endif
