/* SPDX-License-Identifier: MIT */
/* The ways back to user code at which Linux on AArch64 switches tasks. */
#include "registers.h"

/* In each processor's part of the board's GICv3, the register that raises its own interrupts. */
#define SET_PENDING 0x080b0200
#define EACH_PROCESSOR 0x20000
#define RESCHEDULE 0
#define NO_SYSTEM_CALL UINT32_MAX
#define EXCEPTION_LEVEL 0xc

bool is_system_call_return(struct code code)
{
	return is_interrupt_return(code);
}

/* The task's saved registers lie just below the stack pointer, which has dropped them. */
bool leaves_system_call(void)
{
	static uint64_t number_below;

	number_below = number_below ?: kernel_fact("system_call_below");
	return !(NAMED_REGISTER("SPSR_EL1") & EXCEPTION_LEVEL) &&
	       guest_u32(guest_register(STACK_POINTER) - number_below) != NO_SYSTEM_CALL;
}

void interrupt_processor(void)
{
	qemu_write_device(SET_PENDING + processor_number * EACH_PROCESSOR, 1 << RESCHEDULE);
}
