/* SPDX-License-Identifier: MIT */
/* The registers and the memory of a stopped thread. */
#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "foreign-exec.h"

#if defined(__x86_64__)
#define ARGUMENT(registers, index) (*((index) ? &(registers).rsi : &(registers).rdi))
#define STACK(registers) (registers).rsp
#else
#define ARGUMENT(registers, index) (registers).regs[index]
#define STACK(registers) (registers).sp
#endif

enum { RED_ZONE = 128, WORD = sizeof(long) };

static bool transfer(struct tracee *tracee, int request)
{
	struct iovec all = { &tracee->registers, sizeof tracee->registers };

	return ptrace(request, tracee->id, NT_PRSTATUS, &all) == 0;
}

bool tracee_open(struct tracee *tracee, pid_t id)
{
	tracee->id = id;
	if (!transfer(tracee, PTRACE_GETREGSET))
		return false;
	tracee->spare = (STACK(tracee->registers) - RED_ZONE) / WORD * WORD;
	return true;
}

unsigned long tracee_argument(const struct tracee *tracee, int index)
{
	return ARGUMENT(tracee->registers, index);
}

bool tracee_word(const struct tracee *tracee, unsigned long address, unsigned long *word)
{
	errno = 0;
	*word = ptrace(PTRACE_PEEKDATA, tracee->id, address, NULL);
	return errno == 0;
}

bool tracee_text(const struct tracee *tracee, unsigned long address, char *text, size_t size)
{
	unsigned long word = 0;

	/* In aligned words, since the text may end with its page. */
	for (size_t at = 0; at < size; at++) {
		size_t within = (address + at) % WORD;

		if ((at == 0 || within == 0) && !tracee_word(tracee, address + at - within, &word))
			return false;
		if (!(text[at] = word >> 8 * within))
			return true;
	}
	return false;
}

/* Unlike process_vm_writev, ptrace lets the stack grow. */
bool tracee_write(const struct tracee *tracee, unsigned long address, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += WORD) {
		unsigned long word = 0;

		if (size - at < WORD && !tracee_word(tracee, address + at, &word))
			return false;
		memcpy(&word, (const char *)bytes + at, size - at < WORD ? size - at : WORD);
		if (ptrace(PTRACE_POKEDATA, tracee->id, address + at, word))
			return false;
	}
	return true;
}

unsigned long tracee_push(struct tracee *tracee, const void *bytes, size_t size)
{
	tracee->spare -= (size + WORD - 1) / WORD * WORD;
	/* If that fails, so does the call that gets the address. */
	tracee_write(tracee, tracee->spare, bytes, size);
	return tracee->spare;
}

void tracee_call_with(struct tracee *tracee, unsigned long first, unsigned long second)
{
	ARGUMENT(tracee->registers, 0) = first;
	ARGUMENT(tracee->registers, 1) = second;
	transfer(tracee, PTRACE_SETREGSET);
}

void tracee_skip_call(struct tracee *tracee)
{
#if defined(__x86_64__)
	tracee->registers.orig_rax = -1;
	tracee->registers.rax = 0;
#else
	int none = -1;

	ptrace(PTRACE_SETREGSET, tracee->id, NT_ARM_SYSTEM_CALL, &(struct iovec){ &none, sizeof none });
	tracee->registers.regs[0] = 0;
#endif
	transfer(tracee, PTRACE_SETREGSET);
}
