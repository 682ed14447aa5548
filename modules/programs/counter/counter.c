/* SPDX-License-Identifier: MIT */
/*
 * The QEMU plugin of the `exact` back end. Arguments: control=FD, and the settings of tasks.c.
 * With control= alone it counts nothing and only carries the agent's mail, as boots and tracing passes need.
 *
 * Kernel code is known by its address. User addresses of different processes collide, so user code is known by
 * where it lies in QEMU's own memory: in a mapped layer image, which gives its file and offset.
 */
#include <pinlab.h>

#include "counter.h"

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static bool counting;

static void on_marker(unsigned int cpu G_GNUC_UNUSED, void *marker)
{
	char name[PINLAB_NAME_MAX + 1];

	if (GPOINTER_TO_UINT(marker) == PINLAB_MARK_YIELD) {
		control_yield();
	} else if (counting) {
		guest_text(guest_rax(), name, sizeof(name));
		(GPOINTER_TO_UINT(marker) == PINLAB_MARK_BEGIN ? region_begin : region_end)(name);
	}
}

static void on_syscall(unsigned int cpu G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	if (region_current())
		tally_event(SYSCALL, (uint32_t)guest_rax());
}

static uint32_t marker_of(struct qemu_plugin_insn *instruction)
{
	uint32_t code[2];

	if (qemu_plugin_insn_size(instruction) != sizeof(code))
		return 0;
	qemu_plugin_insn_data(instruction, code, sizeof(code));
	return code[0] == 0x00841f0f && code[1] >= PINLAB_MARK_BEGIN && code[1] <= PINLAB_MARK_YIELD ? code[1] : 0;
}

static bool is_syscall(struct qemu_plugin_insn *instruction)
{
	uint16_t code = 0;

	qemu_plugin_insn_data(instruction, &code, sizeof(code));
	return code == 0x050f;
}

static void count_user_code(struct qemu_plugin_insn *first, unsigned int length)
{
	uint64_t offset;

	if (!counting)
		return;
	if (tasks_vdso_offset(qemu_plugin_insn_vaddr(first), &offset))
		tally_instrument(first, VDSO, offset, length);
	else
		tally_instrument(first, USER, (uintptr_t)qemu_plugin_insn_haddr(first), length);
}

/* A marker cuts its block in two, so that a region starts and ends on the very instruction. */
static void instrument_user(struct qemu_plugin_tb *block)
{
	size_t length = qemu_plugin_tb_n_insns(block), start = 0;

	for (size_t index = 0; index < length; index++) {
		struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, index);
		uint32_t marker = marker_of(instruction);

		if (marker || index == length - 1) {
			count_user_code(qemu_plugin_tb_get_insn(block, start), index + 1 - start);
			start = index + 1;
		}
		if (marker)
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_marker, QEMU_PLUGIN_CB_R_REGS,
							       GUINT_TO_POINTER(marker));
		else if (counting && index == length - 1 && is_syscall(instruction))
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_syscall, QEMU_PLUGIN_CB_R_REGS, NULL);
	}
}

static void on_translation(qemu_plugin_id_t plugin G_GNUC_UNUSED, struct qemu_plugin_tb *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);

	if ((int64_t)address >= 0) {
		instrument_user(block);
		return;
	}
	idle_instrument(block);
	if (counting) {
		tasks_instrument(block, true);
		tally_instrument(qemu_plugin_tb_get_insn(block, 0), KERNEL, address, qemu_plugin_tb_n_insns(block));
		tasks_instrument(block, false);
	}
}

static void on_processor(qemu_plugin_id_t plugin G_GNUC_UNUSED, unsigned int cpu G_GNUC_UNUSED)
{
	tasks_init();
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t plugin, const qemu_info_t *machine, int count,
					   char **arguments)
{
	if (!machine->system_emulation || machine->system.max_vcpus != 1) {
		fprintf(stderr, "counter: needs a system with one processor\n");
		return -1;
	}
	for (int index = 0; index < count; index++) {
		g_auto(GStrv) pair = g_strsplit(arguments[index], "=", 2);
		uint64_t value = g_ascii_strtoull(pair[1] ?: "", NULL, 0);

		if (!strcmp(pair[0], "control")) {
			control_open(value);
		} else if (tasks_configure(pair[0], value)) {
			counting = true;
		} else {
			fprintf(stderr, "counter: unknown argument %s\n", arguments[index]);
			return -1;
		}
	}
	tally_init();
	qemu_plugin_register_vcpu_init_cb(plugin, on_processor);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	return 0;
}
