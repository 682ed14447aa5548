/* SPDX-License-Identifier: MIT */
#ifndef FOREIGN_EXEC_H
#define FOREIGN_EXEC_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/user.h>

struct emulation {
	const char *machine;  /* As uname has it. */
	const char *emulator; /* Its path in the root of whoever calls execve. */
	const char *cpu;
};

/* A thread that has stopped on entering a system call. */
struct tracee {
	pid_t id;
	struct user_regs_struct registers;
	unsigned long spare; /* Its stack is unused below this. */
};

/* Each fails if the thread has been killed meanwhile, or was given a bad address. */
bool tracee_open(struct tracee *tracee, pid_t id);
unsigned long tracee_argument(const struct tracee *tracee, int index);
bool tracee_word(const struct tracee *tracee, unsigned long address, unsigned long *word);
bool tracee_text(const struct tracee *tracee, unsigned long address, char *text, size_t size);
bool tracee_write(const struct tracee *tracee, unsigned long address, const void *bytes, size_t size);
/* Copies to the unused part of its stack, and returns that address. */
unsigned long tracee_push(struct tracee *tracee, const void *bytes, size_t size);
void tracee_call_with(struct tracee *tracee, unsigned long first, unsigned long second);
/* The call returns 0 without being made. */
void tracee_skip_call(struct tracee *tracee);

void redirect_execve(struct tracee *tracee, const struct emulation *emulation);
void answer_uname(struct tracee *tracee, const struct emulation *emulation);

#endif
