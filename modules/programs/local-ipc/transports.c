// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <string.h>

#include "bus_socket.h"
#include "library.h"
#include "sockets.h"
#include "transports.h"
#include "workload.h"

#define UDP_GROUP "239.1.1.1"
#define UDP_PORT 5000

long listeners, topics, payload_size;

/* The sender's one socket, on all transports but `unix`. */
static int out;

static const unsigned char *datagram_receive(int fd, size_t *size)
{
	static unsigned char buffer[MAX_BYTES];

	*size = MUST(recv(fd, buffer, sizeof(buffer), 0));
	return buffer;
}

static void datagram_publish(const unsigned char *payload)
{
	MUST(send(out, payload, payload_size, 0));
}

/* `header` is what the filter sees before the payload. */
static int with_filter(int fd, long listener, unsigned int header)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, header + TOPIC_AT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, listener % topics, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	if (topics > 1)
		MUST(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
	return fd;
}

/* Unix: a connected pair for each listener, and a sender that knows who wants what. */
static int pairs[MAX_LISTENERS][2];

static void unix_prepare(void)
{
	for (long index = 0; index < listeners; index++)
		MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pairs[index]));
}

static int unix_subscribe(long listener)
{
	return pairs[listener][1];
}

static void unix_publish(const unsigned char *payload)
{
	for (long index = payload[TOPIC_AT]; index < listeners; index += topics)
		MUST(send(pairs[index][0], payload, payload_size, 0));
}

/* Relay: the same, done by a daemon. */
static int relay_in;

static void be_relay(void (*ready)(void))
{
	size_t size;

	for (ready();;)
		unix_publish(datagram_receive(relay_in, &size));
}

static void relay_prepare(void)
{
	int pair[2];

	unix_prepare();
	MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	out = pair[0];
	relay_in = pair[1];
	start_process("relay", be_relay, false);
}

/* A bus: a signal for each topic, marshalled once. It ends in the payload, so listeners parse nothing. */
static char *signals[MAX_TOPICS];
static size_t signal_size;

static void bus_prepare(void)
{
	char member[32];

	for (long topic = 0; topic < topics; topic++) {
		snprintf(member, sizeof(member), "Topic%ld", topic);
		signals[topic] = marshal(with_payload(dbus_message_new_signal(OBJECT, INTERFACE, member),
						      payload_numbered(0), payload_size), &signal_size);
	}
	out = bus_connect(&(const char *){ NULL });
}

static int bus_subscribe(long listener)
{
	int fd = bus_connect(&(const char *){ NULL });
	char rule[128];

	snprintf(rule, sizeof(rule), "type='signal',interface='" INTERFACE "',member='Topic%ld'",
		 listener % topics);
	bus_add_match(fd, rule);
	return fd;
}

static const unsigned char *bus_receive(int fd, size_t *size)
{
	const char *frame = stream_receive(fd, size), *end = frame + *size;
	uint32_t body_size;

	memcpy(&body_size, frame + 4, sizeof(body_size));
	*size = body_size - sizeof(uint32_t);
	return (const unsigned char *)end - *size;
}

static void bus_publish(const unsigned char *payload)
{
	static uint32_t serial = 1000;
	char *frame = signals[payload[TOPIC_AT]];

	serial++;
	memcpy(frame + 8, &serial, sizeof(serial));
	memcpy(frame + signal_size - payload_size, payload, payload_size);
	stream_send(out, frame, signal_size);
}

/* UDP: a group on the loopback interface. */
static struct sockaddr_in udp_group(void)
{
	return (struct sockaddr_in){ AF_INET, htons(UDP_PORT), { inet_addr(UDP_GROUP) }, { 0 } };
}

static void udp_prepare(void)
{
	struct in_addr loopback = { htonl(INADDR_LOOPBACK) };
	struct sockaddr_in group = udp_group();

	out = MUST(socket(AF_INET, SOCK_DGRAM, 0));
	MUST(setsockopt(out, IPPROTO_IP, IP_MULTICAST_IF, &loopback, sizeof(loopback)));
	MUST(connect(out, (struct sockaddr *)&group, sizeof(group)));
}

static int udp_subscribe(long listener)
{
	struct sockaddr_in group = udp_group();
	struct ip_mreq request = { group.sin_addr, { htonl(INADDR_LOOPBACK) } };
	int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));

	MUST(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	MUST(bind(fd, (struct sockaddr *)&group, sizeof(group)));
	MUST(setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &request, sizeof(request)));
	return with_filter(fd, listener, sizeof(struct udphdr));
}

/* Netlink: a group of the protocol that is left to user space. */
static const struct sockaddr_nl netlink_group = { .nl_family = AF_NETLINK, .nl_groups = 1 };

static void netlink_prepare(void)
{
	out = MUST(socket(AF_NETLINK, SOCK_DGRAM, NETLINK_USERSOCK));
	MUST(connect(out, (const struct sockaddr *)&netlink_group, sizeof(netlink_group)));
}

static int netlink_subscribe(long listener)
{
	int fd = MUST(socket(AF_NETLINK, SOCK_DGRAM, NETLINK_USERSOCK));

	MUST(bind(fd, (const struct sockaddr *)&netlink_group, sizeof(netlink_group)));
	return with_filter(fd, listener, 0);
}

static void netlink_publish(const unsigned char *payload)
{
	/* After the group, netlink tries the kernel, which has no socket for this protocol. */
	if (send(out, payload, payload_size, 0) < 0 && errno != ECONNREFUSED)
		err(1, "send");
}

static void module_prepare(void)
{
	out = group_create();
}

static int module_subscribe(long listener)
{
	return with_filter(group_join(), listener, 0);
}

static const struct transport transports[] = {
	{ "unix", unix_prepare, unix_subscribe, datagram_receive, unix_publish },
	{ "relay", relay_prepare, unix_subscribe, datagram_receive, datagram_publish },
	{ "bus", bus_prepare, bus_subscribe, bus_receive, bus_publish },
	{ "udp", udp_prepare, udp_subscribe, datagram_receive, datagram_publish },
	{ "netlink", netlink_prepare, netlink_subscribe, datagram_receive, netlink_publish },
	{ "module", module_prepare, module_subscribe, datagram_receive, datagram_publish },
};

const struct transport *transport_named(const char *name)
{
	for (size_t index = 0; index < sizeof(transports) / sizeof(*transports); index++)
		if (!strcmp(transports[index].name, name))
			return &transports[index];
	errx(2, "TRANSPORT must be unix, relay, bus, udp, netlink or module, not '%s'", name);
}
