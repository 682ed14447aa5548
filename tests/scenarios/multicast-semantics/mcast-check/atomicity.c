// SPDX-License-Identifier: MIT
/* All members get a message or none does, whatever happens to its sender. */
#include <sys/mman.h>

#include "check.h"

/* The slow member lies between the others, whichever way delivery goes round. */
struct crowd {
	int sender, before, slow, after;
};

static struct crowd gather(void)
{
	struct crowd crowd = { .sender = create_group(SOCK_DGRAM) };

	crowd.before = join_group(0);
	crowd.slow = join_group(SMALL_QUEUE);
	crowd.after = join_group(0);
	return crowd;
}

static void all_hold(struct crowd crowd, long count)
{
	CHECK(drain(crowd.before) == count);
	CHECK(drain(crowd.slow) == count);
	CHECK(drain(crowd.after) == count);
}

TEST(atomic_when_a_queue_is_full)
{
	struct crowd crowd = gather();

	all_hold(crowd, fill(crowd.sender));
}

static void ignore(int signal __attribute__((unused)))
{
}

TEST(atomic_when_signalled)
{
	struct crowd crowd = gather();
	long held = fill(crowd.sender);
	pid_t child;

	CHECK(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL));
	IN_CHILD(child) {
		FAILS(send(crowd.sender, &held, sizeof(held), 0), EINTR);
		exit(0);
	}
	wait_until_asleep(child);
	CHECK(!kill(child, SIGUSR1));
	wait_for_success(child);
	all_hold(crowd, held);
}

/* The kill lands anywhere: before the first send, within one, or while a full queue blocks one. */
TEST(atomic_when_killed)
{
	struct crowd crowd = gather();
	long total = 0;

	for (long round = 0; round < rounds / 10; round++) {
		long got = 0;
		pid_t child;

		IN_CHILD(child) {
			for (long number = 0;; number++)
				CHECK(send(crowd.sender, &number, sizeof(number), 0) > 0);
		}
		for (; got < round % 16; got++)
			CHECK(wait_for_next(crowd.slow) == got);
		if (round % 4 == 3)
			wait_until_asleep(child);
		kill_child(child);
		while (next(crowd.slow) == got)
			got++;
		CHECK(drain(crowd.before) == got && drain(crowd.after) == got);
		total += got;
	}
	CHECK(total > 0);
}

TEST(atomic_when_the_buffer_is_bad)
{
	char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct crowd crowd = gather();

	CHECK(!mprotect(pages + 4096, 4096, PROT_NONE));
	FAILS(send(crowd.sender, pages, 8192, 0), EFAULT);
	all_hold(crowd, 0);
}

/* Fails each allocation and copy of a send in turn. */
TEST(injected_faults_leave_sends_atomic)
{
	struct crowd crowd = gather();
	int out_of_memory = 0;

	prepare_faults();
	for (size_t size = sizeof(long); size <= MCAST_MAX_MESSAGE; size *= 64) {
		bool struck = true;

		for (int nth = 1; struck; nth++) {
			arm(nth);
			int error = send(crowd.sender, buffer, size, 0) < 0 ? errno : 0;

			struck = disarm();
			CHECK(!error || (struck && (error == ENOMEM || error == EFAULT)));
			out_of_memory += error == ENOMEM;
			all_hold(crowd, !error);
		}
	}
	printf("%d sends ran out of memory\n", out_of_memory);
	CHECK(out_of_memory >= 3);
}

/* The same for all that comes before a send. Unloading then warns of any quota that was not returned. */
TEST(injected_faults_leave_nothing_behind)
{
	int failures = 0;
	bool struck = true;

	prepare_faults();
	for (int nth = 1; struck; nth++) {
		arm(nth);
		int owner = socket(AF_MCAST, SOCK_DGRAM, 0), member = socket(AF_MCAST, SOCK_DGRAM, 0);
		bool failed = owner < 0 || member < 0 || try_bind(owner, GROUP) ||
			      try_connect(member, GROUP) || set_name(member, MCAST_OWN_NAME, "name");

		struck = disarm();
		failures += failed;
		CHECK(failed ? struck : try_send_to(owner, named("name"), 1) > 0 && next(member) == 1);
		close(owner);
		close(member);
		close(create_group(SOCK_DGRAM));
	}
	printf("%d set-ups failed\n", failures);
	CHECK(failures >= 7);
}
