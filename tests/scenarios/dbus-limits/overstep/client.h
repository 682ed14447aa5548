/* SPDX-License-Identifier: MIT */
#ifndef CLIENT_H
#define CLIENT_H

#include <dbus/dbus.h>
#include <err.h>
#include <time.h>

static inline long long monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Returns NULL if the bus refuses. */
static inline DBusConnection *try_to_join(const char *address, DBusError *error)
{
	DBusConnection *connection = dbus_connection_open_private(address, error);

	return connection && dbus_bus_register(connection, error) ? connection : NULL;
}

static inline DBusConnection *join(const char *address)
{
	DBusError error = DBUS_ERROR_INIT;
	DBusConnection *connection = try_to_join(address, &error);

	if (!connection)
		errx(1, "%s: %s", address, error.message);
	return connection;
}

/* Once the bus has answered, it has also dealt with all that was sent before. */
static inline dbus_bool_t round_trip(DBusConnection *connection)
{
	char *id = dbus_bus_get_id(connection, NULL);
	dbus_bool_t answered = id != NULL;

	dbus_free(id);
	return answered;
}

#endif
