// SPDX-License-Identifier: MIT
/* Adds match rules on the system bus, then stays in the background under the given name. */
#include <dbus/dbus.h>
#include <err.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	DBusError error = DBUS_ERROR_INIT;
	DBusConnection *connection;
	int added[2];
	char byte;

	if (argc < 3)
		errx(2, "usage: hold-rules NAME RULE...");
	if (pipe(added))
		err(1, "pipe");
	/* The bus knows a connection by the process that opened it, so that must be the one that stays. */
	if (fork()) {
		close(added[1]);
		return read(added[0], &byte, 1) != 1;
	}
	prctl(PR_SET_NAME, argv[1]);
	connection = dbus_bus_get(DBUS_BUS_SYSTEM, &error);
	for (char **rule = argv + 2; *rule && !dbus_error_is_set(&error); rule++)
		dbus_bus_add_match(connection, *rule, &error);
	if (dbus_error_is_set(&error))
		errx(1, "%s", error.message);
	close(STDOUT_FILENO);
	if (write(added[1], "", 1) != 1)
		err(1, "write");
	while (dbus_connection_read_write_dispatch(connection, -1))
		;
	return 0;
}
