// SPDX-License-Identifier: MIT
/*
 * udp-group send REGION SOURCE COUNT INTERVAL_US DESTINATION...
 *	Sends each numbered packet to every destination. REGION may be "-".
 * udp-group receive GROUP SOURCE any-source|source-specific|never JOIN_MS LEAVE_MS END_MS
 *	Joins and leaves at those times, and prints as JSON what reached its socket and its interface.
 */
#include <err.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pinlab.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PORT "5000"
#define INTERFACE "eth1"
#define PACKET_SIZE 1000
#define MAX_DESTINATIONS 16
#define HOPS 4
#define MS 1000000L

#define MUST(call) ({ long outcome = (call); if (outcome < 0) err(1, "%s", #call); outcome; })
#define SET(fd, level, option, value) MUST(setsockopt(fd, level, option, &(value), sizeof(value)))

static struct {
	long number;
	char padding[PACKET_SIZE - sizeof(long)];
} packet;

static long monotonic_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static struct timespec as_timespec(long ns)
{
	return (struct timespec){ ns / (1000 * MS), ns % (1000 * MS) };
}

static struct sockaddr_storage address_of(const char *text)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM }, *found;
	struct sockaddr_storage address = { 0 };

	if (getaddrinfo(text, PORT, &hints, &found))
		errx(2, "'%s' is no IP address", text);
	memcpy(&address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return address;
}

/* Connected, so that no destination pays for a route look-up with each packet. */
static int socket_towards(struct sockaddr_storage source, struct sockaddr_storage destination)
{
	int fd = MUST(socket(source.ss_family, SOCK_DGRAM, 0)), hops = HOPS, on = 1;
	int interface = if_nametoindex(INTERFACE);

	if (source.ss_family == AF_INET) {
		SET(fd, IPPROTO_IP, IP_MULTICAST_TTL, hops);
	} else {
		SET(fd, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, hops);
		SET(fd, IPPROTO_IPV6, IPV6_MULTICAST_IF, interface);
	}
	SET(fd, SOL_SOCKET, SO_REUSEADDR, on);
	MUST(bind(fd, (struct sockaddr *)&source, sizeof(source)));
	MUST(connect(fd, (struct sockaddr *)&destination, sizeof(destination)));
	return fd;
}

static void send_packets(const char *region, const char *source, long count, long interval_ns, char **names)
{
	int sockets[MAX_DESTINATIONS], destinations = 0;
	bool measured = strcmp(region, "-");

	for (; *names; names++)
		sockets[destinations++] = socket_towards(address_of(source), address_of(*names));
	long began = monotonic_ns();

	if (measured)
		pinlab_begin(region);
	for (packet.number = 0; packet.number < count; packet.number++) {
		struct timespec due = as_timespec(began + packet.number * interval_ns);

		if (interval_ns)
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		for (int index = 0; index < destinations; index++)
			MUST(send(sockets[index], &packet, sizeof(packet), 0));
	}
	if (measured)
		pinlab_end(region);
}

static void change_membership(int fd, const struct group_source_req *request, const char *kind, bool join)
{
	int level = request->gsr_group.ss_family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6;
	struct group_req any = { request->gsr_interface, request->gsr_group };

	if (!strcmp(kind, "source-specific"))
		SET(fd, level, join ? MCAST_JOIN_SOURCE_GROUP : MCAST_LEAVE_SOURCE_GROUP, *request);
	else if (!strcmp(kind, "any-source"))
		SET(fd, level, join ? MCAST_JOIN_GROUP : MCAST_LEAVE_GROUP, any);
	else if (strcmp(kind, "never"))
		errx(2, "'%s' is no kind of membership", kind);
}

/* Sees what the bridge sends to this port, member or not. */
static int watch_interface(int family)
{
	struct sockaddr_ll port = { .sll_family = AF_PACKET, .sll_ifindex = if_nametoindex(INTERFACE),
				    .sll_protocol = htons(family == AF_INET ? ETH_P_IP : ETH_P_IPV6) };
	struct packet_mreq all = { .mr_ifindex = port.sll_ifindex, .mr_type = PACKET_MR_ALLMULTI };
	int fd = MUST(socket(AF_PACKET, SOCK_DGRAM, 0));

	MUST(bind(fd, (struct sockaddr *)&port, sizeof(port)));
	SET(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, all);
	return fd;
}

static void receive_packets(const char *group, const char *source, const char *kind, char **milliseconds)
{
	struct group_source_req request = { if_nametoindex(INTERFACE), address_of(group),
					    address_of(source) };
	int family = request.gsr_group.ss_family, room = 16 << 20;
	struct sockaddr_storage anywhere = address_of(family == AF_INET ? "0.0.0.0" : "::");
	struct pollfd fds[] = { { MUST(socket(family, SOCK_DGRAM, 0)), POLLIN, 0 },
				{ watch_interface(family), POLLIN, 0 } };
	long began = monotonic_ns(), changed[2], first = 0, last_frame = 0, frames = 0, foreign = 0;

	SET(fds[0].fd, SOL_SOCKET, SO_RCVBUFFORCE, room);
	SET(fds[1].fd, SOL_SOCKET, SO_RCVBUFFORCE, room);
	MUST(bind(fds[0].fd, (struct sockaddr *)&anywhere, sizeof(anywhere)));
	printf("{\"numbers\": [");
	for (int phase = 0; phase < 3; phase++) {
		long until = began + atol(milliseconds[phase]) * MS, now;

		while ((now = monotonic_ns()) < until) {
			struct timespec left = as_timespec(until - now);
			struct sockaddr_storage from = { 0 };
			socklen_t size = sizeof(from);

			MUST(ppoll(fds, 2, &left, NULL));
			now = monotonic_ns();
			/* Queries, reports and neighbour discovery are all smaller. */
			if (fds[1].revents && MUST(recv(fds[1].fd, &packet, 1, MSG_TRUNC)) > PACKET_SIZE) {
				frames++;
				last_frame = now;
			}
			if (!fds[0].revents)
				continue;
			if (MUST(recvfrom(fds[0].fd, &packet, sizeof(packet), MSG_TRUNC, (void *)&from,
					  &size)) != PACKET_SIZE)
				errx(1, "a packet has the wrong size");
			if (memcmp(&from, &request.gsr_source, size)) {
				foreign++;
				continue;
			}
			printf("%s%ld", first ? "," : "", packet.number);
			first = first ?: now;
		}
		if (phase < 2) {
			changed[phase] = monotonic_ns();
			change_membership(fds[0].fd, &request, kind, phase == 0);
		}
	}
	printf("], \"foreign\": %ld, \"frames\": %ld, \"join_ns\": %ld, \"leave_ns\": %ld}\n", foreign,
	       frames, first - changed[0], last_frame - changed[1]);
}

int main(int argc, char **argv)
{
	if (argc > 6 && argc <= 6 + MAX_DESTINATIONS && !strcmp(argv[1], "send"))
		send_packets(argv[2], argv[3], atol(argv[4]), atol(argv[5]) * 1000, argv + 6);
	else if (argc == 8 && !strcmp(argv[1], "receive"))
		receive_packets(argv[2], argv[3], argv[4], argv + 5);
	else
		errx(2, "usage: send REGION SOURCE COUNT INTERVAL_US DESTINATION..., "
			"or: receive GROUP SOURCE KIND JOIN_MS LEAVE_MS END_MS");
	return 0;
}
