/* SPDX-License-Identifier: MIT */
/*
 * foreign-exec MACHINE EMULATOR CPU COMMAND...
 *
 * Runs COMMAND. Where it or a descendant starts a program for MACHINE, EMULATOR is started in its place.
 * binfmt_misc does that too, but only root can set it up on most hosts. No other system call than execve and uname stops.
 */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "foreign-exec.h"

enum call { EXECVE, UNAME };

static void run_filtered(char **command)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execve, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE | EXECVE),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_uname, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE | UNAME),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof steps / sizeof *steps, steps };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) || prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter))
		err(1, "seccomp");
	execv(command[0], command);
	err(127, "%s", command[0]);
}

static pid_t start(char **command)
{
	long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
		       PTRACE_O_EXITKILL;
	int traced[2];
	char byte = 0;
	pid_t child;

	if (pipe(traced) || (child = fork()) < 0)
		err(1, "fork");
	if (child == 0) {
		close(traced[1]);
		if (read(traced[0], &byte, 1) != 1)
			_exit(1);
		close(traced[0]);
		run_filtered(command);
	}
	if (ptrace(PTRACE_SEIZE, child, NULL, options) || write(traced[1], &byte, 1) != 1)
		err(1, "a build for another architecture needs ptrace, which this host refuses");
	return child;
}

static void handle_call(pid_t id, const struct emulation *emulation)
{
	struct tracee tracee;
	unsigned long call;

	if (ptrace(PTRACE_GETEVENTMSG, id, NULL, &call) || !tracee_open(&tracee, id))
		return;
	(call == EXECVE ? redirect_execve : answer_uname)(&tracee, emulation);
}

int main(int count, char **arguments)
{
	if (count < 5)
		errx(2, "usage: foreign-exec MACHINE EMULATOR CPU COMMAND...");
	struct emulation emulation = { arguments[1], arguments[2], arguments[3] };
	pid_t child = start(arguments + 4), id;
	int status;

	while ((id = waitpid(-1, &status, __WALL)) > 0) {
		if (!WIFSTOPPED(status)) {
			if (id == child)
				return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
			continue;
		}
		int event = status >> 16;
		long signal = WSTOPSIG(status);

		if (event == PTRACE_EVENT_SECCOMP)
			handle_call(id, &emulation);
		if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
			ptrace(PTRACE_LISTEN, id, NULL, NULL);
		else
			ptrace(PTRACE_CONT, id, NULL, event ? 0 : signal);
	}
	err(1, "waitpid");
}
