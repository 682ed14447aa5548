/* SPDX-License-Identifier: MIT */
/* The parts of the counter. There is one virtual processor, so nothing here needs a lock. */
#ifndef COUNTER_H
#define COUNTER_H

#include <qemu-plugin.h>
#include <stdio.h>

/* Something that is counted: a run of instructions, or an event. */
enum kind { KERNEL = 'k', USER = 'u', VDSO = 'v', SYSCALL = 's', SWITCH = 'w' };

/* tally.c: how often each thing happened, per context. */
void tally_init(void);
void tally_instrument(struct qemu_plugin_insn *first, enum kind kind, uint64_t address, unsigned int length);
void tally_event(enum kind kind, uint64_t number);
void tally_credit(const char *region, const char *node, const char *process);
void tally_discard(void);
void tally_dump(FILE *out);

/* tasks.c: who is running, followed through the guest kernel. */
bool tasks_configure(const char *key, uint64_t value);
void tasks_init(void);
void tasks_instrument(struct qemu_plugin_tb *block, bool before_counting);
bool tasks_vdso_offset(uint64_t address, uint64_t *offset);
void tasks_settle(void);
uint64_t guest_rax(void);
void guest_text(uint64_t address, char *text, size_t size);

/* regions.c: which measured region is open. */
void region_begin(const char *name);
void region_end(const char *name);
const char *region_current(void);
void regions_dump(FILE *out);

/* idle.c: an exact clock while the processor is halted. */
void idle_instrument(struct qemu_plugin_tb *block);

/* control.c: the line to the driver. */
void control_open(int socket);
void control_yield(void);

#endif
