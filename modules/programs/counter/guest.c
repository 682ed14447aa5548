/* SPDX-License-Identifier: MIT */
/* Reads the guest's registers, memory and code. */
#include <err.h>

#include "counter.h"

static struct qemu_plugin_register *registers[REGISTERS];
static GArray *descriptors;
static GByteArray *scratch;

struct qemu_plugin_register *guest_register_named(const char *name)
{
	for (guint index = 0; index < descriptors->len; index++)
		if (!strcmp(g_array_index(descriptors, qemu_plugin_reg_descriptor, index).name, name))
			return g_array_index(descriptors, qemu_plugin_reg_descriptor, index).handle;
	errx(1, "counter: QEMU has no register %s", name);
}

void guest_init(void)
{
	descriptors = qemu_plugin_get_registers();
	for (size_t which = 0; which < G_N_ELEMENTS(registers); which++)
		registers[which] = guest_register_named(register_names[which]);
	scratch = g_byte_array_new();
}

uint64_t guest_register_value(struct qemu_plugin_register *handle)
{
	uint64_t value;

	g_byte_array_set_size(scratch, 0);
	if (qemu_plugin_read_register(handle, scratch) != sizeof(value))
		errx(1, "counter: cannot read a register");
	memcpy(&value, scratch->data, sizeof(value));
	return value;
}

uint64_t guest_optional_value(struct optional_register optional)
{
	return optional.used ? guest_register_value(optional.handle) : 0;
}

uint64_t guest_register(enum guest_register which)
{
	return guest_register_value(registers[which]);
}

/* QEMU's own way heeds the rights of the running code on some architectures, and is slower. */
static void transfer(uint64_t address, char *data, size_t size, void (*move)(uint64_t, void *, size_t))
{
	if (address - kernel.direct_map < kernel.direct_map_size)
		return move(address - kernel.direct_map, data, size);
	for (size_t part; size; address += part, data += part, size -= part) {
		struct mapping page = guest_mapping(address);

		if (!page.present)
			errx(1, "counter: the guest has no memory at %#" PRIx64, address);
		move(page.physical + address % PAGE, data, part = MIN(size, PAGE - address % PAGE));
	}
}

void guest_read(uint64_t address, void *data, size_t size)
{
	transfer(address, data, size, qemu_read_physical);
}

uint32_t guest_u32(uint64_t address)
{
	uint32_t value;

	guest_read(address, &value, sizeof(value));
	return value;
}

uint64_t guest_pointer(uint64_t address)
{
	uint64_t value;

	guest_read(address, &value, sizeof(value));
	return value;
}

uint64_t guest_resident_pointer(uint64_t address)
{
	struct mapping page = guest_mapping(address);
	uint64_t value = 0;

	if (page.present)
		qemu_read_physical(page.physical + address % PAGE, &value, sizeof(value));
	return value;
}

/* Stops at the page that holds the end, since the next one may be absent. */
void guest_text(uint64_t address, char *text, size_t size)
{
	size_t first = MIN(size - 1, PAGE - address % PAGE);

	guest_read(address, text, first);
	if (first < size - 1 && !memchr(text, 0, first))
		guest_read(address + first, text + first, size - 1 - first);
	text[size - 1] = 0;
}

void guest_write(uint64_t address, void *data, size_t size)
{
	transfer(address, data, size, qemu_write_physical);
}

void guest_set_u32(uint64_t address, uint32_t value)
{
	guest_write(address, &value, sizeof(value));
}

struct qemu_plugin_insn *last_instruction(struct qemu_plugin_tb *block)
{
	return qemu_plugin_tb_get_insn(block, qemu_plugin_tb_n_insns(block) - 1);
}

struct code code_of(struct qemu_plugin_insn *instruction)
{
	struct code code = { .address = qemu_plugin_insn_vaddr(instruction) };

	code.size = qemu_plugin_insn_data(instruction, code.bytes, sizeof(code.bytes));
	return code;
}
