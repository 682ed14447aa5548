/* SPDX-License-Identifier: MIT */
/* Registers, calls, entries to the kernel, idling and markers on AArch64. */
#include <pinlab.h>

#include "registers.h"

#define SVC 0xd4000001
#define ERET 0xd69f03e0
#define YIELD 0xd503203f
#define WFE 0xd503205f
#define WFI 0xd503207f
#define ISB 0xd5033fdf
#define MRS 0xd5300000
/* movz xzr, #0, with the shift left out */
#define MOVE_TO_ZERO 0xd280001f

/* Classes of exception. */
enum { SYSTEM_CALL_32 = 0x11, SYSTEM_CALL_64 = 0x15, USER_FETCH = 0x20, KERNEL_FETCH = 0x21, MISALIGNED_FETCH = 0x22,
       USER_ACCESS = 0x24, KERNEL_ACCESS = 0x25, USER_STEP = 0x32, KERNEL_STEP = 0x33, CLASSES = 0x40 };

static uint64_t kinds_of_trap[CLASSES];

const char *const register_names[REGISTERS] = {
	[ARGUMENT_1] = "x0",	 [ARGUMENT_2] = "x1",	  [ARGUMENT_3] = "x2", [ARGUMENT_4] = "x3",
	[ARGUMENT_5] = "x4",	 [ARGUMENT_6] = "x5",	  [RESULT] = "x0",     [STACK_POINTER] = "sp",
	[SYSCALL_NUMBER] = "x8", [PROGRAM_COUNTER] = "pc", [MARKER_NAME] = "x0",
};

/* A call leaves the stack alone, so its slot is the stack pointer itself. */
const unsigned int slot_size = 0;

static void on_call(unsigned int cpu G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	calls_on_call(guest_register(STACK_POINTER));
}

static void on_return(unsigned int cpu G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	calls_on_return(guest_register(STACK_POINTER));
}

void watch_call(struct qemu_plugin_insn *call)
{
	qemu_plugin_register_vcpu_insn_exec_cb(call, on_call, QEMU_PLUGIN_CB_R_REGS, NULL);
}

void watch_return(struct qemu_plugin_insn *instruction)
{
	qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_return, QEMU_PLUGIN_CB_R_REGS, NULL);
}

/* Go saves it at the bottom of the callee's frame. A function that has no frame yet still has it in a register. */
bool has_return_address(uint64_t slot, uint64_t inner_slot, uint64_t address)
{
	return slot == inner_slot || (guest_resident_pointer(inner_slot) - address) % PAGE == 0;
}

uint64_t return_address(void)
{
	return NAMED_REGISTER("x30");
}

/* A function keeps its own stack pointer in one of these, to drop an array or to make a large frame. */
static bool is_kept_by_calls(uint32_t number)
{
	return number >= 19 && number != 30;
}

/* A mov to sp, or the addition of a register, with which an exception reaches its handler. */
bool sets_stack(const uint8_t *code, size_t size G_GNUC_UNUSED)
{
	uint32_t word = word_of(code);

	return ((word & 0xfffffc1f) == 0x9100001f && !is_kept_by_calls(bits(word, 5, 5))) ||
	       ((word & 0xffe0ffff) == 0x8b2063ff && !is_kept_by_calls(bits(word, 16, 5)));
}

bool is_return(struct code code, uint64_t thunk G_GNUC_UNUSED)
{
	return decode_ending(code.bytes, code.size) == RETURN;
}

bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

bool is_system_call(struct code code)
{
	return (word_of(code.bytes) & 0xffe0001f) == SVC;
}

bool is_interrupt_return(struct code code)
{
	return word_of(code.bytes) == ERET;
}

static unsigned int class_of_trap(void)
{
	return bits(NAMED_REGISTER("ESR_EL1"), 26, 6);
}

/* System calls and all exceptions share their entries. These few come between two blocks. */
static void on_trap(void)
{
	switch (class_of_trap()) {
	case SYSTEM_CALL_32:
	case SYSTEM_CALL_64:
	case USER_FETCH:
	case KERNEL_FETCH:
	case MISALIGNED_FETCH:
	case USER_STEP:
	case KERNEL_STEP:
		break;
	default:
		counter_on_fault(NAMED_REGISTER("ELR_EL1"));
	}
}

void watch_faults(void)
{
	kinds_of_trap[SYSTEM_CALL_32] = kinds_of_trap[SYSTEM_CALL_64] = kernel_fact("system_call_name");
	kinds_of_trap[USER_FETCH] = kinds_of_trap[USER_ACCESS] = kinds_of_trap[KERNEL_ACCESS] = kernel_fact("page_fault_name");
	kernel_watch("trap_entry", on_trap);
}

uint64_t kind_of_trap(void)
{
	return kinds_of_trap[class_of_trap()];
}

bool is_halt(struct code code)
{
	return word_of(code.bytes) == WFI;
}

/* Many programs spin on `isb`, since `yield` takes no time. Before a read of the clock it only keeps the order. */
bool is_spin_hint(struct code code)
{
	uint32_t word = word_of(code.bytes);
	uint64_t next = code.address + INSTRUCTION_SIZE;

	if (word == ISB && !is_kernel_address(code.address) && next % PAGE)
		return (guest_resident_pointer(next) & 0xfff00000) != MRS;
	return word == YIELD || word == WFE;
}

uint32_t marker_of(struct code code)
{
	uint32_t word = word_of(code.bytes), kind = bits(word, 5, 16) << 16 | bits(word, 21, 2);

	return (word & 0xff80001f) == MOVE_TO_ZERO && kind >= PINLAB_MARK_BEGIN && kind <= PINLAB_MARK_YIELD ? kind : 0;
}
