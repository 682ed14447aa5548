/* SPDX-License-Identifier: MIT */
/* All that the counter knows of the guest's instruction set. A folder such as x86_64 implements it. */
#ifndef ARCHITECTURE_H
#define ARCHITECTURE_H

#include <qemu-plugin.h>

#include "operation.h"
#include "protocol.h"

/* An instruction's bytes. */
#define LONGEST_INSTRUCTION 16
struct code {
	uint8_t bytes[LONGEST_INSTRUCTION];
	size_t size;
	uint64_t address;
};

/* Registers, by what they hold at a function's entry or return, at a system call, or at a marker. */
enum guest_register {
	ARGUMENT_1, ARGUMENT_2, ARGUMENT_3, ARGUMENT_4, ARGUMENT_5, ARGUMENT_6, RESULT, STACK_POINTER, SYSCALL_NUMBER,
	MARKER_NAME, PROGRAM_COUNTER, REGISTERS
};
/* As QEMU calls them. */
extern const char *const register_names[REGISTERS];

/* Addresses. The first is as the page tables now have it. */
struct mapping guest_mapping(uint64_t address);
/* If the instruction prefetches, it will leave its address there. */
void watch_prefetch(struct qemu_plugin_insn *instruction, const uint8_t *code, size_t size, uint64_t *address);

/* Calls and returns. A frame is known by a slot: an address on the stack that is the same at its call and return. */
void watch_call(struct qemu_plugin_insn *call);
void watch_return(struct qemu_plugin_insn *instruction);
/* A call moves the stack pointer down by this much, to its slot. */
extern const unsigned int slot_size;
/* Whether the call with this slot will return there. Its callee has made the call with `inner_slot`. */
bool has_return_address(uint64_t slot, uint64_t inner_slot, uint64_t address);
/* At a function's entry. */
uint64_t return_address(void);
/* As longjmp does before it jumps. */
bool sets_stack(const uint8_t *code, size_t size);
/* Also by a jump to the kernel's thunk. */
bool is_return(struct code code, uint64_t thunk);

/* Entries to the kernel. */
bool is_kernel_address(uint64_t address);
bool is_system_call(struct code code);
bool is_interrupt_return(struct code code);
void watch_faults(void);
/* At an entry that several kinds of trap share: the address of a made-up function that names this kind. Or 0. */
uint64_t kind_of_trap(void);
/* If the instruction can be one, and at that instruction whether it is. */
bool is_system_call_return(struct code code);
bool leaves_system_call(void);
/* Before its next block, so that the kernel can switch tasks. */
void interrupt_processor(void);

/* Idling. */
bool is_halt(struct code code);
bool is_spin_hint(struct code code);

/* Markers: one of pinlab.h, or 0. */
uint32_t marker_of(struct code code);

/* What the watches above report to. These are direct calls, since two of them run at every call and return. */
void calls_on_call(uint64_t slot);
void calls_on_return(uint64_t slot);
/* The instruction at `address` did not complete. */
void counter_on_fault(uint64_t address);

#endif
