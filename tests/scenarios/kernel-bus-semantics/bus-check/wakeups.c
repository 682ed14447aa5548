// SPDX-License-Identifier: MIT
/* bus-wakeups ADDRESS DAEMON_PID COUNT: how often the daemon runs during so many calls, and so many signals. */
#include "clients.h"

static DBusConnection *client, *service, *bystander;

static long switches_at_rest(const char *pid)
{
	long switches, sum = 0;
	char line[256];
	bool asleep = false;

	usleep(200000);
	snprintf(line, sizeof(line), "/proc/%s/status", pid);
	FILE *status = fopen(line, "r");

	CHECK(status);
	while (fgets(line, sizeof(line), status)) {
		asleep |= !strncmp(line, "State:\tS", 8);
		if (strstr(line, "ctxt_switches") && sscanf(line, "%*s %ld", &switches) == 1)
			sum += switches;
	}
	fclose(status);
	return asleep ? sum : switches_at_rest(pid);
}

static void expect(DBusConnection *connection, int type, void (*then)(DBusMessage *))
{
	DBusMessage *message = next_message(connection);

	CHECK(dbus_message_get_type(message) == type);
	if (then)
		then(message);
	dbus_message_unref(message);
}

static void answer(DBusMessage *call)
{
	CHECK(dbus_message_has_sender(call, dbus_bus_get_unique_name(client)));
	post(service, dbus_message_new_method_return(call));
}

static void settle(DBusConnection *connection)
{
	DBusMessage *message;

	synchronise(connection);
	while ((message = dbus_connection_pop_message(connection)))
		dbus_message_unref(message);
}

int main(int count, char **arguments)
{
	if (count != 4)
		errx(2, "usage: bus-wakeups ADDRESS DAEMON_PID COUNT");
	client = connect_to(arguments[1]);
	service = connect_to(arguments[1]);
	bystander = connect_to(arguments[1]);
	post(service, request_name("test.Service", 0));
	dbus_bus_add_match(client, "sender='test.Service',member='Wanted'", NULL);
	dbus_bus_add_match(bystander, "sender='test.Service',member='Unsent'", NULL);
	settle(client);
	settle(service);
	settle(bystander);

	long before = switches_at_rest(arguments[2]);

	for (int left = atoi(arguments[3]); left; left--) {
		post(client, dbus_message_new_method_call("test.Service", "/", "test.A", "Call"));
		expect(service, DBUS_MESSAGE_TYPE_METHOD_CALL, answer);
		expect(client, DBUS_MESSAGE_TYPE_METHOD_RETURN, NULL);
	}
	long between = switches_at_rest(arguments[2]);

	for (int left = atoi(arguments[3]); left; left--) {
		post(service, dbus_message_new_signal("/", "test.A", "Wanted"));
		expect(client, DBUS_MESSAGE_TYPE_SIGNAL, NULL);
	}
	printf("%ld %ld\n", between - before, switches_at_rest(arguments[2]) - between);
	synchronise(bystander);
	CHECK(!dbus_connection_pop_message(bystander));
	return 0;
}
