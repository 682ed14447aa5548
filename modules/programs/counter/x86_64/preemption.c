/* SPDX-License-Identifier: MIT */
/* The ways back to user code at which Linux on x86-64 switches tasks. */
#include "../counter.h"

/* A write there is a message-signalled interrupt. The address names the processor, and the data the vector. */
#define INTERRUPT_ADDRESS 0xfee00000
#define PROCESSOR_SHIFT 12
#define RESCHEDULE_VECTOR 0xfd

bool is_system_call_return(struct code code)
{
	static const uint8_t sysretq[] = { 0x48, 0x0f, 0x07 };

	return !memcmp(code.bytes, sysretq, sizeof(sysretq));
}

bool leaves_system_call(void)
{
	return true;
}

void interrupt_processor(void)
{
	qemu_write_device(INTERRUPT_ADDRESS | processor_number << PROCESSOR_SHIFT, RESCHEDULE_VECTOR);
}
