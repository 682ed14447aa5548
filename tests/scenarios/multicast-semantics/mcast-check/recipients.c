// SPDX-License-Identifier: MIT
/* Who gets a message, and what comes with it. */
#include <arpa/inet.h>
#include <linux/filter.h>

#include "check.h"

TEST(every_member_gets_each_message_whole)
{
	static const ssize_t sizes[] = { 0, 1, 4096, 16000, 16384, 40001, MCAST_MAX_MESSAGE };
	static char sent[MCAST_MAX_MESSAGE];
	int owner = create_group(SOCK_DGRAM), members[] = { join_group(0), join_group(0), join_group(0) };

	for (size_t at = 0; at < sizeof(sent); at++)
		sent[at] = at % 251;
	for (size_t index = 0; index < sizeof(sizes) / sizeof(*sizes); index++) {
		CHECK(send(owner, sent, sizes[index], 0) == sizes[index]);
		/* Reading a part must not shorten the message for the others. */
		CHECK(recv(members[0], buffer, 1, MSG_TRUNC) == sizes[index]);
		CHECK(recv(members[1], buffer, sizeof(buffer), MSG_PEEK) == sizes[index]);
		for (int member = 1; member < 3; member++) {
			memset(buffer, 0xff, sizeof(buffer));
			CHECK(recv(members[member], buffer, sizeof(buffer), 0) == sizes[index]);
			CHECK(!memcmp(buffer, sent, sizes[index]) && next(members[member]) == -EAGAIN);
		}
	}
}

TEST(loopback)
{
	int sender, other;

	create_group(SOCK_DGRAM);
	sender = join_group(0);
	other = join_group(0);
	CHECK(try_send(sender, 1) > 0 && next(sender) == -EAGAIN);
	CHECK(!set_switch(sender, MCAST_LOOPBACK, 1));
	CHECK(try_send(sender, 2) > 0 && next(sender) == 2 && next(sender) == -EAGAIN);
	CHECK(next(other) == 1 && next(other) == 2);
}

TEST(send_to_peer)
{
	int owner = create_group(SOCK_DGRAM), sender = join_group(0), other = join_group(0);

	CHECK(try_send(sender, 1) > 0 && next(owner) == -EAGAIN);
	CHECK(!set_switch(sender, MCAST_SEND_TO_PEER, 1));
	CHECK(try_send(sender, 2) > 0 && next(owner) == 2);
	CHECK(next(other) == 1 && next(other) == 2);
}

/* It returns 1, which would cut the message to a byte on other sockets. */
static void accept_only(int fd, uint32_t number)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(number), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = { 4, code };

	CHECK(!setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
}

TEST(filter_drops_without_waking)
{
	int owner = create_group(SOCK_DGRAM), picky = join_group(0), other = join_group(0);
	char status[32];
	pid_t child;
	long sleeps;

	accept_only(picky, 20);
	IN_CHILD(child) {
		CHECK(wait_for_next(picky) == 20);
		exit(0);
	}
	snprintf(status, sizeof(status), "/proc/%d/status", child);
	wait_until_asleep(child);
	usleep(200000); /* A task is marked asleep just before its switch is counted. */
	sleeps = read_field(status, "voluntary_ctxt_switches:");
	for (long number = 0; number < 20; number++) {
		CHECK(try_send(owner, number) > 0);
		wait_until_asleep(child);
	}
	CHECK(read_field(status, "voluntary_ctxt_switches:") == sleeps);
	CHECK(try_send(owner, 20) > 0);
	wait_for_success(child);
	CHECK(drain(other) == 21);
}

TEST(full_queue_does_not_block_what_it_filters)
{
	int owner = create_group(SOCK_DGRAM), picky = join_group(SMALL_QUEUE);

	fill(owner);
	accept_only(picky, 1);
	CHECK(try_send(owner, 2) > 0);
	FAILS(try_send(owner, 1), EAGAIN);
}

TEST(credentials)
{
	int owner = create_group(SOCK_DGRAM), member = join_group(0);
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(struct ucred))];
	} control;
	struct sockaddr_mcast from;
	struct msghdr message = { &from, sizeof(from), NULL, 0, &control, sizeof(control), 0 };
	struct ucred *sender = (struct ucred *)CMSG_DATA(&control.header);
	pid_t child;

	/* They are those of the process that sent, which need not have opened the socket, and may be gone. */
	IN_CHILD(child) {
		become(USER);
		CHECK(send(owner, "", 0, 0) == 0);
		exit(0);
	}
	wait_for_success(child);
	CHECK(!set_switch(member, MCAST_PASSCRED, 1) && recvmsg(member, &message, 0) == 0);
	CHECK(message.msg_controllen && control.header.cmsg_type == SCM_CREDENTIALS);
	CHECK(sender->pid == child && sender->uid == USER && sender->gid == USER + 1);
	CHECK(from.smc_member == MCAST_OWNER);

	/* Nobody can supply their own. */
	message.msg_namelen = 0;
	FAILS(sendmsg(member, &message, 0), EOPNOTSUPP);
}

TEST(names)
{
	int owner = create_group(SOCK_DGRAM), client = join_group(0);
	int service = join_group(0), rival = join_group(0);
	struct sockaddr_mcast from;
	socklen_t size = sizeof(from);
	char name[16];

	FAILS(try_send_to(client, named("service"), 1), ESRCH);
	CHECK(!set_name(service, MCAST_OWN_NAME, "service"));
	FAILS(set_name(rival, MCAST_OWN_NAME, "service"), EADDRINUSE);
	FAILS(set_name(rival, MCAST_RELEASE_NAME, "service"), ENOENT);

	CHECK(try_send_to(client, named("service"), 1) > 0);
	CHECK(recvfrom(service, buffer, sizeof(buffer), 0, (struct sockaddr *)&from, &size) > 0);
	CHECK(sendto(service, &(long){ 2 }, sizeof(long), 0, (struct sockaddr *)&from, size) > 0);
	CHECK(next(client) == 2 && next(rival) == -EAGAIN && next(owner) == -EAGAIN);

	CHECK(!set_name(service, MCAST_RELEASE_NAME, "service"));
	CHECK(!set_name(rival, MCAST_OWN_NAME, "service"));
	CHECK(try_send_to(client, named("service"), 3) > 0 && next(rival) == 3 && next(service) == -EAGAIN);
	close(rival);
	FAILS(try_send_to(client, named("service"), 4), ESRCH);

	for (int index = 0; index < MCAST_MAX_NAMES; index++) {
		snprintf(name, sizeof(name), "name%d", index);
		CHECK(!set_name(service, MCAST_OWN_NAME, name));
	}
	FAILS(set_name(service, MCAST_OWN_NAME, "one more"), ENOBUFS);
}
