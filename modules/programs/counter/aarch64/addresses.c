/* SPDX-License-Identifier: MIT */
/* What QEMU does not report of an access on AArch64: the size of its page, and the address of a prefetch or of `dc zva`. */
#include "registers.h"

#define VALID 1
#define TABLE 2
#define FRAME 0x0000fffffffff000
#define INDEX_BITS 9
#define TOP_SHIFT 39
/* The byte above it may hold a tag. */
#define KERNEL_BIT 55

enum extension { UNSIGNED_WORD = 2, WHOLE = 3, SIGNED_WORD = 6 };

struct prefetch {
	struct optional_register base, index;
	enum extension extension;
	uint64_t shift, displacement, *address;
};

/* With pages of 4 KiB and addresses of 48 bits, which the driver has checked. */
struct mapping guest_mapping(uint64_t address)
{
	uint64_t entry = address >> KERNEL_BIT & 1 ? NAMED_REGISTER("TTBR1_EL1") : NAMED_REGISTER("TTBR0_EL1");

	for (int shift = TOP_SHIFT;; shift -= INDEX_BITS) {
		uint64_t size = 1ull << shift, index = (address >> shift) % (1 << INDEX_BITS);

		qemu_read_physical((entry & FRAME) + index * sizeof(entry), &entry, sizeof(entry));
		if (!(entry & VALID))
			return (struct mapping){ .present = false };
		if (size == PAGE || !(entry & TABLE))
			return (struct mapping){ (entry & FRAME & -size) + (address % size & -PAGE), true, size > PAGE };
	}
}

static void on_prefetch(unsigned int cpu G_GNUC_UNUSED, void *data)
{
	const struct prefetch *prefetch = data;
	uint64_t index = guest_optional_value(prefetch->index);

	if (prefetch->extension == UNSIGNED_WORD)
		index = (uint32_t)index;
	else if (prefetch->extension == SIGNED_WORD)
		index = (int32_t)index;
	*prefetch->address = guest_optional_value(prefetch->base) + (index << prefetch->shift) + prefetch->displacement;
}

static struct optional_register register_of(uint32_t number, bool may_be_stack)
{
	g_autofree char *name = number == SP ? g_strdup("sp") : g_strdup_printf("x%u", number);

	return (struct optional_register){ number != SP || may_be_stack, guest_register_named(name) };
}

void watch_prefetch(struct qemu_plugin_insn *instruction, const uint8_t *code, size_t size G_GNUC_UNUSED, uint64_t *address)
{
	uint32_t word = word_of(code);
	struct prefetch prefetch = { .extension = WHOLE, .address = address };

	if (zeroes_line(word)) {
		prefetch.base = register_of(bits(word, 0, 5), false);
	} else if ((word & 0xff000000) == 0xd8000000) {
		prefetch.displacement = qemu_plugin_insn_vaddr(instruction) + signed_bits(word, 5, 19) * INSTRUCTION_SIZE;
	} else if ((word & 0xffc00000) == 0xf9800000) {
		prefetch.base = register_of(bits(word, 5, 5), true);
		prefetch.displacement = bits(word, 10, 12) * sizeof(uint64_t);
	} else if ((word & 0xffe00c00) == 0xf8800000) {
		prefetch.base = register_of(bits(word, 5, 5), true);
		prefetch.displacement = signed_bits(word, 12, 9);
	} else if ((word & 0xffe00c00) == 0xf8a00800) {
		prefetch.base = register_of(bits(word, 5, 5), true);
		prefetch.index = register_of(bits(word, 16, 5), false);
		prefetch.extension = bits(word, 13, 3);
		prefetch.shift = 3 * bits(word, 12, 1);
	} else {
		return;
	}
	qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_prefetch, QEMU_PLUGIN_CB_R_REGS,
					       g_memdup2(&prefetch, sizeof(prefetch)));
}
