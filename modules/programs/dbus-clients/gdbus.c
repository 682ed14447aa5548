// SPDX-License-Identifier: MIT
#include <err.h>
#include <gio/gio.h>

#include "library.h"

const void *const library_function = g_dbus_connection_call_sync;

static GDBusConnection *connection;
static GError *error;
static const char *destination;

static void check(const char *what)
{
	if (error)
		errx(1, "%s: %s", what, error->message);
}

void library_connect(const char *address, bool to_bus)
{
	GDBusConnectionFlags flags = G_DBUS_CONNECTION_FLAGS_AUTHENTICATION_CLIENT;

	if (to_bus) {
		flags |= G_DBUS_CONNECTION_FLAGS_MESSAGE_BUS_CONNECTION;
		destination = SERVICE;
	}
	connection = g_dbus_connection_new_for_address_sync(address, flags, NULL, NULL, &error);
	check(address);
}

static GVariant *call_bus(const char *method, GVariant *arguments)
{
	GVariant *reply = g_dbus_connection_call_sync(
		connection, "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus", method,
		arguments, NULL, G_DBUS_CALL_FLAGS_NONE, -1, NULL, &error);

	check(method);
	return reply;
}

static GVariant *as_array(const unsigned char *payload, size_t size)
{
	return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, payload, size, 1);
}

static void hand_over(GVariant *arguments, int index, payload_handler *handler)
{
	g_autoptr(GVariant) array = g_variant_get_child_value(arguments, index);
	gsize size;
	const void *payload = g_variant_get_fixed_array(array, &size, 1);

	handler(payload, size);
}

static void dispatch_for_ever(void)
{
	g_main_loop_run(g_main_loop_new(NULL, FALSE));
}

static void echo(GDBusConnection *, const char *, const char *, const char *, const char *,
		 GVariant *arguments, GDBusMethodInvocation *call, void *)
{
	g_dbus_method_invocation_return_value(call, arguments);
}

static gboolean export_object(GDBusServer *, GDBusConnection *peer, void *)
{
	static const GDBusInterfaceVTable object = { .method_call = echo };
	GDBusNodeInfo *node = g_dbus_node_info_new_for_xml(
		"<node><interface name='" INTERFACE "'><method name='" METHOD "'>"
		"<arg type='ay' direction='in'/><arg type='ay' direction='out'/>"
		"</method></interface></node>", NULL);

	g_dbus_connection_register_object(g_object_ref(peer), OBJECT, node->interfaces[0], &object, NULL,
					  NULL, &error);
	check(OBJECT);
	return TRUE;
}

void library_serve(const char *address, bool on_bus, void (*ready)(void))
{
	if (on_bus) {
		guint32 answer;

		library_connect(address, true);
		export_object(NULL, connection, NULL);
		g_variant_get(call_bus("RequestName", g_variant_new("(su)", SERVICE, 0)), "(u)", &answer);
		if (answer != 1)
			errx(1, "another process owns " SERVICE);
	} else {
		GDBusServer *server = g_dbus_server_new_sync(address, G_DBUS_SERVER_FLAGS_NONE,
							     g_dbus_generate_guid(), NULL, NULL, &error);

		check(address);
		g_signal_connect(server, "new-connection", G_CALLBACK(export_object), NULL);
		g_dbus_server_start(server);
	}
	ready();
	dispatch_for_ever();
}

void library_call(const unsigned char *payload, size_t size, payload_handler *on_reply)
{
	g_autoptr(GVariant) reply = g_dbus_connection_call_sync(
		connection, destination, OBJECT, INTERFACE, METHOD,
		g_variant_new("(@ay)", as_array(payload, size)), G_VARIANT_TYPE("(ay)"),
		G_DBUS_CALL_FLAGS_NONE, CALL_TIMEOUT_SECONDS * 1000, NULL, &error);

	check(METHOD);
	hand_over(reply, 0, on_reply);
}

void library_add_match(const char *rule)
{
	g_variant_unref(call_bus("AddMatch", g_variant_new("(s)", rule)));
}

void library_emit(const unsigned char *payload, size_t size)
{
	g_dbus_connection_emit_signal(connection, NULL, OBJECT, INTERFACE, SIGNAL,
				      g_variant_new("(s@ay)", TOPIC, as_array(payload, size)), &error);
	check(SIGNAL);
	g_dbus_connection_flush_sync(connection, NULL, &error);
	check(SIGNAL);
}

static void on_tick(GDBusConnection *, const char *, const char *, const char *, const char *,
		    GVariant *arguments, void *on_signal)
{
	hand_over(arguments, 1, on_signal);
}

void library_listen(payload_handler *on_signal, void (*ready)(void))
{
	/* GDBus would add the rule without waiting for the answer. */
	g_dbus_connection_signal_subscribe(connection, NULL, INTERFACE, SIGNAL, NULL, TOPIC,
					   G_DBUS_SIGNAL_FLAGS_NO_MATCH_RULE, on_tick, on_signal, NULL);
	library_add_match(TOPIC_RULE(TOPIC));
	ready();
	dispatch_for_ever();
}
