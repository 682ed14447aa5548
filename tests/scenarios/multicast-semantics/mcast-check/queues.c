// SPDX-License-Identifier: MIT
/* Full queues, and the memory that queues hold. */
#include <sys/epoll.h>

#include "check.h"

#define QUOTA "/sys/module/mcast/parameters/user_max_bytes"

TEST(full_queue_blocks)
{
	int owner = create_group(SOCK_DGRAM), slow = join_group(SMALL_QUEUE);
	struct timeval brief = { .tv_usec = 20000 };
	long held = fill(owner);
	pid_t child;

	IN_CHILD(child) {
		CHECK(send(owner, &held, sizeof(held), 0) > 0);
		exit(0);
	}
	wait_until_asleep(child);
	CHECK(next(slow) == 0);
	wait_for_success(child);

	CHECK(!setsockopt(owner, SOL_SOCKET, SO_SNDTIMEO, &brief, sizeof(brief)));
	FAILS(send(owner, &held, sizeof(held), 0), EAGAIN);
	for (long number = 1; number <= held; number++)
		CHECK(next(slow) == number);
	CHECK(next(slow) == -EAGAIN);
}

TEST(poll_tells_when_to_retry)
{
	int owner = create_group(SOCK_DGRAM), first = join_group(SMALL_QUEUE);
	int second = join_group(SMALL_QUEUE);
	struct epoll_event event = { .events = EPOLLOUT | EPOLLET };
	int watcher = epoll_create1(0);

	CHECK(ready(owner, POLLIN | POLLOUT, 0) == POLLOUT && !ready(first, POLLIN, 0));
	fill(owner);
	CHECK(ready(first, POLLIN, 0) == POLLIN && !ready(owner, POLLOUT, 0));
	CHECK(!epoll_ctl(watcher, EPOLL_CTL_ADD, owner, &event));

	CHECK(next(first) == 0 && epoll_wait(watcher, &event, 1, 0) == 0);
	CHECK(next(second) == 0 && epoll_wait(watcher, &event, 1, 0) == 1);
	/* Writable holds for a message of any size. */
	CHECK(send(owner, buffer, MCAST_MAX_MESSAGE, MSG_DONTWAIT) == MCAST_MAX_MESSAGE);

	CHECK(!ready(owner, POLLOUT, 0));
	close(first);
	close(second);
	CHECK(epoll_wait(watcher, &event, 1, 0) == 1);
}

TEST(poll_follows_the_addressee)
{
	int owner = create_group(SOCK_DGRAM), service = join_group(SMALL_QUEUE);

	join_group(SMALL_QUEUE);
	fill(owner);
	FAILS(try_send_to(owner, numbered(id_of(service)), 0), EAGAIN);
	CHECK(!ready(owner, POLLOUT, 0));
	CHECK(next(service) == 0 && ready(owner, POLLOUT, 0) == POLLOUT);
	CHECK(try_send_to(owner, numbered(id_of(service)), 0) > 0);
}

TEST(full_queue_drops_and_tells)
{
	int owner = create_group(SOCK_DGRAM), slow = join_group(SMALL_QUEUE), fast = join_group(0);
	long number, held = 0;
	uint64_t lost;

	CHECK(!set_switch(owner, MCAST_DROP_WHEN_FULL, 1));
	for (number = 0; number < 50; number++)
		CHECK(try_send(owner, number) > 0);
	CHECK(ready(owner, POLLOUT, 0) == POLLOUT);
	CHECK(next(slow) == held++ && try_send(owner, 50) > 0 && try_send(owner, 51) > 0);

	/* Each loss is told once, at its place among the messages. */
	while ((number = next(slow)) >= 0)
		CHECK(number == held++);
	CHECK(number == -ENOBUFS && next(slow) == 50);
	CHECK(ready(slow, POLLIN, 0) == POLLIN && next(slow) == -ENOBUFS && next(slow) == -EAGAIN);
	CHECK(!getsockopt(slow, SOL_MCAST, MCAST_LOST, &lost, &(socklen_t){ sizeof(lost) }));
	CHECK((long)lost == 50 - held + 1);
	CHECK(drain(fast) == 52 && next(fast) == -EAGAIN);
}

/* Free pages wait on lists of each processor, which MemFree leaves out. */
static long free_kilobytes(void)
{
	FILE *zones = fopen("/proc/zoneinfo", "r");
	long pages = 0, count;
	char line[256];

	CHECK(zones);
	while (fgets(line, sizeof(line), zones))
		if (sscanf(line, " pages free %ld", &count) == 1 || sscanf(line, " count: %ld", &count) == 1)
			pages += count;
	fclose(zones);
	return pages * 4;
}

TEST(members_share_one_copy)
{
	enum { MEMBERS = 6, MESSAGES = 128, KILOBYTES = MESSAGES * MCAST_MAX_MESSAGE / 1024 };
	int owner = create_group(SOCK_DGRAM), members[MEMBERS];
	long before, used;

	for (int index = 0; index < MEMBERS; index++)
		members[index] = join_group(KILOBYTES * 1024 * 9 / 16);
	before = free_kilobytes();
	for (int index = 0; index < MESSAGES; index++)
		CHECK(send(owner, buffer, MCAST_MAX_MESSAGE, MSG_DONTWAIT) > 0);
	used = before - free_kilobytes();
	printf("%ld kB of messages for %d members took %ld kB\n", (long)KILOBYTES, MEMBERS, used);
	CHECK(used > KILOBYTES / 2 && used < KILOBYTES * 2);

	for (int index = 0; index < MEMBERS; index++)
		close(members[index]);
	CHECK(before - free_kilobytes() < KILOBYTES / 2);
}

TEST(a_user_holds_bounded_memory)
{
	long quota = read_field(QUOTA, ""), held = 0;
	int owner = create_group(SOCK_DGRAM);
	pid_t hoarder;

	CHECK(!set_switch(owner, MCAST_DROP_WHEN_FULL, 1));
	IN_CHILD(hoarder) {
		int fd, last = -1;

		become(USER);
		/* Each socket keeps messages of its own, so that none is shared. */
		while (!try_connect(fd = new_socket(SOCK_DGRAM, 0), GROUP)) {
			struct sockaddr_mcast self = numbered(id_of(last = fd));
			uint64_t lost = 0;
			socklen_t size = sizeof(lost);

			for (; !lost; held += lost ? 0 : MCAST_MAX_MESSAGE) {
				CHECK(sendto(fd, buffer, MCAST_MAX_MESSAGE, 0, (void *)&self,
					     sizeof(self)) > 0);
				CHECK(!getsockopt(fd, SOL_MCAST, MCAST_LOST, &lost, &size));
			}
		}
		CHECK(errno == ENOBUFS && held > quota / 2 && held <= quota);
		FAILS(try_bind(fd, "another"), ENOBUFS);
		close(last);
		CHECK(!try_connect(fd, GROUP));
		pause();
	}
	wait_until_asleep(hoarder);
	CHECK(try_send(join_group(0), 0) > 0);
	kill_child(hoarder);
}
