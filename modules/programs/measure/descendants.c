/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "descendants.h"

#define FOREVER INT64_MAX
#define UNKNOWN -1

struct task {
	int id, parent;
	char name[16], state;
	long system_ticks, children_user_ticks, children_system_ticks;
	unsigned long caught_signals;
};

struct files {
	bool listens, may_be_woken;
};

/* Empty if the task has ended meanwhile. Valid until the next call. */
static const char *read_proc(int task, const char *file)
{
	static char text[4096];
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", task, file);
	int descriptor = open(path, O_RDONLY);
	ssize_t size = read(descriptor, text, sizeof(text) - 1);

	text[MAX(0, size)] = 0;
	close(descriptor);
	return text;
}

static DIR *open_numbers(int task, const char *folder)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", task, folder);
	return opendir(path);
}

/* Closes the folder at its end. */
static bool next_number(DIR *folder, int *number)
{
	for (struct dirent *entry; folder && (entry = readdir(folder));)
		if (sscanf(entry->d_name, "%d", number) == 1)
			return true;
	if (folder)
		closedir(folder);
	return false;
}

static bool read_task(int process, int id, struct task *task)
{
	char file[32] = "stat";

	if (process)
		snprintf(file, sizeof(file), "task/%d/stat", id);
	const char *text = read_proc(process ?: id, file), *name = strchr(text, '('), *rest = strrchr(text, ')');

	if (!name || !rest)
		return false;
	*task = (struct task){ .id = id };
	for (size_t at = 0; ++name < rest && at < sizeof(task->name) - 1; at++)
		task->name[at] = isprint((unsigned char)*name) && !strchr("\"\\", *name) ? *name : '?';
	/* Fields 3, 4, 15 to 17 and 34 of proc_pid_stat(5). */
	return sscanf(rest, ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %ld %ld "
		      "%*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lu",
		      &task->state, &task->parent, &task->system_ticks, &task->children_user_ticks,
		      &task->children_system_ticks, &task->caught_signals) == 6;
}

static struct files files_of(int process)
{
	struct files files = { 0 };
	int handle = syscall(SYS_pidfd_open, process, 0), number;

	for (DIR *folder = open_numbers(process, "fd"); next_number(folder, &number);) {
		char path[64], target[32] = "";

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", process, number);
		if (readlink(path, target, sizeof(target) - 1) < 0)
			continue;
		if (!strncmp(target, "socket:", 7)) {
			int copy = syscall(SYS_pidfd_getfd, handle, number, 0), listens = 0;

			getsockopt(copy, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(listens) });
			close(copy);
			files.listens |= listens;
			files.may_be_woken = true;
		}
		files.may_be_woken |= !strcmp(target, "anon_inode:[timerfd]");
	}
	close(handle);
	return files;
}

/* Reads a timespec or a timeval of the process, whose second member counts in `unit_ns`. */
static int64_t duration_at(int process, uint64_t address, int64_t unit_ns)
{
	int64_t time[2];
	char path[32];

	if (!address)
		return FOREVER;
	snprintf(path, sizeof(path), "/proc/%d/mem", process);
	int memory = open(path, O_RDONLY);
	bool whole = pread(memory, time, sizeof(time), address) == sizeof(time);

	close(memory);
	return !whole ? UNKNOWN : time[0] >= FOREVER / SECOND ? FOREVER : time[0] * SECOND + time[1] * unit_ns;
}

static int64_t time_until(int process, uint64_t address, clockid_t clock)
{
	int64_t end = duration_at(process, address, 1);
	struct timespec now;

	if (end == FOREVER || end == UNKNOWN)
		return end;
	return clock_gettime(clock, &now) ? UNKNOWN : MAX(0, end - now.tv_sec * SECOND - now.tv_nsec);
}

static int64_t milliseconds(int count)
{
	return count < 0 ? FOREVER : count * (SECOND / 1000);
}

/* That of the system call in which a thread is blocked. `sleeps` says that it waits for nothing else. */
static int64_t timeout_of(int process, int thread, bool *sleeps)
{
	unsigned long argument[5];
	long call;

	if (sscanf(read_proc(thread, "syscall"), "%ld %lx %lx %lx %lx %lx", &call, argument, argument + 1,
		   argument + 2, argument + 3, argument + 4) != 6)
		return UNKNOWN;
	*sleeps = call == SYS_nanosleep || call == SYS_clock_nanosleep;
	switch (call) {
	case SYS_nanosleep:
		return duration_at(process, argument[0], 1);
	case SYS_clock_nanosleep:
		return argument[1] & TIMER_ABSTIME ? time_until(process, argument[2], argument[0]) :
						     duration_at(process, argument[2], 1);
	case SYS_futex:
		if ((argument[1] & FUTEX_CMD_MASK) == FUTEX_WAIT)
			return duration_at(process, argument[3], 1);
		return time_until(process, argument[3],
				  argument[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC);
#ifdef SYS_poll /* Newer architectures have only the successors of these. */
	case SYS_poll:
		return milliseconds(argument[2]);
	case SYS_select:
		return duration_at(process, argument[4], 1000);
	case SYS_pause:
		return FOREVER;
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return milliseconds(argument[3]);
	case SYS_ppoll:
	case SYS_rt_sigtimedwait:
		return duration_at(process, argument[2], 1);
	case SYS_pselect6:
		return duration_at(process, argument[4], 1);
	case SYS_read:
	case SYS_readv:
	case SYS_openat: /* of a FIFO */
	case SYS_rt_sigsuspend:
	case SYS_wait4:
	case SYS_waitid:
		return FOREVER;
	default:
		return UNKNOWN;
	}
}

static void add_usage(struct usage *used, const struct task *process)
{
	int64_t tick = SECOND / sysconf(_SC_CLK_TCK);
	const char *peak = strstr(read_proc(process->id, "status"), "VmHWM:");
	struct timespec time = { 0 };
	clockid_t clock;

	if (!clock_getcpuclockid(process->id, &clock))
		clock_gettime(clock, &time);
	int64_t total = time.tv_sec * SECOND + time.tv_nsec, system = MIN(total, process->system_ticks * tick);

	used->user_ns += total - system + process->children_user_ticks * tick;
	used->system_ns += system + process->children_system_ticks * tick;
	used->peak_bytes = MAX(used->peak_bytes, peak ? atoll(peak + strlen("VmHWM:")) * 1024 : 0);
}

static void add_thread(struct descendants *all, const struct task *process, int id, struct files files,
		       int64_t patience_ns)
{
	struct task thread;
	bool sleeps = false;

	if (!read_task(process->id, id, &thread))
		return;
	if (thread.state == 'R' || thread.state == 'D')
		all->activity = WORKING;
	if (thread.state != 'S')
		return;
	int64_t timeout = timeout_of(process->id, id, &sleeps);

	/* A server's timers are housekeeping, unless it has yet to start serving. */
	if (files.listens && !(sleeps && id == process->id))
		return;
	bool alarm = process->caught_signals & 1UL << (SIGALRM - 1);
	bool goes_on = timeout <= patience_ns || (!sleeps && (files.may_be_woken || alarm));

	if (goes_on || (timeout != FOREVER && all->activity == IDLE))
		strcpy(all->unfinished, process->name);
	if (goes_on)
		all->activity = MAX(all->activity, WAITING);
	if (timeout > 0 && timeout <= patience_ns)
		all->timeout_ns = MIN(all->timeout_ns ?: FOREVER, timeout);
}

static void add_children(struct descendants *all, const struct task *processes, size_t count, int parent,
			 bool of_server, int64_t patience_ns)
{
	for (const struct task *process = processes; process < processes + count; process++) {
		if (process->parent != parent)
			continue;
		struct files files = files_of(process->id);
		int id;

		files.listens |= of_server;
		for (DIR *threads = open_numbers(process->id, "task"); next_number(threads, &id);)
			add_thread(all, process, id, files, patience_ns);
		add_usage(&all->used, process);
		add_children(all, processes, count, process->id, files.listens, patience_ns);
	}
}

struct descendants look_at_descendants(int64_t patience_ns)
{
	struct descendants all = { IDLE, 0, { 0, 0, 0 }, "" };
	struct task *processes = NULL;
	DIR *proc = opendir("/proc");
	size_t count = 0;

	if (!proc)
		err(1, "/proc");
	/* Not every kernel has /proc/PID/task/TID/children. */
	for (int id; next_number(proc, &id); count += read_task(0, id, &processes[count]))
		if (!(processes = reallocarray(processes, count + 1, sizeof(*processes))))
			err(1, "the list of processes");
	add_children(&all, processes, count, getpid(), false, patience_ns);
	free(processes);
	return all;
}
