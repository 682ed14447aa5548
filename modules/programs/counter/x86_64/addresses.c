/* SPDX-License-Identifier: MIT */
/* What QEMU does not report of an access on x86-64: the size of its page, and the address of a prefetch. */
#include "../counter.h"
#include "zydis.h"

#define PRESENT 1
#define LARGE 0x80
#define FRAME 0x000ffffffffff000
#define INDEX_BITS 9
#define TOP_SHIFT 39

struct prefetch {
	struct optional_register base, index;
	uint64_t scale, displacement, *address;
};

struct mapping guest_mapping(uint64_t address)
{
	static struct qemu_plugin_register *root;
	uint64_t entry = guest_register_value(root = root ?: guest_register_named("cr3"));

	for (int shift = TOP_SHIFT;; shift -= INDEX_BITS) {
		uint64_t size = 1ull << shift, index = (address >> shift) % (1 << INDEX_BITS);

		qemu_read_physical((entry & FRAME) + index * sizeof(entry), &entry, sizeof(entry));
		if (!(entry & PRESENT))
			return (struct mapping){ .present = false };
		if (size == PAGE || entry & LARGE)
			return (struct mapping){ (entry & FRAME & -size) + (address % size & -PAGE), true, size > PAGE };
	}
}

static void on_prefetch(unsigned int cpu G_GNUC_UNUSED, void *data)
{
	const struct prefetch *prefetch = data;
	uint64_t base = guest_optional_value(prefetch->base), index = guest_optional_value(prefetch->index);

	*prefetch->address = base + index * prefetch->scale + prefetch->displacement;
}

static struct optional_register register_of(ZydisRegister name)
{
	bool used = ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64;

	return (struct optional_register){ used, used ? guest_register_named(ZydisRegisterGetString(name)) : NULL };
}

/* This is asked of every instruction, so the opcode is looked at before the decoder is. */
void watch_prefetch(struct qemu_plugin_insn *instruction, const uint8_t *code, size_t size, uint64_t *address)
{
	const uint8_t *opcode = code + ((*code & 0xf0) == 0x40);
	struct decoded decoded;

	if (size < 3 || opcode[0] != 0x0f || (opcode[1] != 0x18 && opcode[1] != 0x0d) ||
	    !decode_fully(code, size, &decoded) || !is_prefetch(&decoded.it))
		return;
	const ZydisDecodedOperandMem *memory = &decoded.operands[0].mem;
	struct prefetch prefetch = { register_of(memory->base), register_of(memory->index), memory->scale,
				     memory->disp.value, address };

	if (memory->base == ZYDIS_REGISTER_RIP)
		prefetch.displacement += qemu_plugin_insn_vaddr(instruction) + size;
	qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_prefetch, QEMU_PLUGIN_CB_R_REGS,
					       g_memdup2(&prefetch, sizeof(prefetch)));
}
