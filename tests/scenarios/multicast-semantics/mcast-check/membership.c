// SPDX-License-Identifier: MIT
/* Creating, joining and leaving groups. */
#include <sched.h>

#include "check.h"

TEST(bad_calls_are_refused)
{
	struct sockaddr_mcast address = named(GROUP);
	int fd = new_socket(SOCK_DGRAM, 0);

	FAILS(socket(AF_MCAST, SOCK_STREAM, 0), ESOCKTNOSUPPORT);
	FAILS(socket(AF_MCAST, SOCK_DGRAM, 1), EPROTONOSUPPORT);
	FAILS(try_send(fd, 0), ENOTCONN);
	CHECK(next(fd) == -ENOTCONN);
	FAILS(set_name(fd, MCAST_OWN_NAME, "name"), ENOTCONN);
	FAILS(try_connect(fd, GROUP), ECONNREFUSED);
	FAILS(try_bind(fd, ""), EINVAL);
	FAILS(bind(fd, (struct sockaddr *)&address, 2), EINVAL);
	memset(address.smc_name, 'x', sizeof(address.smc_name));
	FAILS(bind(fd, (struct sockaddr *)&address, sizeof(address)), ENAMETOOLONG);

	CHECK(!try_bind(fd, GROUP));
	FAILS(try_bind(fd, "second"), EISCONN);
	FAILS(try_bind(new_socket(SOCK_DGRAM, 0), GROUP), EADDRINUSE);
	FAILS(try_connect(new_socket(SOCK_SEQPACKET, 0), GROUP), EPROTOTYPE);
	FAILS(set_switch(join_group(0), MCAST_DROP_WHEN_FULL, 1), EPERM);
	FAILS(setsockopt(fd, SOL_MCAST, MCAST_LOOPBACK, "", 1), EINVAL);
	FAILS(set_switch(fd, 999, 1), ENOPROTOOPT);
	FAILS(send(fd, buffer, MCAST_MAX_MESSAGE + 1, 0), EMSGSIZE);
}

static struct mcast_applicant next_applicant(int owner)
{
	struct mcast_applicant applicant;

	CHECK(ready(owner, POLLPRI, PATIENCE_MS) == POLLPRI);
	CHECK(!getsockopt(owner, SOL_MCAST, MCAST_APPLICANT, &applicant, &(socklen_t){ sizeof(applicant) }));
	return applicant;
}

static int apply(void)
{
	int fd = new_socket(SOCK_SEQPACKET | SOCK_NONBLOCK, 0);

	FAILS(try_connect(fd, GROUP), EINPROGRESS);
	return fd;
}

TEST(owner_admits)
{
	int owner = create_group(SOCK_SEQPACKET), member = apply();

	CHECK(next_applicant(owner).member == id_of(member));
	FAILS(try_connect(member, GROUP), EALREADY);
	FAILS(try_send(member, 1), ENOTCONN);
	FAILS(decide(member, MCAST_ADMIT, id_of(member)), EPERM);
	FAILS(try_send_to(owner, numbered(id_of(member)), 1), ESRCH);
	CHECK(try_send(owner, 1) > 0 && !ready(member, POLLIN | POLLOUT, 0));

	CHECK(!decide(owner, MCAST_ADMIT, id_of(member)));
	CHECK(!ready(owner, POLLPRI, 0) && ready(member, POLLIN | POLLOUT, 0) == POLLOUT);
	CHECK(try_send(owner, 2) > 0 && next(member) == 2);
}

TEST(owner_refuses)
{
	int owner = create_group(SOCK_SEQPACKET);
	struct mcast_applicant applicant;
	pid_t child;

	IN_CHILD(child) {
		become(USER);
		FAILS(try_connect(new_socket(SOCK_SEQPACKET, 0), GROUP), ECONNREFUSED);
		exit(0);
	}
	applicant = next_applicant(owner);
	CHECK((pid_t)applicant.pid == child && applicant.uid == USER && applicant.gid == USER + 1);
	CHECK(!decide(owner, MCAST_REFUSE, applicant.member));
	wait_for_success(child);
	FAILS(decide(owner, MCAST_ADMIT, applicant.member), ESRCH);

	close(apply());
	CHECK(!ready(owner, POLLPRI, 0));
}

TEST(owner_turns_out_a_stuck_member)
{
	int owner = create_group(SOCK_DGRAM), stuck = join_group(SMALL_QUEUE);
	long held = fill(owner);

	CHECK(!decide(owner, MCAST_REFUSE, id_of(stuck)));
	CHECK(try_send(owner, held) > 0);
	CHECK(drain(stuck) == held && next(stuck) == -ECONNRESET);
	FAILS(try_send(stuck, 0), EPIPE);
}

TEST(group_ends_with_its_owner)
{
	int owner = create_group(SOCK_SEQPACKET), member = apply(), applicant = apply();

	CHECK(!decide(owner, MCAST_ADMIT, id_of(member)) && try_send(owner, 7) > 0);
	close(owner);
	CHECK(ready(member, POLLIN, 0) == (POLLIN | POLLHUP));
	CHECK(next(member) == 7 && recv(member, buffer, 1, 0) == 0);
	FAILS(try_send(member, 0), EPIPE);
	FAILS(try_connect(applicant, GROUP), ECONNREFUSED);
	create_group(SOCK_DGRAM);
}

TEST(groups_are_per_network_namespace)
{
	int outer_owner = create_group(SOCK_DGRAM), outer = join_group(0), inner_owner, inner;

	CHECK(!unshare(CLONE_NEWNET));
	FAILS(try_connect(new_socket(SOCK_DGRAM, 0), GROUP), ECONNREFUSED);
	inner_owner = create_group(SOCK_DGRAM);
	inner = join_group(0);
	CHECK(try_send(outer_owner, 1) > 0 && try_send(inner_owner, 2) > 0);
	CHECK(next(outer) == 1 && next(outer) == -EAGAIN);
	CHECK(next(inner) == 2 && next(inner) == -EAGAIN);
}

/* Whoever joins under traffic sees an unbroken run of it. */
TEST(joining_and_leaving_under_traffic)
{
	int owner = create_group(SOCK_DGRAM);
	pid_t sender, visitors[3];

	IN_CHILD(sender) {
		for (long number = 0;; number++)
			CHECK(send(owner, &number, sizeof(number), 0) > 0);
	}
	for (int index = 0; index < 3; index++) {
		IN_CHILD(visitors[index]) {
			for (long visit = 0; visit < rounds / 10; visit++) {
				int fd = join_group(SMALL_QUEUE);
				long first = wait_for_next(fd);

				set_name(fd, MCAST_OWN_NAME, "contested");
				CHECK(first >= 0);
				for (long count = 1; count < visit % 20; count++)
					CHECK(wait_for_next(fd) == first + count);
				close(fd);
			}
			exit(0);
		}
	}
	for (int index = 0; index < 3; index++)
		wait_for_success(visitors[index]);
	kill_child(sender);
}
