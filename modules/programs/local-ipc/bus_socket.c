// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "bus_socket.h"
#include "library.h"
#include "sockets.h"

const void *const library_function = dbus_message_marshal;

const char *stream_receive(int fd, size_t *size)
{
	static _Alignas(8) char buffer[2 * MAX_FRAME];
	static size_t held, handed_out;

	held -= handed_out;
	memmove(buffer, buffer + handed_out, held);
	for (;;) {
		int needed = held ? dbus_message_demarshal_bytes_needed(buffer, held) : 0;

		if (needed < 0 || needed > MAX_FRAME)
			errx(1, "the stream holds no D-Bus message of ours");
		if (needed && (size_t)needed <= held) {
			*size = handed_out = needed;
			return buffer;
		}
		size_t got = MUST(recv(fd, buffer + held, sizeof(buffer) - held, 0));

		if (!got)
			errx(1, "the other side hung up");
		held += got;
	}
}

void stream_send(int fd, const void *data, size_t size)
{
	if ((size_t)MUST(send(fd, data, size, 0)) != size)
		errx(1, "a message was cut short");
}

DBusMessage *with_payload(DBusMessage *message, const unsigned char *payload, size_t size)
{
	if (!dbus_message_append_args(message, DBUS_TYPE_ARRAY, DBUS_TYPE_BYTE, &payload, (int)size,
				      DBUS_TYPE_INVALID))
		errx(1, "out of memory");
	return message;
}

char *marshal(DBusMessage *message, size_t *size)
{
	static dbus_uint32_t serial;
	char *frame;
	int length;

	dbus_message_set_serial(message, ++serial);
	if (!dbus_message_marshal(message, &frame, &length))
		errx(1, "out of memory");
	dbus_message_unref(message);
	*size = length;
	return frame;
}

DBusMessage *demarshal(const char *frame, size_t size)
{
	DBusError error = DBUS_ERROR_INIT;
	DBusMessage *message = dbus_message_demarshal(frame, size, &error);

	if (!message || dbus_set_error_from_message(&error, message))
		errx(1, "%s: %s", error.name, error.message);
	return message;
}

static DBusMessage *receive_unless_signal(int fd)
{
	size_t size;
	const char *frame = stream_receive(fd, &size);
	DBusMessage *message = demarshal(frame, size);

	return dbus_message_get_type(message) == DBUS_MESSAGE_TYPE_SIGNAL ? NULL : message;
}

/* Returns the reply. Signals that come before it are dropped. */
static DBusMessage *ask_bus(int fd, const char *method, int first_type, ...)
{
	DBusMessage *message =
		dbus_message_new_method_call(DBUS_SERVICE_DBUS, DBUS_PATH_DBUS, DBUS_INTERFACE_DBUS, method);
	va_list arguments;
	size_t size;

	va_start(arguments, first_type);
	dbus_message_append_args_valist(message, first_type, arguments);
	va_end(arguments);
	char *frame = marshal(message, &size);

	stream_send(fd, frame, size);
	dbus_free(frame);
	while (!(message = receive_unless_signal(fd)))
		;
	return message;
}

/* NameAcquired may follow a reply. After one more round trip, only the workload's messages come. */
static void drop_signals(int fd)
{
	ask_bus(fd, "GetId", DBUS_TYPE_INVALID);
}

static void authenticate(int fd)
{
	char user[16], line[128] = "";

	snprintf(user, sizeof(user), "%d", getuid());
	MUST(dprintf(fd, "%cAUTH EXTERNAL ", 0));
	for (const char *digit = user; *digit; digit++)
		MUST(dprintf(fd, "%02x", *digit));
	MUST(dprintf(fd, "\r\n"));
	for (size_t held = 0; !strchr(line, '\n'); held++)
		if (held == sizeof(line) - 1 || MUST(read(fd, line + held, 1)) != 1)
			break;
	if (strncmp(line, "OK ", 3))
		errx(1, "the bus refused us: %s", line);
	MUST(dprintf(fd, "BEGIN\r\n"));
}

int bus_connect(const char **unique_name)
{
	struct sockaddr_un address = { AF_UNIX, "/run/bus" };
	int fd = MUST(socket(AF_UNIX, SOCK_STREAM, 0));

	MUST(connect(fd, (struct sockaddr *)&address, sizeof(address)));
	authenticate(fd);
	if (!dbus_message_get_args(ask_bus(fd, "Hello", DBUS_TYPE_INVALID), NULL,
				   DBUS_TYPE_STRING, unique_name, DBUS_TYPE_INVALID))
		errx(1, "the bus gave us no name");
	drop_signals(fd);
	return fd;
}

void bus_add_match(int fd, const char *rule)
{
	ask_bus(fd, "AddMatch", DBUS_TYPE_STRING, &rule, DBUS_TYPE_INVALID);
}

void bus_request_name(int fd, const char *name)
{
	dbus_uint32_t flags = DBUS_NAME_FLAG_DO_NOT_QUEUE;

	ask_bus(fd, "RequestName", DBUS_TYPE_STRING, &name, DBUS_TYPE_UINT32, &flags,
		DBUS_TYPE_INVALID);
	drop_signals(fd);
}
