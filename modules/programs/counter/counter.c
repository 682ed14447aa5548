/* SPDX-License-Identifier: MIT */
/*
 * The QEMU plugin of the `exact` back end. Arguments: control=FD, count=1, steady=1, calls=1, cycles=1, seed=N,
 * record=FILE, and the facts of kernel.c. With control= alone it only carries the agent's mail, as a boot needs.
 *
 * Kernel code is known by its address. User addresses of different processes collide, so user code is known by
 * where it lies in QEMU's own memory: in a mapped layer image, which gives its file and offset. Code that lies
 * in no layer gets an address from written.c.
 */
#include <pinlab.h>

#include "disk.h"
#include "held.h"
#include "written.h"

/* A marker with such a name is no region's. */
#define LISTS_BYTECODE LAB_PREFIX "bytecode "

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static bool counting, steady;

static void on_marker(unsigned int cpu G_GNUC_UNUSED, void *marker)
{
	char name[PINLAB_NAME_MAX + 1];

	if (GPOINTER_TO_UINT(marker) == PINLAB_MARK_YIELD) {
		commands_obey();
	} else if (counting) {
		guest_text(guest_register(MARKER_NAME), name, sizeof(name));
		if (g_str_has_prefix(name, LISTS_BYTECODE))
			bytecode_list(name + strlen(LISTS_BYTECODE));
		else
			(GPOINTER_TO_UINT(marker) == PINLAB_MARK_BEGIN ? commands_begin_region : context_end_region)(name);
	}
}

static void on_halt(unsigned int cpu G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	qemu_skip_idle_time();
}

static void on_syscall(void)
{
	if (region_current())
		tally_event(SYSTEM_CALL, (uint32_t)guest_register(SYSCALL_NUMBER));
}

/* A block is counted whole as it starts, so what an exception keeps from running is taken back. */
void counter_on_fault(uint64_t address)
{
	detail_cut_short(tally_cut_short(address));
}

static void count_code(struct qemu_plugin_tb *block, size_t start, size_t end, enum kind kind, uint64_t address)
{
	detail_instrument(block, start, end, tally_instrument(block, start, end, kind, address), kind, address);
}

static void count_user_code(struct qemu_plugin_tb *block, size_t start, size_t end)
{
	struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(block, start);
	uint64_t offset;

	if (task_vdso_offset(qemu_plugin_insn_vaddr(first), &offset))
		count_code(block, start, end, VDSO, offset);
	else
		count_code(block, start, end, USER, user_code_address(block, start, end));
}

/* A marker cuts its block in two, so that a region starts and ends on the very instruction. */
static void instrument_user(struct qemu_plugin_tb *block)
{
	size_t length = qemu_plugin_tb_n_insns(block), start = 0;
	uint64_t offset;

	if (counting && task_vdso_offset(qemu_plugin_tb_vaddr(block), &offset))
		randomness_instrument_vdso(block, offset);
	for (size_t index = 0; index < length; index++) {
		struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, index);
		uint32_t marker = marker_of(code_of(instruction));

		if (counting && (marker || index == length - 1)) {
			count_user_code(block, start, index + 1);
			start = index + 1;
		}
		if (marker)
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_marker, QEMU_PLUGIN_CB_R_REGS,
							       GUINT_TO_POINTER(marker));
	}
	if (counting)
		heap_instrument(block);
	if (counting && is_system_call(code_of(last_instruction(block))))
		watch_instruction(last_instruction(block), on_syscall);
	if (counting)
		clocks_instrument_user(block);
	if (steady)
		fairness_instrument_user(block);
}

static void instrument_kernel(struct qemu_plugin_tb *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);

	if (is_halt(code_of(last_instruction(block))))
		qemu_plugin_register_vcpu_insn_exec_cb(last_instruction(block), on_halt, QEMU_PLUGIN_CB_NO_REGS, NULL);
	if (counting || steady)
		kernel_instrument(block);
	if (steady)
		fairness_instrument_kernel(block);
	/* Callbacks run in the order of registration: an entry is watched before its block is counted, a return after. */
	if (counting) {
		deferred_instrument_start(block);
		count_code(block, 0, qemu_plugin_tb_n_insns(block), KERNEL, address);
		deferred_instrument_end(block);
		context_instrument_end(block);
		held_instrument_end(block);
	}
}

static void on_translation(qemu_plugin_id_t plugin G_GNUC_UNUSED, struct qemu_plugin_tb *block)
{
	(is_kernel_address(qemu_plugin_tb_vaddr(block)) ? instrument_kernel : instrument_user)(block);
	turns_instrument(block);
}

static void on_processor(qemu_plugin_id_t plugin G_GNUC_UNUSED, unsigned int cpu)
{
	if (!cpu)
		guest_init();
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t plugin, const qemu_info_t *machine, int count,
					   char **arguments)
{
	bool calls = false, cycles = false;
	uint64_t seed = 0;

	if (!machine->system_emulation || machine->system.max_vcpus > MOST_PROCESSORS) {
		fprintf(stderr, "counter: needs a system with at most %d processors\n", MOST_PROCESSORS);
		return -1;
	}
	processors_init(machine->system.max_vcpus);
	for (int index = 0; index < count; index++) {
		g_auto(GStrv) pair = g_strsplit(arguments[index], "=", 2);
		uint64_t value = g_ascii_strtoull(pair[1] ?: "", NULL, 0);

		if (!strcmp(pair[0], "control"))
			control_open(value);
		else if (!strcmp(pair[0], "count"))
			counting = value;
		else if (!strcmp(pair[0], "steady"))
			steady = value;
		else if (!strcmp(pair[0], "calls"))
			calls = value;
		else if (!strcmp(pair[0], "cycles"))
			cycles = value;
		else if (!strcmp(pair[0], "record"))
			recording_open(pair[1]);
		else if (!strcmp(pair[0], "seed"))
			seed = value;
		else
			kernel_learn(pair[0], value);
	}
	tally_init();
	if (counting) {
		context_init();
		deferred_init();
		disk_init();
		watch_faults();
		streams_init(seed);
		randomness_init();
		impairments_init();
		written_init();
		clocks_init();
		/* The model decides whose turn it is, so the counts would change without it. */
		detail_init(calls, cycles || processor_count > 1, seed);
		ledger_init();
		heap_init();
		held_init();
	} else if (steady) {
		context_init_tasks();
	}
	if (steady) {
		steady_init();
		pages_init();
	}
	turns_init();
	qemu_plugin_register_vcpu_init_cb(plugin, on_processor);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	return 0;
}
