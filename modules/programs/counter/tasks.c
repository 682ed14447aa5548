/* SPDX-License-Identifier: MIT */
/*
 * Follows the guest kernel through context switches, exec and interrupts, without changing what it runs.
 * Addresses come from its kallsyms and offsets from its BTF; the driver passes both as arguments.
 */
#include <err.h>

#include "counter.h"

#define NAME_SIZE 65
#define COMM_SIZE 16
#define VDSO_SIZE 0x2000

static struct {
	uint64_t switch_to, exec, set_comm, interrupt_exit, softirq_start, softirq_end, return_thunk;
	uint64_t task_comm, task_leader, task_mm, task_nsproxy, nsproxy_uts, uts_nodename, mm_vdso;
} kernel;

static GHashTable *interrupt_entries;
static struct qemu_plugin_register *rax, *rsi;
static GByteArray *scratch;

static uint64_t task; /* 0 until the first switch; until then the agent runs */
static GHashTable *nodes_by_task;
static unsigned int hardirq_depth;
static bool in_softirq;

bool tasks_configure(const char *key, uint64_t value)
{
#define SETTING(name)                \
	if (!strcmp(key, #name)) {   \
		kernel.name = value; \
		return true;         \
	}
	SETTING(switch_to) SETTING(exec) SETTING(set_comm) SETTING(interrupt_exit) SETTING(softirq_start)
	SETTING(softirq_end) SETTING(return_thunk) SETTING(task_comm) SETTING(task_leader) SETTING(task_mm)
	SETTING(task_nsproxy) SETTING(nsproxy_uts) SETTING(uts_nodename) SETTING(mm_vdso)
	if (strcmp(key, "interrupt_entry"))
		return false;
	interrupt_entries = interrupt_entries ?: g_hash_table_new(NULL, NULL);
	g_hash_table_add(interrupt_entries, (void *)value);
	return true;
}

void tasks_init(void)
{
	g_autoptr(GArray) registers = qemu_plugin_get_registers();

	for (guint index = 0; index < registers->len; index++) {
		qemu_plugin_reg_descriptor *one = &g_array_index(registers, qemu_plugin_reg_descriptor, index);

		if (!strcmp(one->name, "rax"))
			rax = one->handle;
		if (!strcmp(one->name, "rsi"))
			rsi = one->handle;
	}
	scratch = g_byte_array_new();
	nodes_by_task = g_hash_table_new(NULL, NULL);
}

static uint64_t read_register(struct qemu_plugin_register *handle)
{
	uint64_t value;

	g_byte_array_set_size(scratch, 0);
	if (qemu_plugin_read_register(handle, scratch) != sizeof(value))
		errx(1, "counter: cannot read a register");
	memcpy(&value, scratch->data, sizeof(value));
	return value;
}

uint64_t guest_rax(void)
{
	return read_register(rax);
}

static void read_memory(uint64_t address, void *data, size_t size)
{
	if (!qemu_plugin_read_memory_vaddr(address, scratch, size))
		errx(1, "counter: cannot read guest memory at %#" PRIx64, address);
	memcpy(data, scratch->data, size);
}

static uint64_t read_pointer(uint64_t address)
{
	uint64_t value;

	read_memory(address, &value, sizeof(value));
	return value;
}

/* Stops at the page that holds the end, since the next one may be absent. */
void guest_text(uint64_t address, char *text, size_t size)
{
	size_t first = MIN(size - 1, 4096 - address % 4096);

	read_memory(address, text, first);
	if (first < size - 1 && !memchr(text, 0, first))
		read_memory(address + first, text + first, size - 1 - first);
	text[size - 1] = 0;
}

/* A node is known by its host name. An exiting task has left its namespaces, so the last one is remembered. */
static const char *current_node(void)
{
	uint64_t namespaces = read_pointer(task + kernel.task_nsproxy);
	char name[NAME_SIZE];

	if (!namespaces)
		return g_hash_table_lookup(nodes_by_task, (void *)task) ?: "";
	guest_text(read_pointer(namespaces + kernel.nsproxy_uts) + kernel.uts_nodename, name, sizeof(name));
	const char *node = g_intern_string(name);

	g_hash_table_insert(nodes_by_task, (void *)task, (void *)node);
	return node;
}

/* Credits all that ran since the last call to whoever is running now. */
void tasks_settle(void)
{
	const char *region = region_current();
	char process[COMM_SIZE + 1];

	if (!region)
		return;
	if (in_softirq || hardirq_depth) {
		tally_credit(region, "[interrupts]", hardirq_depth ? "hardirq" : "softirq");
	} else if (!task) {
		tally_credit(region, "", "pinlab-agent");
	} else {
		guest_text(read_pointer(task + kernel.task_leader) + kernel.task_comm, process, sizeof(process));
		tally_credit(region, current_node(), process);
	}
}

bool tasks_vdso_offset(uint64_t address, uint64_t *offset)
{
	uint64_t memory = task ? read_pointer(task + kernel.task_mm) : 0;

	*offset = memory ? address - read_pointer(memory + kernel.mm_vdso) : VDSO_SIZE;
	return *offset < VDSO_SIZE;
}

enum change { SWITCHES, RENAMES, ENTERS_HARDIRQ, LEAVES_HARDIRQ, ENTERS_SOFTIRQ, LEAVES_SOFTIRQ };

static void on_change(unsigned int cpu G_GNUC_UNUSED, void *change)
{
	/* A soft interrupt runs at the end of a hard one, whose depth is set aside meanwhile. */
	static unsigned int depth_under_softirq;

	if (GPOINTER_TO_INT(change) == LEAVES_HARDIRQ && !hardirq_depth)
		return; /* an exception, which belongs to the process */
	if (GPOINTER_TO_INT(change) == SWITCHES)
		tally_event(SWITCH, 0);
	tasks_settle();
	switch (GPOINTER_TO_INT(change)) {
	case SWITCHES:
		task = read_register(rsi);
		current_node();
		break;
	case ENTERS_HARDIRQ:
		hardirq_depth++;
		break;
	case LEAVES_HARDIRQ:
		hardirq_depth--;
		break;
	case ENTERS_SOFTIRQ:
		depth_under_softirq = hardirq_depth;
		hardirq_depth = 0;
		in_softirq = true;
		break;
	case LEAVES_SOFTIRQ:
		hardirq_depth = depth_under_softirq;
		in_softirq = false;
		break;
	}
}

static void watch(struct qemu_plugin_insn *instruction, enum change change)
{
	qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_change,
					       change == SWITCHES ? QEMU_PLUGIN_CB_R_REGS : QEMU_PLUGIN_CB_NO_REGS,
					       GINT_TO_POINTER(change));
}

static bool returns(struct qemu_plugin_insn *instruction)
{
	uint8_t code[5] = { 0 };
	int32_t distance;

	qemu_plugin_insn_data(instruction, code, sizeof(code));
	memcpy(&distance, code + 1, sizeof(distance));
	return code[0] == 0xc3 ||
	       (code[0] == 0xe9 && qemu_plugin_insn_vaddr(instruction) + sizeof(code) + distance == kernel.return_thunk);
}

/* Callbacks run in the order of registration: an entry is watched before its block is counted, a return after. */
void tasks_instrument(struct qemu_plugin_tb *block, bool before_counting)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);
	struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(block, 0);
	struct qemu_plugin_insn *last = qemu_plugin_tb_get_insn(block, qemu_plugin_tb_n_insns(block) - 1);

	if (!before_counting) {
		if (address >= kernel.softirq_start && address < kernel.softirq_end && returns(last))
			watch(last, LEAVES_SOFTIRQ);
	} else if (address == kernel.switch_to) {
		watch(first, SWITCHES);
	} else if (address == kernel.exec || address == kernel.set_comm) {
		watch(first, RENAMES);
	} else if (address == kernel.interrupt_exit) {
		watch(first, LEAVES_HARDIRQ);
	} else if (address == kernel.softirq_start) {
		watch(first, ENTERS_SOFTIRQ);
	} else if (g_hash_table_contains(interrupt_entries, (void *)address)) {
		watch(first, ENTERS_HARDIRQ);
	}
}
