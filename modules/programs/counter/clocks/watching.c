/* SPDX-License-Identifier: MIT */
/* Sees the subject's tasks read the clock or set an alarm. It does nothing until the driver has said where that is. */
#include <unistd.h>

#include "clocks.h"

#define MOST_CALLS 1024

enum event { NONE, READS = 'r', SETS_ALARM = 'a', PRINTS = 'p', SLEEPS = 's', ENDS_HANDLER = 'e' };

struct reading {
	uint64_t stack_pointer;
	unsigned int actions;
};

static uint8_t system_calls[MOST_CALLS];
/* The vDSO's entries, each with whether its first argument names a clock. */
static GHashTable *entries;
/* By task, a read after which a timer starts. */
static GHashTable *readings;
/* At the last system call, since neither can be read while the agent waits for the driver. */
static uint64_t last_time, last_work;

static void on_entry(unsigned int cpu G_GNUC_UNUSED, void *offset)
{
	void *names_clock;

	if (!g_hash_table_lookup_extended(entries, offset, NULL, &names_clock) || !task_current()->counted)
		return;
	uint64_t clock = names_clock ? (uint32_t)guest_register(ARGUMENT_1) : 0, reader = reader_here(clock);
	struct reading reading = { guest_register(STACK_POINTER), reader_ask(reader, clock) };

	loops_read(reader);
	laps_act(reader, reading.actions);
	if (reading.actions & STARTS)
		g_hash_table_insert(readings, (void *)task_current()->address, g_memdup2(&reading, sizeof(reading)));
}

static void on_return(void)
{
	struct reading *reading = g_hash_table_lookup(readings, (void *)task_current()->address);

	if (reading && reading->stack_pointer == guest_register(STACK_POINTER)) {
		laps_start(reading->actions);
		g_hash_table_remove(readings, (void *)task_current()->address);
	}
}

static enum event event_of_system_call(void)
{
	uint64_t number = guest_register(SYSCALL_NUMBER);

	return number < MOST_CALLS ? system_calls[number] : NONE;
}

static void on_system_call(void)
{
	if (!g_hash_table_size(entries))
		return;
	last_time = qemu_virtual_time();
	last_work = qemu_instructions_run();
	if (!task_current()->counted)
		return;
	enum event event = event_of_system_call();

	alarms_system_call(event == ENDS_HANDLER);
	if (event == READS) {
		uint64_t reader = reader_here(0);

		loops_read(reader);
		laps_act(reader, reader_ask(reader, 0) & ~STARTS);
	} else if (event == SETS_ALARM) {
		alarms_set();
		laps_act(ALARM_READER, reader_actions(ALARM_READER));
	} else if (event == PRINTS && guest_register(ARGUMENT_1) <= STDERR_FILENO) {
		loops_print();
	} else if (event == SLEEPS) {
		loops_sleep();
		alarms_sleep();
	}
}

/* On ARM a signal's handler returns through the vDSO. Its other calls are reads, which were seen at their entry. */
static void on_system_call_of_vdso(void)
{
	if (event_of_system_call() == ENDS_HANDLER)
		on_system_call();
}

static void on_test(unsigned int cpu G_GNUC_UNUSED, void *key)
{
	laps_act((uint64_t)key, reader_actions((uint64_t)key));
}

/* The clock can be read only as a block starts, and at its last instruction. */
void clocks_instrument_user(struct qemu_plugin_tb *block)
{
	struct code last = code_of(last_instruction(block));
	uint64_t offset;

	if (task_vdso_offset(qemu_plugin_tb_vaddr(block), &offset)) {
		qemu_plugin_register_vcpu_tb_exec_cb(block, on_entry, QEMU_PLUGIN_CB_R_REGS, (void *)offset);
		if (is_return(last, 0))
			watch_instruction(last_instruction(block), on_return);
		if (is_system_call(last))
			watch_instruction(last_instruction(block), on_system_call_of_vdso);
		return;
	}
	if (is_system_call(last))
		watch_instruction(last_instruction(block), on_system_call);
	for (size_t index = 0; index < qemu_plugin_tb_n_insns(block); index++) {
		struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, index);
		uint64_t key = key_of_instruction(instruction);

		alarms_instrument(instruction);
		if (reader_actions(key))
			qemu_plugin_register_vcpu_tb_exec_cb(block, on_test, QEMU_PLUGIN_CB_R_REGS, (void *)key);
	}
}

void clocks_obey(const char *line)
{
	g_auto(GStrv) words = g_strsplit(line + strlen("clock "), " ", 3);
	uint64_t first = g_ascii_strtoull(words[1] ?: "", NULL, 10);

	if (!strcmp(words[0], "entry")) {
		g_hash_table_insert(entries, (void *)first, GINT_TO_POINTER(*words[2] == '1'));
	} else if (!strcmp(words[0], "call")) {
		system_calls[first % MOST_CALLS] = *words[2];
	} else if (!strcmp(words[0], "readers")) {
		readers_reset(first);
	} else if (!strcmp(words[0], "reader")) {
		reader_set(first, words[2]);
	} else if (!strcmp(words[0], "flags")) {
		alarms_follow_flags();
	} else if (!strcmp(words[0], "skip") || !strcmp(words[0], "hurry")) {
		qemu_skip_time(first, g_ascii_strtoull(words[2], NULL, 10), *words[0] == 'h');
	} else if (!strcmp(words[0], "log")) {
		loops_dump(control_out());
		alarms_dump(control_out());
		laps_print(control_out(), 0, last_time);
		fprintf(control_out(), "work %" PRIu64 "\ndone\n", last_work);
	} else {
		laps_obey(words);
	}
}

void clocks_init(void)
{
	entries = g_hash_table_new(NULL, NULL);
	readings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	alarms_init();
	laps_init();
}
