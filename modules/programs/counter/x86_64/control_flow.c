/* SPDX-License-Identifier: MIT */
/* Registers, calls, entries to the kernel, idling and markers on x86-64. */
#include <pinlab.h>

#include "../counter.h"

#define RET 0xc3
#define JMP 0xe9
#define HLT 0xf4
#define SYSCALL 0x0f05
#define IRETQ 0x48cf
#define PAUSE 0xf390
#define LONG_NOP 0x00841f0f
#define BY_INSTRUCTION_FETCH 0x10

const char *const register_names[REGISTERS] = {
	[ARGUMENT_1] = "rdi",	 [ARGUMENT_2] = "rsi",	   [ARGUMENT_3] = "rdx",  [RESULT] = "rax",
	[STACK_POINTER] = "rsp", [SYSCALL_NUMBER] = "rax", [MARKER_NAME] = "rax",
	[PROGRAM_COUNTER] = "rip",
	[ARGUMENT_4] = "rcx",	 [ARGUMENT_5] = "r8",	   [ARGUMENT_6] = "r9",
};

const unsigned int slot_size = sizeof(uint64_t);

static uint16_t opcode(struct code code)
{
	return code.bytes[0] << 8 | code.bytes[1];
}

/* A call stores its return address, and a return loads it, which tells the stack pointer for free. */
static void on_call(unsigned int cpu G_GNUC_UNUSED, qemu_plugin_meminfo_t access G_GNUC_UNUSED, uint64_t slot,
		    void *unused G_GNUC_UNUSED)
{
	calls_on_call(slot);
}

static void on_return(unsigned int cpu G_GNUC_UNUSED, qemu_plugin_meminfo_t access G_GNUC_UNUSED, uint64_t slot,
		      void *unused G_GNUC_UNUSED)
{
	calls_on_return(slot);
}

void watch_call(struct qemu_plugin_insn *call)
{
	qemu_plugin_register_vcpu_mem_cb(call, on_call, QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_W, NULL);
}

void watch_return(struct qemu_plugin_insn *instruction)
{
	qemu_plugin_register_vcpu_mem_cb(instruction, on_return, QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_R, NULL);
}

bool has_return_address(uint64_t slot, uint64_t inner_slot G_GNUC_UNUSED, uint64_t address)
{
	return (guest_resident_pointer(slot) - address) % PAGE == 0;
}

uint64_t return_address(void)
{
	return guest_pointer(guest_register(STACK_POINTER));
}

/* A mov to rsp. This is asked of every instruction, which a decoder would take too long for. */
bool sets_stack(const uint8_t *code, size_t size)
{
	return size > 2 && (((code[0] & 0xf9) == 0x48 && code[1] == 0x89 && (code[2] & 0xc7) == 0xc4) ||
			    ((code[0] & 0xfc) == 0x48 && code[1] == 0x8b && (code[2] & 0x38) == 0x20));
}

bool is_return(struct code code, uint64_t thunk)
{
	int32_t distance;

	memcpy(&distance, code.bytes + 1, sizeof(distance));
	return code.bytes[0] == RET || (code.bytes[0] == JMP && code.address + code.size + distance == thunk);
}

bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

bool is_system_call(struct code code)
{
	return opcode(code) == SYSCALL;
}

bool is_interrupt_return(struct code code)
{
	return opcode(code) == IRETQ;
}

/* The processor has pushed the instruction's address, and for some exceptions an error code. */
static void on_fault(void)
{
	counter_on_fault(guest_pointer(guest_register(STACK_POINTER)));
}

static void on_fault_with_code(void)
{
	counter_on_fault(guest_pointer(guest_register(STACK_POINTER) + sizeof(uint64_t)));
}

/* Code is fetched before its block starts, so the block before it has run to its end. */
static void on_page_fault(void)
{
	if (!(guest_pointer(guest_register(STACK_POINTER)) & BY_INSTRUCTION_FETCH))
		on_fault_with_code();
}

void watch_faults(void)
{
	kernel_watch("fault", on_fault);
	kernel_watch("fault_with_code", on_fault_with_code);
	kernel_watch("page_fault", on_page_fault);
}

uint64_t kind_of_trap(void)
{
	return 0;
}

bool is_halt(struct code code)
{
	return code.bytes[0] == HLT;
}

bool is_spin_hint(struct code code)
{
	return opcode(code) == PAUSE;
}

uint32_t marker_of(struct code code)
{
	uint32_t words[2];

	memcpy(words, code.bytes, sizeof(words));
	if (code.size != sizeof(words) || words[0] != LONG_NOP)
		return 0;
	return words[1] >= PINLAB_MARK_BEGIN && words[1] <= PINLAB_MARK_YIELD ? words[1] : 0;
}
