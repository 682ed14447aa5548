// SPDX-License-Identifier: MIT
#include <fcntl.h>

#include "clients.h"

DBusConnection *connect_to(const char *address)
{
	DBusError error = DBUS_ERROR_INIT;
	DBusConnection *connection = dbus_connection_open_private(address, &error);

	if (!connection || !dbus_bus_register(connection, &error))
		errx(1, "%s", error.message);
	return connection;
}

DBusMessage *to_driver(const char *interface, const char *member)
{
	return dbus_message_new_method_call(DBUS_SERVICE_DBUS, DBUS_PATH_DBUS, interface, member);
}

DBusMessage *request_name(const char *name, uint32_t flags)
{
	DBusMessage *call = to_driver(DBUS_INTERFACE_DBUS, "RequestName");

	dbus_message_append_args(call, DBUS_TYPE_STRING, &name, DBUS_TYPE_UINT32, &flags, DBUS_TYPE_INVALID);
	return call;
}

void post(DBusConnection *connection, DBusMessage *message)
{
	CHECK(dbus_connection_send(connection, message, NULL));
	dbus_message_unref(message);
}

void synchronise(DBusConnection *connection)
{
	DBusMessage *call = to_driver(DBUS_INTERFACE_DBUS, "GetId");
	DBusMessage *reply = dbus_connection_send_with_reply_and_block(connection, call, PATIENCE_MS, NULL);

	CHECK(reply);
	dbus_message_unref(reply);
	dbus_message_unref(call);
}

DBusMessage *next_message(DBusConnection *connection)
{
	DBusMessage *message;

	alarm(PATIENCE_MS / 1000);
	while (!(message = dbus_connection_pop_message(connection)))
		CHECK(dbus_connection_read_write(connection, -1));
	alarm(0);
	return message;
}

void append_text(DBusMessage *message, int type, const char *text)
{
	CHECK(dbus_message_append_args(message, type, &text, DBUS_TYPE_INVALID));
}

void append_bytes(DBusMessage *message, int size)
{
	unsigned char *bytes = malloc(size + 1);

	for (int at = 0; at < size; at++)
		bytes[at] = at % 251;
	CHECK(dbus_message_append_args(message, DBUS_TYPE_ARRAY, DBUS_TYPE_BYTE, &bytes, size, DBUS_TYPE_INVALID));
	free(bytes);
}

void append_descriptor(DBusMessage *message)
{
	int fd = open("/dev/null", O_RDONLY);

	CHECK(dbus_message_append_args(message, DBUS_TYPE_UNIX_FD, &fd, DBUS_TYPE_INVALID));
	close(fd);
}

const char *text_at(DBusMessage *message, int number)
{
	DBusMessageIter arguments;
	const char *text;

	dbus_message_iter_init(message, &arguments);
	while (number--)
		dbus_message_iter_next(&arguments);
	dbus_message_iter_get_basic(&arguments, &text);
	return text;
}

uint32_t hash_bytes(uint32_t hash, const void *bytes, size_t size)
{
	for (const unsigned char *byte = bytes; size--; byte++)
		hash = hash * 31 + *byte;
	return hash;
}
