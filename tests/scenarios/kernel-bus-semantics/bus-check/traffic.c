// SPDX-License-Identifier: MIT
/*
 * bus-traffic ADDRESS POLICY_FILE SEED TURNS: prints all that each client receives of seeded traffic.
 *
 * One client acts at a time, and its turn ends when the daemon has caught up. So there is one right order,
 * and two buses must print the same. The others let messages pile up, or read some at odd moments.
 */
#include "random_messages.h"

#define CLIENTS 6
#define RULES 6
#define CALLS 64
#define RESTRICTED_USER 1000
#define MORE_THAN_A_QUEUE 300
#define MORE_THAN_A_FILTER 200

static struct client {
	DBusConnection *connection;
	char name[32];
	bool restricted;
	char *rules[RULES];
	DBusMessage *calls[CALLS];
} clients[CLIENTS];

static const char *address, *policy_file;
static DBusConnection *referee, *monitor;

static void print_message(const char *name, DBusMessage *message)
{
	const char *error = dbus_message_get_error_name(message), *to = dbus_message_get_destination(message);
	bool from_driver = dbus_message_has_sender(message, DBUS_SERVICE_DBUS);
	char *bytes;
	int size;

	/* When a callee dies, the daemon tells its callers in an order that only an eavesdropper could see. */
	if (dbus_message_is_error(message, DBUS_ERROR_NO_REPLY) && strcmp(to, name))
		return;
	CHECK(dbus_message_marshal(message, &bytes, &size));
	/* The daemon's other errors name a process, and GetId's reply differs between buses. */
	if (from_driver && (error ? strcmp(error, DBUS_ERROR_NO_REPLY) :
			    dbus_message_get_reply_serial(message) && dbus_message_has_signature(message, "s")))
		size = 0;
	printf("%s: %s %u from %s to %s: %s %s, reply to %u, %d bytes %08x\n", name,
	       dbus_message_type_to_string(dbus_message_get_type(message)), dbus_message_get_serial(message),
	       dbus_message_get_sender(message), to ?: "all", dbus_message_get_interface(message) ?: "-",
	       dbus_message_get_member(message) ?: error ?: "-", dbus_message_get_reply_serial(message), size,
	       hash_bytes(0, bytes, size));
	dbus_free(bytes);
}

static void receive(struct client *client)
{
	DBusMessage *message;

	synchronise(client->connection);
	while ((message = dbus_connection_pop_message(client->connection))) {
		print_message(client->name, message);
		if (dbus_message_get_type(message) == DBUS_MESSAGE_TYPE_METHOD_CALL) {
			DBusMessage **slot = &PICK(client->calls), *forgotten = *slot;

			*slot = message;
			message = forgotten;
		}
		if (message)
			dbus_message_unref(message);
	}
}

static void join(struct client *client)
{
	int kind = random() % (rough ? 8 : 40), fd;

	if (kind == 0)
		setenv("DBUS_NO_DIRECT", "1", 1);
	CHECK(!seteuid(kind == 1 ? RESTRICTED_USER : 0));
	*client = (struct client){ .connection = connect_to(address), .restricted = kind == 1 };
	CHECK(!seteuid(0) && !unsetenv("DBUS_NO_DIRECT"));
	if (kind == 2)
		CHECK(dbus_connection_get_unix_fd(client->connection, &fd));
	snprintf(client->name, sizeof(client->name), "%s", dbus_bus_get_unique_name(client->connection));
}

static void await_departure(const char *name)
{
	for (bool gone = false; !gone;) {
		DBusMessage *message = next_message(referee);

		gone = dbus_message_is_signal(message, DBUS_INTERFACE_DBUS, "NameOwnerChanged") &&
		       !strcmp(text_at(message, 0), name) && !*text_at(message, 2);
		dbus_message_unref(message);
	}
	/* The errors for its callers come a moment later. */
	synchronise(referee);
	synchronise(referee);
}

static void hang_up(DBusConnection *connection)
{
	dbus_connection_close(connection);
	dbus_connection_unref(connection);
}

static void leave(struct client *client, bool as_monitor)
{
	if (as_monitor) {
		DBusMessage *call = to_driver(DBUS_INTERFACE_MONITORING, "BecomeMonitor");
		const char *no_rules[1], **rules = no_rules;

		dbus_message_append_args(call, DBUS_TYPE_ARRAY, DBUS_TYPE_STRING, &rules, 0, DBUS_TYPE_UINT32,
					 &(uint32_t){ 0 }, DBUS_TYPE_INVALID);
		post(monitor = client->connection, call);
		dbus_connection_flush(monitor);
	} else {
		hang_up(client->connection);
	}
	await_departure(client->name);
	join(client);
}

static void end_monitor(void)
{
	post(referee, dbus_message_new_signal("/", "test.End", "End"));
	synchronise(referee);
	for (bool ended = false; !ended;) {
		DBusMessage *message = next_message(monitor);

		ended = dbus_message_has_member(message, "End");
		print_message("monitor", message);
		dbus_message_unref(message);
	}
	hang_up(monitor);
	monitor = NULL;
}

static const char *random_peer(void)
{
	return ONE_IN(2) ? random_name() : ONE_IN(20) ? ":1.1" : PICK(clients).name;
}

static void tell_driver(struct client *client, const char *member, const char *text)
{
	DBusMessage *call = to_driver(DBUS_INTERFACE_DBUS, member);

	append_text(call, DBUS_TYPE_STRING, text);
	post(client->connection, call);
}

static void change_rule(struct client *client)
{
	char **rule = &PICK(client->rules);

	if (*rule)
		tell_driver(client, "RemoveMatch", *rule);
	free(*rule);
	*rule = random_rule(random_peer());
	tell_driver(client, "AddMatch", *rule);
}

static void add_many_rules(struct client *client)
{
	for (int number = 0; number < MORE_THAN_A_FILTER; number++) {
		char rule[160];

		sprintf(rule, "interface='test.A',arg0='a word that is long enough to fill the filter, %d'", number);
		tell_driver(client, "AddMatch", rule);
	}
	change_rule(client);
}

static void call(struct client *client)
{
	DBusMessage *message = random_message(DBUS_MESSAGE_TYPE_METHOD_CALL);

	dbus_message_set_destination(message, random_peer());
	dbus_message_set_no_reply(message, ONE_IN(4));
	dbus_message_set_auto_start(message, ONE_IN(2));
	if (ONE_IN(30))
		post(client->connection, dbus_message_ref(message));
	post(client->connection, message);
}

static void reply(struct client *client)
{
	for (DBusMessage **call = client->calls; call < client->calls + CALLS; call++) {
		if (!*call || ONE_IN(5))
			continue;
		DBusMessage *message = ONE_IN(4) ? dbus_message_new_error(*call, "test.Error", NULL) :
						   dbus_message_new_method_return(*call);

		add_random_body(message);
		post(client->connection, message);
		/* Or else it is answered twice. */
		if (!ONE_IN(20)) {
			dbus_message_unref(*call);
			*call = NULL;
		}
	}
}

static void emit(struct client *client)
{
	DBusMessage *message = random_message(DBUS_MESSAGE_TYPE_SIGNAL);

	if (ONE_IN(6))
		dbus_message_set_destination(message, random_peer());
	post(client->connection, message);
}

static void flood(struct client *client)
{
	const char *to = PICK(clients).name;

	for (int count = MORE_THAN_A_QUEUE; count; count--) {
		DBusMessage *message = dbus_message_new_signal("/", "test.A", "Flood");

		dbus_message_set_destination(message, to);
		post(client->connection, message);
	}
}

static void change_policy(bool ban)
{
	FILE *file = fopen(policy_file, "w");

	CHECK(file);
	fprintf(file, "<busconfig><policy context='mandatory'>%s</policy></busconfig>",
		ban ? "<deny send_interface='test.A' send_member='Banned'/>" : "");
	fclose(file);
	post(referee, to_driver(DBUS_INTERFACE_DBUS, "ReloadConfig"));
	synchronise(referee);
}

static void act(struct client *client)
{
	long choice = random() % 1000;

	if (choice < 450)
		emit(client);
	else if (choice < 700)
		call(client);
	else if (choice < 850)
		reply(client);
	else if (choice < 920)
		change_rule(client);
	else if (choice < 950) {
		const char *name = random_name();

		post(client->connection, request_name(name, random() % 8));
	} else if (choice < 960)
		tell_driver(client, "ReleaseName", random_name());
	else if (choice < 962)
		flood(client);
	else if (choice < 963 && rough)
		add_many_rules(client);
	else
		dbus_connection_read_write(PICK(clients).connection, 0);
}

static void take_turn(struct client *client)
{
	receive(client);
	for (int count = random() % 12; count; count--) {
		act(client);
		/* Or all that follows one message for the daemon would go there too. */
		if (ONE_IN(2))
			synchronise(client->connection);
	}
	synchronise(client->connection);

	if (monitor && ONE_IN(3))
		end_monitor();
	if (rough && ONE_IN(5))
		change_policy(ONE_IN(8));
	if (ONE_IN(25))
		leave(client, rough && !monitor && !client->restricted && ONE_IN(3));
}

int main(int count, char **arguments)
{
	if (count != 5)
		errx(2, "usage: bus-traffic ADDRESS POLICY_FILE SEED TURNS");
	address = arguments[1];
	policy_file = arguments[2];
	srandom(atoi(arguments[3]));
	rough = atoi(arguments[3]) % 2 == 0;
	referee = connect_to(address);
	dbus_bus_add_match(referee, "sender='" DBUS_SERVICE_DBUS "',member='NameOwnerChanged'", NULL);
	change_policy(false);
	for (int number = 0; number < CLIENTS; number++)
		join(&clients[number]);
	for (int turns = atoi(arguments[4]); turns > 0; turns--)
		take_turn(&PICK(clients));
	for (int number = 0; number < CLIENTS; number++)
		receive(&clients[number]);
	return 0;
}
