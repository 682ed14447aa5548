// SPDX-License-Identifier: MIT
#include <dbus/dbus.h>
#include <err.h>
#include <poll.h>

#include "library.h"

const void *const library_function = dbus_connection_open_private;

static DBusConnection *connection;
static DBusError error = DBUS_ERROR_INIT;
static const char *destination;
static DBusWatch *listening;

static void need(bool success, const char *what)
{
	if (!success || dbus_error_is_set(&error))
		errx(1, "%s: %s", what, error.message ?: "failed");
}

void library_connect(const char *address, bool to_bus)
{
	connection = dbus_connection_open_private(address, &error);
	need(connection, address);
	if (to_bus) {
		need(dbus_bus_register(connection, &error), "Hello");
		destination = SERVICE;
	}
}

static dbus_bool_t watch_listener(DBusWatch *watch, void *)
{
	listening = watch;
	return TRUE;
}

static void keep_peer(DBusServer *, DBusConnection *peer, void *)
{
	connection = dbus_connection_ref(peer);
}

static void accept_peer(const char *address, void (*ready)(void))
{
	DBusServer *server = dbus_server_listen(address, &error);

	need(server, address);
	dbus_server_set_new_connection_function(server, keep_peer, NULL, NULL);
	need(dbus_server_set_watch_functions(server, watch_listener, NULL, NULL, NULL, NULL), "listen");
	ready();
	while (!connection) {
		poll(&(struct pollfd){ .fd = dbus_watch_get_unix_fd(listening), .events = POLLIN }, 1, -1);
		dbus_watch_handle(listening, DBUS_WATCH_READABLE);
	}
}

static void append_payload(DBusMessage *message, const unsigned char *payload, int size)
{
	need(dbus_message_append_args(message, DBUS_TYPE_ARRAY, DBUS_TYPE_BYTE, &payload, size,
				      DBUS_TYPE_INVALID), "append");
}

static int read_payload(DBusMessage *message, const unsigned char **payload)
{
	int size;

	need(dbus_message_get_args(message, &error, DBUS_TYPE_ARRAY, DBUS_TYPE_BYTE, payload, &size,
				   DBUS_TYPE_INVALID), METHOD);
	return size;
}

static void dispatch_for_ever(void)
{
	while (dbus_connection_read_write_dispatch(connection, -1))
		;
}

static DBusHandlerResult echo(DBusConnection *, DBusMessage *call, void *)
{
	const unsigned char *payload;
	DBusMessage *reply;
	int size;

	if (!dbus_message_is_method_call(call, INTERFACE, METHOD))
		return DBUS_HANDLER_RESULT_NOT_YET_HANDLED;
	size = read_payload(call, &payload);
	reply = dbus_message_new_method_return(call);
	append_payload(reply, payload, size);
	need(dbus_connection_send(connection, reply, NULL), "reply");
	dbus_message_unref(reply);
	return DBUS_HANDLER_RESULT_HANDLED;
}

void library_serve(const char *address, bool on_bus, void (*ready)(void))
{
	static const DBusObjectPathVTable object = { .message_function = echo };

	if (on_bus) {
		library_connect(address, true);
		need(dbus_bus_request_name(connection, SERVICE, DBUS_NAME_FLAG_DO_NOT_QUEUE, &error) ==
		     DBUS_REQUEST_NAME_REPLY_PRIMARY_OWNER, "own " SERVICE);
		ready();
	} else {
		accept_peer(address, ready);
	}
	need(dbus_connection_register_object_path(connection, OBJECT, &object, NULL), OBJECT);
	dispatch_for_ever();
}

void library_call(const unsigned char *payload, size_t size, payload_handler *on_reply)
{
	DBusMessage *call = dbus_message_new_method_call(destination, OBJECT, INTERFACE, METHOD), *reply;

	append_payload(call, payload, size);
	reply = dbus_connection_send_with_reply_and_block(connection, call, CALL_TIMEOUT_SECONDS * 1000,
							  &error);
	need(reply, METHOD);
	size = read_payload(reply, &payload);
	on_reply(payload, size);
	dbus_message_unref(reply);
	dbus_message_unref(call);
}

void library_add_match(const char *rule)
{
	dbus_bus_add_match(connection, rule, &error);
	need(true, rule);
}

void library_emit(const unsigned char *payload, size_t size)
{
	DBusMessage *signal = dbus_message_new_signal(OBJECT, INTERFACE, SIGNAL);
	const char *topic = TOPIC;

	need(dbus_message_append_args(signal, DBUS_TYPE_STRING, &topic, DBUS_TYPE_INVALID), "append");
	append_payload(signal, payload, size);
	need(dbus_connection_send(connection, signal, NULL), SIGNAL);
	dbus_connection_flush(connection);
	dbus_message_unref(signal);
}

static DBusHandlerResult hand_over(DBusConnection *, DBusMessage *signal, void *on_signal)
{
	const unsigned char *payload;
	const char *topic;
	int size;

	if (!dbus_message_is_signal(signal, INTERFACE, SIGNAL))
		return DBUS_HANDLER_RESULT_NOT_YET_HANDLED;
	need(dbus_message_get_args(signal, &error, DBUS_TYPE_STRING, &topic, DBUS_TYPE_ARRAY, DBUS_TYPE_BYTE,
				   &payload, &size, DBUS_TYPE_INVALID), SIGNAL);
	((payload_handler *)on_signal)(payload, size);
	return DBUS_HANDLER_RESULT_HANDLED;
}

void library_listen(payload_handler *on_signal, void (*ready)(void))
{
	need(dbus_connection_add_filter(connection, hand_over, on_signal, NULL), "filter");
	library_add_match(TOPIC_RULE(TOPIC));
	ready();
	dispatch_for_ever();
}
