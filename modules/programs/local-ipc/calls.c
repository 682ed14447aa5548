// SPDX-License-Identifier: MIT
/*
 * A client calls an echo service, one call after another, in the region "calls". On every route both build
 * and parse the same D-Bus messages with libdbus; only the way of the bytes differs.
 */
#include <pinlab.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "bus_socket.h"
#include "library.h"
#include "sockets.h"
#include "workload.h"

#define WARM_UP 3

static enum { DIRECT, BUS, MODULE } route;
static int fd, pair[2];
/* A bus writes the sender into each message. Elsewhere this stands in, so that all headers are alike. */
static const char *own_name = ":1.0";

/* On the module: where the next message goes. The client sends to a name, and the service to who called. */
static struct sockaddr_mcast peer = { .smc_family = AF_MCAST, .smc_name = SERVICE };
static socklen_t peer_size = offsetof(struct sockaddr_mcast, smc_name) + sizeof(SERVICE);

static void open_route(bool serving)
{
	fd = route == DIRECT ? pair[serving] : route == BUS ? bus_connect(&own_name) : group_join();
	if (serving && route == BUS)
		bus_request_name(fd, SERVICE);
	if (serving && route == MODULE)
		MUST(setsockopt(fd, SOL_MCAST, MCAST_OWN_NAME, SERVICE, sizeof(SERVICE)));
}

static void send_message(DBusMessage *message)
{
	size_t size;

	dbus_message_set_sender(message, own_name);
	char *frame = marshal(message, &size);

	if (route == MODULE)
		MUST(sendto(fd, frame, size, 0, (struct sockaddr *)&peer, peer_size));
	else
		stream_send(fd, frame, size);
	dbus_free(frame);
}

static DBusMessage *receive_message(bool serving, const unsigned char **payload, int *payload_size)
{
	static char datagram[MAX_FRAME];
	const char *frame = datagram;
	size_t size;

	if (route != MODULE)
		frame = stream_receive(fd, &size);
	else if (serving)
		size = MUST(recvfrom(fd, datagram, sizeof(datagram), 0, (void *)&peer, &peer_size));
	else
		size = MUST(recv(fd, datagram, sizeof(datagram), 0));
	DBusMessage *message = demarshal(frame, size);

	if (!dbus_message_get_args(message, NULL, DBUS_TYPE_ARRAY, DBUS_TYPE_BYTE, payload, payload_size,
				   DBUS_TYPE_INVALID))
		errx(1, "a message has no payload");
	return message;
}

static void be_service(void (*ready)(void))
{
	const unsigned char *payload;
	int size;

	open_route(true);
	for (ready();;) {
		DBusMessage *call = receive_message(true, &payload, &size);

		if (!dbus_message_is_method_call(call, INTERFACE, METHOD))
			errx(1, "the service got something other than " METHOD);
		send_message(with_payload(dbus_message_new_method_return(call), payload, size));
		dbus_message_unref(call);
	}
}

static int64_t call(long number, size_t bytes)
{
	int64_t began = now_ns();
	const unsigned char *payload;
	int size;

	send_message(with_payload(dbus_message_new_method_call(SERVICE, OBJECT, INTERFACE, METHOD),
				  payload_numbered(number), bytes));
	DBusMessage *reply = receive_message(false, &payload, &size);

	if (dbus_message_get_type(reply) != DBUS_MESSAGE_TYPE_METHOD_RETURN)
		errx(1, "call %ld got something other than a reply", number);
	payload_check(payload, size, number, number < WARM_UP);
	dbus_message_unref(reply);
	return now_ns() - began;
}

static void give_up(int signal __attribute__((unused)))
{
	errx(1, "the service failed");
}

int main(int argc, char **argv)
{
	static const char *const routes[] = { [DIRECT] = "direct", [BUS] = "bus", [MODULE] = "module" };

	while (argc == 4 && route <= MODULE && strcmp(argv[1], routes[route]))
		route++;
	if (argc != 4 || route > MODULE)
		errx(2, "usage: ipc-calls direct|bus|module BYTES CALLS");
	size_t bytes = parse_number("BYTES", argv[2], 1, MAX_BYTES);
	long calls = parse_number("CALLS", argv[3], 1, 1000000);
	int64_t *latencies = calloc(calls, sizeof(*latencies));

	if (route == DIRECT)
		MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	if (route == MODULE)
		group_create();
	signal(SIGCHLD, give_up);
	payload_prepare(bytes);
	start_process("service", be_service, false);
	prctl(PR_SET_NAME, "client");
	open_route(false);
	for (long number = 0; number < WARM_UP; number++)
		call(number, bytes);

	long sleeps = count_sleeps();

	pinlab_begin("calls");
	for (long index = 0; index < calls; index++)
		latencies[index] = call(WARM_UP + index, bytes);
	pinlab_end("calls");

	printf("{\"wakeups\": %ld, ", count_sleeps() - sleeps);
	print_latencies(latencies, calls);
	printf("}\n");
	return 0;
}
