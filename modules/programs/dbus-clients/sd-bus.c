// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <systemd/sd-bus.h>

#include "library.h"

const void *const library_function = sd_bus_start;

static sd_bus *bus;
static sd_bus_error error;
static const char *destination;

static void need(int status, const char *what)
{
	if (status < 0)
		errx(1, "%s: %s", what, error.message ?: strerror(-status));
}

void library_connect(const char *address, bool to_bus)
{
	need(sd_bus_new(&bus), "sd_bus_new");
	need(sd_bus_set_address(bus, address), address);
	need(sd_bus_set_bus_client(bus, to_bus), address);
	need(sd_bus_set_anonymous(bus, !strncmp(address, "tcp:", 4)), address);
	need(sd_bus_start(bus), address);
	destination = to_bus ? SERVICE : NULL;
}

/* sd-bus leaves listening to its caller. */
static void accept_peer(const char *address, void (*ready)(void))
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), peer;
	sd_id128_t id;

	if (sscanf(address, "unix:path=%107s", name.sun_path) != 1)
		errx(2, "%s: a direct connection needs unix:path=PATH", address);
	if (bind(listener, (struct sockaddr *)&name, sizeof(name)) || listen(listener, 1))
		err(1, "%s", address);
	ready();
	peer = accept(listener, NULL, NULL);
	need(sd_id128_randomize(&id), "server id");
	need(sd_bus_new(&bus), "sd_bus_new");
	need(sd_bus_set_fd(bus, peer, peer), "accept");
	need(sd_bus_set_server(bus, true, id), address);
	need(sd_bus_start(bus), address);
}

static void dispatch_for_ever(void)
{
	int status;

	while ((status = sd_bus_process(bus, NULL)) >= 0)
		if (!status)
			need(sd_bus_wait(bus, UINT64_MAX), "wait");
}

static void hand_over(sd_bus_message *message, payload_handler *handler)
{
	const void *payload;
	size_t size;

	need(sd_bus_message_read_array(message, 'y', &payload, &size), "read");
	handler(payload, size);
}

static int echo(sd_bus_message *call, void *, sd_bus_error *)
{
	sd_bus_message *reply;
	const void *payload;
	size_t size;

	need(sd_bus_message_read_array(call, 'y', &payload, &size), METHOD);
	need(sd_bus_message_new_method_return(call, &reply), "reply");
	need(sd_bus_message_append_array(reply, 'y', payload, size), "append");
	need(sd_bus_send(bus, reply, NULL), "reply");
	sd_bus_message_unref(reply);
	return 1;
}

void library_serve(const char *address, bool on_bus, void (*ready)(void))
{
	static const sd_bus_vtable object[] = {
		SD_BUS_VTABLE_START(0),
		/* Otherwise it would ask the bus for the caller's credentials at every call. */
		SD_BUS_METHOD(METHOD, "ay", "ay", echo, SD_BUS_VTABLE_UNPRIVILEGED),
		SD_BUS_VTABLE_END,
	};

	if (on_bus) {
		library_connect(address, true);
		need(sd_bus_request_name(bus, SERVICE, 0), "own " SERVICE);
		ready();
	} else {
		accept_peer(address, ready);
	}
	need(sd_bus_add_object_vtable(bus, NULL, OBJECT, INTERFACE, object, NULL), OBJECT);
	dispatch_for_ever();
}

void library_call(const unsigned char *payload, size_t size, payload_handler *on_reply)
{
	sd_bus_message *call, *reply;

	need(sd_bus_message_new_method_call(bus, &call, destination, OBJECT, INTERFACE, METHOD), METHOD);
	need(sd_bus_message_append_array(call, 'y', payload, size), "append");
	need(sd_bus_call(bus, call, CALL_TIMEOUT_SECONDS * UINT64_C(1000000), &error, &reply), METHOD);
	hand_over(reply, on_reply);
	sd_bus_message_unref(reply);
	sd_bus_message_unref(call);
}

void library_add_match(const char *rule)
{
	need(sd_bus_call_method(bus, "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus",
				"AddMatch", &error, NULL, "s", rule), rule);
}

void library_emit(const unsigned char *payload, size_t size)
{
	sd_bus_message *signal;

	need(sd_bus_message_new_signal(bus, &signal, OBJECT, INTERFACE, SIGNAL), SIGNAL);
	need(sd_bus_message_append_basic(signal, 's', TOPIC), "append");
	need(sd_bus_message_append_array(signal, 'y', payload, size), "append");
	need(sd_bus_send(bus, signal, NULL), SIGNAL);
	need(sd_bus_flush(bus), SIGNAL);
	sd_bus_message_unref(signal);
}

static int on_tick(sd_bus_message *signal, void *on_signal, sd_bus_error *)
{
	need(sd_bus_message_skip(signal, "s"), SIGNAL);
	hand_over(signal, on_signal);
	return 1;
}

void library_listen(payload_handler *on_signal, void (*ready)(void))
{
	need(sd_bus_add_match(bus, NULL, TOPIC_RULE(TOPIC), on_tick, on_signal), "AddMatch");
	ready();
	dispatch_for_ever();
}
