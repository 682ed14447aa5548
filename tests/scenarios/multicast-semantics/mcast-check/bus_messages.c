// SPDX-License-Identifier: MIT
/* Which messages a bus takes, and what it makes of them. */
#include <stddef.h>

#include "bus.h"

static int from, to;

static void two_peers(void)
{
	create_bus();
	from = join_bus(":1.1", 0);
	to = join_bus(":1.22", 0);
}

TEST(bus_adds_the_sender_and_changes_nothing_else)
{
	two_peers();
	for (uint32_t length = 0; length < 65000; length = length * 3 + 1) {
		compose(SIGNAL, ":1.22", 7);
		add_body('x', length);
		CHECK(post(from) == (ssize_t)size_of(&out) && take(to) == 7);

		size_t fields = (out.fields_size + 7) & ~7u;

		CHECK(in.fields_size == fields + 13 && in.body_size == out.body_size);
		CHECK(!memcmp(in.rest, out.rest, fields));
		CHECK(!memcmp(in.rest + fields, "\7\1s\0\4\0\0\0:1.1\0\0\0", 16));
		CHECK(!memcmp(in.rest + fields + 16, out.rest + fields, out.body_size));
	}
	CHECK(take(from) == -EAGAIN && take(owner) == -EAGAIN);
}

#define LEFT_TO_THE_DAEMON(type, change)   \
	do {                               \
		compose(type, ":1.22", 1); \
		change;                    \
		FAILS(post(from), EREMOTE); \
	} while (0)

TEST(bus_leaves_odd_messages_to_the_daemon)
{
	char long_name[MCAST_BUS_MAX_HEADER] = "";

	two_peers();
	memset(long_name, 'a', sizeof(long_name) - 1);
	LEFT_TO_THE_DAEMON(SIGNAL, add_text(SENDER, 's', ":1.22"));
	LEFT_TO_THE_DAEMON(SIGNAL, add_number(UNIX_FDS, 1));
	LEFT_TO_THE_DAEMON(SIGNAL, add_text(200, 's', "unknown"));
	LEFT_TO_THE_DAEMON(SIGNAL, add_text(DESTINATION, 's', ":1.22"));
	LEFT_TO_THE_DAEMON(SIGNAL, add_number(ERROR_NAME, 1));
	LEFT_TO_THE_DAEMON(SIGNAL, add_number(REPLY_SERIAL, 1));
	LEFT_TO_THE_DAEMON(SIGNAL, add_text(ERROR_NAME, 's', long_name));
	LEFT_TO_THE_DAEMON(SIGNAL, add_body('x', MCAST_MAX_MESSAGE - 130));
	LEFT_TO_THE_DAEMON(SIGNAL, out.order = 'B');
	LEFT_TO_THE_DAEMON(SIGNAL, out.type = 5);
	LEFT_TO_THE_DAEMON(SIGNAL, out.serial = 0);
	LEFT_TO_THE_DAEMON(SIGNAL, out.fields_size--);
	LEFT_TO_THE_DAEMON(SIGNAL, (out.fields_size = 0, add_text(DESTINATION, 's', ":1.22")));
	LEFT_TO_THE_DAEMON(RETURN, (out.type = CALL, out.fields_size = 0, add_text(DESTINATION, 's', ":1.22"),
				    add_text(MEMBER, 's', "M"), add_text(PATH, 'o', "/org/freedesktop/DBus/Local")));
	FAILS(post_new(from, CALL, NULL, 1), EREMOTE);
	FAILS(post_new(from, SIGNAL, ":1.2", 1), EREMOTE);
	compose(SIGNAL, ":1.22", 1);
	FAILS(send(from, &out, size_of(&out) + 1, 0), EREMOTE);
	FAILS(send(from, &out, sizeof(out.prefix) - 1, 0), EINVAL);
	CHECK(!try_commit(NULL, 0, NULL, 0, size_of(&out) - sizeof(out.prefix) - 1));
	FAILS(post(from), EREMOTE);
	CHECK(take(to) == -EAGAIN);
	CHECK(!try_commit(NULL, 0, NULL, 0, size_of(&out) - sizeof(out.prefix)));
	CHECK(post(from) > 0 && take(to) == 1);
}

/* KASAN watches the parser. Whatever gets through must end with the true sender. */
TEST(bus_survives_damaged_messages)
{
	long taken = 0, tries = rounds * 20;

	two_peers();
	set_verdict(to, MCAST_BUS_DELIVER);
	srandom(1);
	for (long round = 0; round < tries; round++) {
		compose(SIGNAL, round % 2 ? ":1.22" : NULL, 1);
		add_body('x', random() % 20);
		size_t size = size_of(&out), start = offsetof(struct packet, order);

		for (int hits = 1 + random() % 3; hits; hits--)
			((uint8_t *)&out)[start + random() % (size - start)] = random() % 2 ? random() : random() % 16;
		if (send(from, &out, size, 0) < 0) {
			CHECK(errno == EREMOTE && take(to) == -EAGAIN);
			continue;
		}
		CHECK(take(to) > 0 && !strcmp((char *)in.rest + in.fields_size - 5, ":1.1"));
		taken++;
	}
	CHECK(taken > tries / 20 && taken < tries);
}

#define INDEX(field) offsetof(struct mcast_bus_index, field)

TEST(bus_filters_find_the_signals_parts)
{
	two_peers();
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, INDEX(sender_low)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, id_of(from), 0, 11),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, INDEX(member.offset)),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 'M', 0, 7),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, INDEX(arg0.size)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 30001, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, INDEX(arg0.offset)),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, 29999),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 'y', 0, 1),
		BPF_STMT(BPF_RET | BPF_K, MCAST_BUS_DELIVER),
		BPF_STMT(BPF_RET | BPF_K, MCAST_BUS_IGNORE),
	};

	set_filter(to, code, sizeof(code) / sizeof(*code));
	for (int kind = 0; kind < 8; kind++) {
		compose(SIGNAL, NULL, 1);
		add_body(kind & 1 ? 'x' : 'y', kind & 2 ? 29999 : 30000);
		CHECK(post(kind & 4 ? to : from) > 0);
		CHECK(take(to) == (kind ? -EAGAIN : 1));
	}
}
