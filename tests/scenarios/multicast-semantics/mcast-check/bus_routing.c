// SPDX-License-Identifier: MIT
/* Where a bus sends a message, and when it leaves that to the daemon. */
#include "bus.h"

static int a, b, c;

static void three_peers(void)
{
	create_bus();
	a = join_bus(":1.1", 0);
	b = join_bus(":1.2", 0);
	c = join_bus(":1.3", SMALL_QUEUE);
}

TEST(bus_follows_the_owners_names)
{
	three_peers();
	give_name("a.name", b);
	CHECK(post_new(a, SIGNAL, "a.name", 1) > 0);
	give_name("a.name", c);
	CHECK(post_new(a, SIGNAL, "a.name", 2) > 0);
	give_name("a.name", -1);
	FAILS(post_new(a, SIGNAL, "a.name", 3), EREMOTE);
	CHECK(take(b) == 1 && take(b) == -EAGAIN && take(c) == 2 && take(c) == -EAGAIN);

	for (int number = 1; number <= MCAST_MAX_NAMES; number++) {
		sprintf(buffer, "name.n%d", number);
		give_name(buffer, a);
		give_name(buffer, b);
		CHECK((post_new(a, SIGNAL, buffer, 1) > 0) == (number < MCAST_MAX_NAMES));
	}
	close(b);
	FAILS(post_new(a, SIGNAL, ":1.2", 1), EREMOTE);
}

TEST(bus_is_run_by_its_owner_alone)
{
	three_peers();
	int late = apply(0), real_owner = owner;

	FAILS(admit(late, getpid() + 1, ":1.4"), EACCES);
	FAILS(post_new(late, SIGNAL, ":1.1", 1), ENOTCONN);
	FAILS(try_connect(new_socket(SOCK_SEQPACKET, 0), GROUP), EPROTOTYPE);
	FAILS(set_name(a, MCAST_OWN_NAME, "a.name"), ENOPROTOOPT);
	FAILS(decide(a, MCAST_REFUSE, id_of(b)), EPERM);
	owner = a;
	FAILS(admit(late, getpid(), ":1.4"), EPERM);
	FAILS(try_commit(NULL, 0, NULL, 0, 0), EPERM);
	FAILS(take_call(&(struct mcast_bus_call){ 0 }), EPERM);
	owner = real_owner;
	CHECK(!admit(late, getpid(), ":1.4"));
	FAILS(post_new(late, SIGNAL, ":1.1", 1), EREMOTE);
	CHECK(!decide(owner, MCAST_REFUSE, id_of(b)));
	FAILS(post_new(b, SIGNAL, ":1.1", 1), EPIPE);
}

TEST(bus_passes_one_reply_for_each_call)
{
	three_peers();
	CHECK(post_new(a, CALL, ":1.2", 5) > 0);
	FAILS(post_new(a, CALL, ":1.2", 5), EREMOTE);
	FAILS(post_new(c, RETURN, ":1.1", 5), EREMOTE);
	FAILS(post_new(b, RETURN, ":1.3", 5), EREMOTE);
	FAILS(post_new(b, RETURN, ":1.1", 6), EREMOTE);
	CHECK(post_new(b, ERROR, ":1.1", 5) > 0);
	FAILS(post_new(b, RETURN, ":1.1", 5), EREMOTE);
	CHECK(take(a) == 5 && take(a) == -EAGAIN);

	compose(CALL, ":1.2", 6);
	out.flags = NO_REPLY;
	CHECK(post(a) > 0);
	FAILS(post_new(b, RETURN, ":1.1", 6), EREMOTE);
}

TEST(bus_bounds_calls_and_hands_them_over)
{
	three_peers();
	struct mcast_bus_peer state = open_state(b);
	struct mcast_bus_call call = { .callee = id_of(c) };

	for (int serial = 1; serial <= MCAST_BUS_MAX_CALLS; serial++)
		CHECK(post_new(a, CALL, ":1.2", serial) > 0 && take(b) == serial);
	FAILS(post_new(a, CALL, ":1.2", 999), EREMOTE);
	state.max_calls = 1;
	state.serial_floor = 10;
	set_state(state);
	FAILS(post_new(b, CALL, ":1.3", 10), EREMOTE);
	CHECK(post_new(b, CALL, ":1.3", 11) > 0);
	FAILS(post_new(b, CALL, ":1.3", 12), EREMOTE);

	close(c);
	CHECK(!take_call(&call) && call.caller == id_of(b) && call.serial == 11);
	FAILS(take_call(&call), ENOENT);
	CHECK(!take_call(&(struct mcast_bus_call){ id_of(a), id_of(b), 7, 0 }));
	FAILS(post_new(b, RETURN, ":1.1", 7), EREMOTE);
	CHECK(post_new(b, RETURN, ":1.1", 8) > 0);
}

static void nobody_gets_a_signal(void)
{
	FAILS(post_new(a, SIGNAL, NULL, 9), EREMOTE);
	CHECK(take(a) == -EAGAIN && take(b) == -EAGAIN && take(owner) == -EAGAIN);
}

TEST(bus_gives_a_signal_to_all_who_want_it_or_to_none)
{
	long held = 0;

	three_peers();
	set_verdict(a, MCAST_BUS_DELIVER);
	set_verdict(b, MCAST_BUS_DELIVER);
	CHECK(post_new(a, SIGNAL, NULL, 1) > 0 && take(a) == 1 && take(b) == 1 && take(c) == -EAGAIN);

	set_verdict(owner, MCAST_BUS_DELIVER);
	nobody_gets_a_signal();
	set_filter(owner, NULL, 0);
	set_verdict(c, MCAST_BUS_ASK);
	nobody_gets_a_signal();
	set_verdict(c, MCAST_BUS_DELIVER);
	set_state((struct mcast_bus_peer){ .member = id_of(c) });
	nobody_gets_a_signal();
	set_state(open_state(c));

	while (post_new(a, SIGNAL, ":1.3", 2) > 0)
		CHECK(++held < 100);
	nobody_gets_a_signal();
	while (held--)
		CHECK(take(c) == 2 && in.prefix.waiting == held);
	CHECK(post_new(a, SIGNAL, NULL, 3) > 0 && take(a) == 3 && take(b) == 3);
	CHECK(!shutdown(c, SHUT_RD));
	nobody_gets_a_signal();
	CHECK(take(c) == 3 && post_new(c, SIGNAL, ":1.1", 4) > 0);
}

static void add_verdict(int fd, uint32_t verdict)
{
	struct sock_filter code = BPF_STMT(BPF_RET | BPF_K, verdict);
	struct mcast_bus_peer state = open_state(fd);

	state.flags |= MCAST_BUS_ADD_FILTER;
	state.filter = (uintptr_t)&code;
	state.filter_length = 1;
	set_state(state);
}

TEST(bus_runs_a_members_filters_in_turn)
{
	three_peers();
	add_verdict(b, MCAST_BUS_IGNORE);
	add_verdict(b, MCAST_BUS_DELIVER);
	add_verdict(b, MCAST_BUS_ASK);
	for (int count = 0; count < MCAST_BUS_MAX_FILTERS; count++)
		add_verdict(c, MCAST_BUS_IGNORE);
	CHECK(post_new(a, SIGNAL, NULL, 1) > 0 && take(b) == 1);
	add_verdict(c, MCAST_BUS_DELIVER);
	nobody_gets_a_signal();
	set_verdict(c, MCAST_BUS_IGNORE);
	CHECK(post_new(a, SIGNAL, NULL, 2) > 0 && take(b) == 2 && take(c) == -EAGAIN);
}

TEST(bus_keeps_step_with_the_streams)
{
	three_peers();
	struct mcast_bus_peer sender = open_state(a), recipient = open_state(b);

	CHECK(post_new(a, SIGNAL, ":1.2", 1) > 0);
	out.prefix.stream = 1;
	FAILS(post(a), EREMOTE);
	sender.handled = 1;
	recipient.written = 40;
	set_state(sender);
	set_state(recipient);
	CHECK(post(a) > 0);
	CHECK(take(b) == 1 && in.prefix.stream == 0 && take(b) == 1 && in.prefix.stream == 40);
	CHECK(!try_commit(NULL, 0, NULL, 0, 0));
	FAILS(post(a), EREMOTE);
}

/* The name is b's under even marks, and a's under odd ones. Half a commit would show the wrong one. */
TEST(bus_commits_are_atomic_under_traffic)
{
	three_peers();
	struct sock_filter ignore = BPF_STMT(BPF_RET | BPF_K, MCAST_BUS_IGNORE);
	struct mcast_bus_peer states[] = { open_state(b), open_state(a) };
	struct mcast_bus_name name = { .name = "a.name" };
	pid_t children[3];
	long taken = 0;

	for (int number = 0; number < 3; number++)
		IN_CHILD(children[number]) {
			pin_to_cpu(number + 1);
			for (;;)
				CHECK(post_new(c, SIGNAL, number ? "a.name" : NULL, 1) > 0 || errno == EREMOTE);
		}
	states[0].flags |= MCAST_BUS_SET_FILTER;
	states[0].filter = (uintptr_t)&ignore;
	states[0].filter_length = 1;
	for (long round = 0; round < rounds || taken < rounds; round++) {
		name.member = states[round % 2].member;
		states[0].written = states[1].written = round;
		CHECK(!try_commit(states, 2, &name, 1, -1));
		for (int side = 0; side < 2; side++)
			for (int left = 10; left && take(side ? a : b) > 0; left--, taken++)
				CHECK((int)(in.prefix.stream % 2) == side);
	}
	for (int number = 0; number < 3; number++)
		kill_child(children[number]);
}

TEST(injected_faults_leave_a_bus_whole)
{
	three_peers();
	struct sock_filter deliver = BPF_STMT(BPF_RET | BPF_K, MCAST_BUS_DELIVER);
	struct mcast_bus_peer state = open_state(b);
	struct mcast_bus_name name = { id_of(b), "a.name" };
	int failures = 0;
	bool struck = true;

	state.flags |= MCAST_BUS_SET_FILTER;
	state.filter = (uintptr_t)&deliver;
	state.filter_length = 1;
	prepare_faults();
	for (int nth = 1; struck; nth++) {
		arm(nth);
		close(socket(AF_MCAST, SOCK_SEQPACKET, MCAST_PROTO_BUS));
		bool committed = !try_commit(&state, 1, &name, 1, -1);

		compose(CALL, ":1.1", nth);
		add_body('x', 30000);
		bool sent = post(b) > 0;

		struck = disarm();
		failures += !committed + !sent;
		CHECK(take(a) == (sent ? nth : -EAGAIN) && (post_new(a, RETURN, ":1.2", nth) > 0) == sent);
		CHECK(take(b) == (sent ? nth : -EAGAIN));
		CHECK((post_new(a, SIGNAL, "a.name", 1) > 0) == committed && post_new(a, SIGNAL, NULL, 1) > 0);
		CHECK(take(b) == (committed ? 1 : -EAGAIN) && take(b) == (committed ? 1 : -EAGAIN));
		set_filter(b, NULL, 0);
		give_name("a.name", -1);
	}
	printf("%d commits and sends failed\n", failures);
	CHECK(failures >= 10);
}
