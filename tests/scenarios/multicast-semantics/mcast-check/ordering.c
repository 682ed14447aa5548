// SPDX-License-Identifier: MIT
/* All members see the messages of concurrent senders in one order. */
#include "check.h"

#define SENDERS 4
#define MEMBERS 12

/* Every third member also sends, with loopback, on a processor of its own. */
TEST(total_order)
{
	long total = SENDERS * rounds, *seen = shared_memory(MEMBERS * total * sizeof(long));
	atomic_int *arrived = shared_memory(sizeof(*arrived));
	long sent[SENDERS] = { 0 }, turns = 0;
	pid_t readers[MEMBERS], senders[SENDERS];
	int members[MEMBERS];

	create_group(SOCK_DGRAM);
	for (int index = 0; index < MEMBERS; index++) {
		members[index] = join_group(0);
		IN_CHILD(readers[index]) {
			for (long at = 0; at < total; at++)
				seen[index * total + at] = wait_for_next(members[index]);
			exit(0);
		}
	}
	for (int index = 0; index < SENDERS; index++) {
		IN_CHILD(senders[index]) {
			int fd = members[index * MEMBERS / SENDERS];

			CHECK(!set_switch(fd, MCAST_LOOPBACK, 1));
			pin_to_cpu(index);
			for (++*arrived; *arrived < SENDERS;)
				usleep(1000);
			for (long number = index * rounds; number < (index + 1) * rounds; number++)
				CHECK(send(fd, &number, sizeof(number), 0) > 0);
			exit(0);
		}
	}
	for (int index = 0; index < SENDERS; index++)
		wait_for_success(senders[index]);
	for (int index = 0; index < MEMBERS; index++)
		wait_for_success(readers[index]);

	for (long at = 0; at < total; at++) {
		long number = seen[at], sender = number / rounds;

		CHECK(number >= 0 && sender < SENDERS && number % rounds == sent[sender]++);
		turns += at && sender != seen[at - 1] / rounds;
		for (int index = 1; index < MEMBERS; index++)
			CHECK(seen[index * total + at] == number);
	}
	printf("the sender changed %ld times in %ld messages\n", turns, total);
	/* Senders that ran one after another would prove nothing. */
	CHECK(turns >= 2 * SENDERS);
}
