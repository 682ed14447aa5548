// SPDX-License-Identifier: MIT
/*
 * bus-dropped ADDRESS COUNT: sends more descriptors than the daemon may have in flight, so that it drops
 * messages, and prints how many arrive. A direct message that follows must not wait for the others.
 */
#include "clients.h"

int main(int count, char **arguments)
{
	if (count != 3)
		errx(2, "usage: bus-dropped ADDRESS COUNT");
	DBusConnection *sender = connect_to(arguments[1]), *recipient = connect_to(arguments[1]);
	DBusMessage *message;
	int arrived = 0;

	for (int left = atoi(arguments[2]); left >= 0; left--) {
		message = dbus_message_new_signal("/", "test.A", left ? "Descriptor" : "Last");
		dbus_message_set_destination(message, dbus_bus_get_unique_name(recipient));
		if (left)
			append_descriptor(message);
		post(sender, message);
		synchronise(sender);
	}
	while (!dbus_message_has_member(message = next_message(recipient), "Last")) {
		CHECK(dbus_message_get_type(message) == DBUS_MESSAGE_TYPE_SIGNAL);
		arrived += dbus_message_has_member(message, "Descriptor");
		dbus_message_unref(message);
	}
	printf("%d\n", arrived);
	return 0;
}
