// SPDX-License-Identifier: MIT
/*
 * bus-races ADDRESS ROUNDS: processes send at once, by both paths, and take one name from each other.
 * Each checks what must hold in any order of events, and all must have seen the same order.
 */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "clients.h"

#define RIVALS 4
#define NAME "test.Contested"

static struct {
	pthread_barrier_t ready;
	uint32_t orders[RIVALS];
} *shared;

static char holder[32];
static bool holding;
static uint32_t order, expected[RIVALS];
static int finished;

static void check(DBusMessage *message)
{
	uint32_t rival, number;

	if (dbus_message_has_member(message, "NameOwnerChanged")) {
		CHECK(!strcmp(text_at(message, 1), holder));
		snprintf(holder, sizeof(holder), "%s", text_at(message, 2));
		order = hash_bytes(order, holder, strlen(holder));
	} else if (dbus_message_has_member(message, "NameAcquired") || dbus_message_has_member(message, "NameLost")) {
		holding = dbus_message_has_member(message, "NameAcquired") && !strcmp(text_at(message, 0), NAME);
	} else if (dbus_message_has_member(message, "ForTheHolder")) {
		CHECK(holding);
	} else if (dbus_message_has_member(message, "FromTheHolder")) {
		CHECK(dbus_message_has_sender(message, holder));
	} else if (dbus_message_has_member(message, "Numbered")) {
		CHECK(dbus_message_get_args(message, NULL, DBUS_TYPE_UINT32, &rival, DBUS_TYPE_UINT32, &number,
					    DBUS_TYPE_INVALID));
		CHECK(number == expected[rival]++);
		order = hash_bytes(order, &rival, sizeof(rival));
	} else {
		finished += dbus_message_has_member(message, "Finished");
	}
	dbus_message_unref(message);
}

static void send_round(DBusConnection *bus, uint32_t rival, uint32_t round)
{
	DBusMessage *message = dbus_message_new_signal("/", "test.All", "Numbered");
	long choice = random() % 24;

	dbus_message_append_args(message, DBUS_TYPE_UINT32, &rival, DBUS_TYPE_UINT32, &round, DBUS_TYPE_INVALID);
	if (choice == 0)
		append_bytes(message, TOO_LARGE_FOR_THE_KERNEL);
	if (choice == 1)
		append_descriptor(message);
	post(bus, message);
	if (choice == 2 || choice == 3)
		post(bus, request_name(NAME, DBUS_NAME_FLAG_ALLOW_REPLACEMENT | DBUS_NAME_FLAG_REPLACE_EXISTING));
	post(bus, dbus_message_new_signal("/", "test.Holder", "FromTheHolder"));
	message = dbus_message_new_method_call(NAME, "/", "test.Holder", "ForTheHolder");
	dbus_message_set_no_reply(message, true);
	dbus_message_set_auto_start(message, false);
	post(bus, message);
}

static void compete(const char *address, uint32_t rival, uint32_t rounds)
{
	DBusConnection *bus = connect_to(address);

	srandom(rival + 1);
	dbus_bus_add_match(bus, "interface='test.All'", NULL);
	dbus_bus_add_match(bus, "sender='" NAME "',member='FromTheHolder'", NULL);
	dbus_bus_add_match(bus, "sender='" DBUS_SERVICE_DBUS "',member='NameOwnerChanged',arg0='" NAME "'", NULL);
	synchronise(bus);
	pthread_barrier_wait(&shared->ready);
	for (uint32_t round = 0; round < rounds; round++) {
		send_round(bus, rival, round);
		/* Waiting for its own signal lets the daemon catch up, and so both paths stay in use. */
		while (expected[rival] <= round)
			check(next_message(bus));
	}
	post(bus, dbus_message_new_signal("/", "test.All", "Finished"));
	while (finished < RIVALS)
		check(next_message(bus));
	for (int other = 0; other < RIVALS; other++)
		CHECK(expected[other] == rounds);
	shared->orders[rival] = order;
}

int main(int count, char **arguments)
{
	pthread_barrierattr_t across_processes;
	int status;

	if (count != 3)
		errx(2, "usage: bus-races ADDRESS ROUNDS");
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_init(&across_processes);
	pthread_barrierattr_setpshared(&across_processes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->ready, &across_processes, RIVALS);
	for (int rival = 0; rival < RIVALS; rival++) {
		if (!fork()) {
			compete(arguments[1], rival, atoi(arguments[2]));
			return 0;
		}
	}
	for (int rival = 0; rival < RIVALS; rival++)
		CHECK(wait(&status) > 0 && !status);
	for (int rival = 1; rival < RIVALS; rival++)
		CHECK(shared->orders[rival] == shared->orders[0]);
	return 0;
}
