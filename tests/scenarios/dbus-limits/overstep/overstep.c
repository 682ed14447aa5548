// SPDX-License-Identifier: MIT
/* Asks the bus for one more of something until it refuses. Prints how many it got, and how it was refused. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "client.h"

#define DISCONNECTED "disconnected"
#define KEPT_WAITING "kept waiting"
#define QUEUED_MESSAGE_BYTES 65536
/* Well under the bus's auth_timeout, and well over it. */
#define ANSWER_MILLISECONDS 100
#define TIMEOUT_MILLISECONDS 10000
/* How long it stays at the limit, for the bystander to see. */
#define HOLD_MICROSECONDS 100000

static const char *address;
static DBusConnection *connection, *deaf_peer;
static DBusError error = DBUS_ERROR_INIT;

/* Each step asks for the `number`th of something, and returns the refusal or NULL. */
typedef const char *step(int number);

static const char *refusal_in_error(void)
{
	if (!dbus_error_is_set(&error))
		return NULL;
	/* libdbus's own names for a connection that closed under a call. */
	if (dbus_error_has_name(&error, DBUS_ERROR_DISCONNECTED) ||
	    dbus_error_has_name(&error, DBUS_ERROR_NO_REPLY))
		return DISCONNECTED;
	return error.name;
}

/* A call to a connection of our own, which never reads. */
static DBusMessage *new_call(void)
{
	connection = connection ?: join(address);
	deaf_peer = deaf_peer ?: join(address);
	return dbus_message_new_method_call(dbus_bus_get_unique_name(deaf_peer), "/", "org.pinlab.Test",
					    "Wait");
}

static const char *send_and_look_for_error(DBusMessage *message)
{
	dbus_connection_send(connection, message, NULL);
	dbus_message_unref(message);
	if (!round_trip(connection))
		return DISCONNECTED;
	while (!dbus_error_is_set(&error) && (message = dbus_connection_pop_message(connection))) {
		dbus_set_error_from_message(&error, message);
		dbus_message_unref(message);
	}
	return refusal_in_error();
}

static const char *pending_reply(int)
{
	return send_and_look_for_error(new_call());
}

static const char *queued_message(int)
{
	static const char zeros[QUEUED_MESSAGE_BYTES], *payload = zeros;
	DBusMessage *call = new_call();

	dbus_message_append_args(call, DBUS_TYPE_ARRAY, DBUS_TYPE_BYTE, &payload, QUEUED_MESSAGE_BYTES,
				 DBUS_TYPE_INVALID);
	return send_and_look_for_error(call);
}

/* Sent to nobody, so that no queue fills. */
static const char *message_with_descriptors(int number)
{
	DBusMessage *signal = dbus_message_new_signal("/", "org.pinlab.Test", "Files");
	int fd = STDOUT_FILENO;

	connection = connection ?: join(address);
	while (number--)
		dbus_message_append_args(signal, DBUS_TYPE_UNIX_FD, &fd, DBUS_TYPE_INVALID);
	return send_and_look_for_error(signal);
}

static const char *match_rule(int number)
{
	char rule[64];

	connection = connection ?: join(address);
	snprintf(rule, sizeof(rule), "type='signal',member='Signal%d'", number);
	dbus_bus_add_match(connection, rule, &error);
	return refusal_in_error();
}

static const char *whole_connection(int)
{
	try_to_join(address, &error);
	return refusal_in_error();
}

/* Returns 1 for an answer, 0 at the end of the stream, and -1 if it stayed silent. */
static int await(int fd, int milliseconds)
{
	char answer[256];

	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, milliseconds) < 1)
		return -1;
	return read(fd, answer, sizeof(answer)) > 0;
}

/* It only asks for the ways to authenticate. An answer shows that the bus has taken the connection. */
static const char *unauthenticated_connection(int number)
{
	static const char question[] = "\0AUTH\r\n";
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0), answer;
	static int first;

	if (sscanf(address, "unix:path=%107s", name.sun_path) != 1)
		errx(2, "%s is no unix:path=PATH", address);
	if (connect(fd, (struct sockaddr *)&name, sizeof(name)))
		err(1, "%s", address);
	if (number == 1)
		first = fd;
	send(fd, question, sizeof(question) - 1, MSG_NOSIGNAL);
	answer = await(fd, ANSWER_MILLISECONDS);
	if (answer >= 0)
		return answer ? NULL : DISCONNECTED;
	if (await(first, TIMEOUT_MILLISECONDS) != 0 || await(fd, TIMEOUT_MILLISECONDS) != 1)
		errx(1, "the bus did not drop the oldest connection to serve the one that waits");
	return KEPT_WAITING;
}

static step *step_for(const char *limit)
{
	static const struct {
		const char *limit;
		step *step;
	} steps[] = {
		{ "pending-replies", pending_reply }, { "unauthenticated", unauthenticated_connection },
		{ "connections", whole_connection },  { "descriptors", message_with_descriptors },
		{ "match-rules", match_rule },	      { "queued-bytes", queued_message },
	};

	for (size_t index = 0; index < sizeof(steps) / sizeof(*steps); index++)
		if (!strcmp(limit, steps[index].limit))
			return steps[index].step;
	errx(2, "unknown limit '%s'", limit);
}

int main(int argc, char **argv)
{
	long long began = monotonic_ns();
	const char *refusal = NULL;
	int accepted = 0;

	if (argc != 4)
		errx(2, "usage: overstep ADDRESS LIMIT ATTEMPTS");
	address = argv[1];
	while (accepted < atoi(argv[3]) && !(refusal = step_for(argv[2])(accepted + 1)))
		accepted++;
	usleep(HOLD_MICROSECONDS);
	printf("{\"accepted\": %d, \"refusal\": \"%s\", \"began_ns\": %lld, \"ended_ns\": %lld}\n", accepted,
	       refusal ?: "none", began, monotonic_ns());
	return 0;
}
