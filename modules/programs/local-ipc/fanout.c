// SPDX-License-Identifier: MIT
/*
 * Sends messages to listening processes in the region "messages", one at a time. The last listener to get
 * one wakes the sender through a semaphore, which costs every transport the same.
 */
#include <pinlab.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "bus_socket.h"
#include "sockets.h"
#include "transports.h"
#include "workload.h"

/* Every listener gets at least two before the region, and compares every byte of them. */
#define WARM_UP (2 * MAX_TOPICS)
#define PATIENCE_SECONDS 600

static struct {
	atomic_long deliveries;
	int64_t completed_ns;
	sem_t completed;
} *shared;

static const struct transport *transport;
static long this_listener;

static const unsigned char *message_numbered(long number)
{
	unsigned char *payload = (unsigned char *)payload_numbered(number);

	payload[TOPIC_AT] = number % topics;
	return payload;
}

static void be_listener(void (*ready)(void))
{
	int fd = transport->subscribe(this_listener);
	size_t size;

	message_numbered(this_listener);
	ready();
	for (long number = this_listener % topics;; number += topics) {
		const unsigned char *payload = transport->receive(fd, &size);

		payload_check(payload, size, number, number < WARM_UP);
		if (++shared->deliveries == (number + 1) * (listeners / topics)) {
			shared->completed_ns = now_ns();
			sem_post(&shared->completed);
		}
	}
}

/* Returns the time until the last listener had it. */
static int64_t deliver(long number)
{
	int64_t began = now_ns();

	transport->publish(message_numbered(number));
	MUST(sem_wait(&shared->completed));
	return shared->completed_ns - began;
}

static void give_up(int signal)
{
	errx(1, "%s", signal == SIGCHLD ? "a listener failed" : "a message was lost");
}

int main(int argc, char **argv)
{
	if (argc != 6)
		errx(2, "usage: ipc-fanout TRANSPORT LISTENERS TOPICS BYTES MESSAGES");
	transport = transport_named(argv[1]);
	listeners = parse_number("LISTENERS", argv[2], 1, MAX_LISTENERS);
	topics = parse_number("TOPICS", argv[3], 1, MAX_TOPICS);
	payload_size = parse_number("BYTES", argv[4], TOPIC_AT + 2, MAX_BYTES);
	long messages = parse_number("MESSAGES", argv[5], 1, 1000000);
	int64_t *latencies = calloc(messages, sizeof(*latencies));

	if (listeners % topics)
		errx(2, "LISTENERS must be a multiple of TOPICS");
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED || !latencies || sem_init(&shared->completed, true, 0))
		err(1, "no memory");
	signal(SIGCHLD, give_up);
	signal(SIGALRM, give_up);
	alarm(PATIENCE_SECONDS);

	payload_prepare(payload_size);
	transport->prepare();
	for (this_listener = 0; this_listener < listeners; this_listener++)
		start_process("listener", be_listener, false);
	prctl(PR_SET_NAME, "sender");
	for (long number = 0; number < WARM_UP; number++)
		deliver(number);

	long sleeps = count_sleeps();

	pinlab_begin("messages");
	for (long index = 0; index < messages; index++)
		latencies[index] = deliver(WARM_UP + index);
	pinlab_end("messages");
	sleeps = count_sleeps() - sleeps;

	printf("{\"deliveries\": %ld, \"wakeups\": %ld, ", shared->deliveries - WARM_UP * (listeners / topics),
	       sleeps);
	print_latencies(latencies, messages);
	printf("}\n");
	return 0;
}
