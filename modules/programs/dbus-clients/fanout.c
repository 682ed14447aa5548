// SPDX-License-Identifier: MIT
/*
 * Sends signals to listening processes in the region "signals", one at a time. The emitter sleeps after
 * each, and listeners report through shared memory, so that pacing wakes nobody.
 */
#include <err.h>
#include <glob.h>
#include <pinlab.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library.h"
#include "workload.h"

#define MAX_LISTENERS 400
#define WARM_UP_SIGNALS 3
#define PATIENCE_NS INT64_C(60000000000)
/* Long enough for every process to be asleep, in pauses. */
#define SETTLING_PAUSES 10

static struct {
	atomic_long deliveries;
	_Atomic int64_t completed_ns;
} *shared;

static const char *address;
static long listeners, size, rules, pause_us, sent;
static pid_t daemon_pid, listener_pids[MAX_LISTENERS];

/* For uprobes: the window in which switches are counted, and functions whose whole cost is the probe's. */
#define PROBE_POINT(name) \
	__attribute__((noipa)) void name(void) { __asm__ volatile("" : : "r"(__builtin_frame_address(0))); }
PROBE_POINT(window_opens)
PROBE_POINT(window_closes)
PROBE_POINT(do_nothing)

__attribute__((noipa)) void do_nothing_often(void)
{
	for (int index = 0; index < 100; index++)
		do_nothing();
}

static void on_signal(const unsigned char *payload, size_t length)
{
	static long number;

	number++;
	payload_check(payload, length, number, number <= WARM_UP_SIGNALS);
	if (++shared->deliveries == number * listeners)
		shared->completed_ns = now_ns();
}

static void be_listener(void (*ready)(void))
{
	library_connect(address, true);
	library_listen(on_signal, ready);
}

/* Its rules differ from a listener's only in the first argument, as rules for NameOwnerChanged do. */
static void be_bystander(void (*ready)(void))
{
	char rule[128];

	library_connect(address, true);
	for (long index = 0; index < rules; index++) {
		snprintf(rule, sizeof(rule), TOPIC_RULE("other.%ld"), index);
		library_add_match(rule);
	}
	ready();
	pause();
}

/* Returns the time until the last listener had it. */
static int64_t deliver_one(void)
{
	int64_t began = now_ns();

	shared->completed_ns = 0;
	library_emit(payload_numbered(++sent), size);
	while (usleep(pause_us), !shared->completed_ns)
		if (now_ns() - began > PATIENCE_NS || waitpid(-1, NULL, WNOHANG) > 0)
			errx(1, "signal %ld reached %ld of %ld listeners", sent,
			     shared->deliveries - (sent - 1) * listeners, listeners);
	return shared->completed_ns - began;
}

struct switches {
	long voluntary, preempted;
};

static void add_switches(struct switches *sum, pid_t process, int sign)
{
	char text[256];
	glob_t threads;
	long count;

	snprintf(text, sizeof(text), "/proc/%d/task/*/status", process);
	if (glob(text, 0, NULL, &threads))
		errx(1, "there is no process %d", process);
	for (char **path = threads.gl_pathv; *path; path++) {
		FILE *status = fopen(*path, "r");

		if (!status)
			err(1, "%s", *path);
		while (fgets(text, sizeof(text), status)) {
			if (sscanf(text, "voluntary_ctxt_switches: %ld", &count) == 1)
				sum->voluntary += sign * count;
			if (sscanf(text, "nonvoluntary_ctxt_switches: %ld", &count) == 1)
				sum->preempted += sign * count;
		}
		fclose(status);
	}
	globfree(&threads);
}

static struct switches of_emitter, of_daemon, of_listeners;

static void add_others_switches(int sign)
{
	add_switches(&of_daemon, daemon_pid, sign);
	for (long index = 0; index < listeners; index++)
		add_switches(&of_listeners, listener_pids[index], sign);
}

static void print_switches(const char *role, struct switches counted, const char *end)
{
	printf("\"%s\": {\"voluntary\": %ld, \"preempted\": %ld}%s", role, counted.voluntary,
	       counted.preempted, end);
}

static void measure(long signals)
{
	int64_t *latencies = calloc(signals, sizeof(*latencies));

	while (sent < WARM_UP_SIGNALS)
		deliver_one();
	do_nothing_often();
	usleep(SETTLING_PAUSES * pause_us);

	/* The emitter is the one that runs meanwhile, so its counters are read closest to the window. */
	add_others_switches(-1);
	usleep(pause_us);
	add_switches(&of_emitter, getpid(), -1);
	window_opens();
	pinlab_begin("signals");
	for (long index = 0; index < signals; index++)
		latencies[index] = deliver_one();
	pinlab_end("signals");
	window_closes();
	add_switches(&of_emitter, getpid(), 1);
	add_others_switches(1);

	printf("{\"deliveries\": %ld, \"switches\": {", shared->deliveries - WARM_UP_SIGNALS * listeners);
	print_switches("emitter", of_emitter, ", ");
	print_switches("daemon", of_daemon, ", ");
	print_switches("listeners", of_listeners, "}, ");
	print_latencies(latencies, signals);
	printf("}\n");
}

int main(int argc, char **argv)
{
	long signals;

	if (argc != 8)
		errx(2, "usage: ADDRESS DAEMON_PID LISTENERS RULES BYTES SIGNALS PAUSE_MICROSECONDS");
	address = argv[1];
	daemon_pid = parse_number("DAEMON_PID", argv[2], 1, INT32_MAX);
	listeners = parse_number("LISTENERS", argv[3], 1, MAX_LISTENERS);
	rules = parse_number("RULES", argv[4], 0, 50000);
	size = parse_number("BYTES", argv[5], 1, MAX_PAYLOAD);
	signals = parse_number("SIGNALS", argv[6], 1, 1000000);
	pause_us = parse_number("PAUSE_MICROSECONDS", argv[7], 1, 10000000);

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		err(1, "mmap");
	payload_prepare(size);
	start_process("bystander", be_bystander, false);
	for (long index = 0; index < listeners; index++)
		listener_pids[index] = start_process("listener", be_listener, false);

	prctl(PR_SET_NAME, "emitter");
	library_connect(address, true);
	measure(signals);
	return 0;
}
