// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clock.h"
#include "network.h"

#define MAX_SILENT_CONNECTIONS 16

static struct sockaddr_storage last_server;
static socklen_t last_server_size;

static void set_option(int fd, int level, int name, int value)
{
	if (setsockopt(fd, level, name, &value, sizeof(value)))
		err(EXIT_FAILURE, "setsockopt");
}

/* An accepted socket inherits all this from its listener. */
static int tcp_socket(int family, int timeout_seconds)
{
	struct timeval timeout = { .tv_sec = timeout_seconds };
	int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return fd;
	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)))
		err(EXIT_FAILURE, "setsockopt");
	/* Nagle's algorithm against delayed ACKs would add 40 ms to a handshake, or to the last record. */
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	return fd;
}

int connect_to_server(const char *host, uint16_t port, int timeout_seconds)
{
	struct addrinfo wanted = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *addresses;
	char service[sizeof("65535")];
	int failure;

	snprintf(service, sizeof(service), "%u", port);
	failure = getaddrinfo(host, service, &wanted, &addresses);
	if (failure)
		errx(EXIT_FAILURE, "cannot resolve %s: %s", host, gai_strerror(failure));

	for (struct addrinfo *address = addresses; address; address = address->ai_next) {
		int fd = tcp_socket(address->ai_family, timeout_seconds);

		if (fd >= 0 && !connect(fd, address->ai_addr, address->ai_addrlen)) {
			memcpy(&last_server, address->ai_addr, address->ai_addrlen);
			last_server_size = address->ai_addrlen;
			freeaddrinfo(addresses);
			return fd;
		}
		failure = errno == EINPROGRESS ? ETIMEDOUT : errno;
		if (fd >= 0)
			close(fd);
	}
	errno = failure;
	err(EXIT_FAILURE, "cannot connect to %s port %u", host, port);
}

int connect_again(int timeout_seconds)
{
	int fd = tcp_socket(last_server.ss_family, timeout_seconds);

	if (fd < 0 || connect(fd, (struct sockaddr *)&last_server, last_server_size))
		err(EXIT_FAILURE, "cannot connect again");
	return fd;
}

int listen_on(uint16_t port, int timeout_seconds)
{
	struct sockaddr_in6 both = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = tcp_socket(AF_INET6, timeout_seconds);
	bool has_ipv6 = fd >= 0;

	if (has_ipv6)
		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	else
		fd = tcp_socket(AF_INET, timeout_seconds);
	if (fd < 0)
		err(EXIT_FAILURE, "socket");
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if ((has_ipv6 ? bind(fd, (struct sockaddr *)&both, sizeof(both)) :
			bind(fd, (struct sockaddr *)&ipv4, sizeof(ipv4))) ||
	    listen(fd, MAX_SILENT_CONNECTIONS))
		err(EXIT_FAILURE, "cannot listen on port %u", port);
	return fd;
}

int accept_connection(int listener)
{
	int fd;

	do
		fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	while (fd < 0 && (errno == EINTR || errno == ECONNABORTED));
	if (fd < 0 && errno == EAGAIN)
		errx(EXIT_FAILURE, "timed out: no client");
	if (fd < 0)
		err(EXIT_FAILURE, "accept");
	return fd;
}

bool peer_speaks(int fd)
{
	char first_byte;

	return recv(fd, &first_byte, 1, MSG_PEEK) > 0;
}

int await_client(uint16_t port, int timeout_seconds)
{
	/* The listener, then the connections that have said nothing yet: a slow probe holds nobody up. */
	struct pollfd watched[1 + MAX_SILENT_CONNECTIONS] = { { .fd = listen_on(port, timeout_seconds) } };
	int64_t deadline = now_ns() + timeout_seconds * NS_PER_SECOND;
	int count = 1, client = -1;

	while (client < 0) {
		int64_t left_ms = (deadline - now_ns()) / (NS_PER_SECOND / 1000);

		if (left_ms <= 0)
			errx(EXIT_FAILURE, "timed out: no client within %d s", timeout_seconds);
		watched[0].events = count <= MAX_SILENT_CONNECTIONS ? POLLIN : 0;
		if (poll(watched, count, left_ms) < 0) {
			if (errno == EINTR)
				continue;
			err(EXIT_FAILURE, "poll");
		}
		for (int i = count - 1; i > 0 && client < 0; i--) {
			if (!watched[i].revents)
				continue;
			if (peer_speaks(watched[i].fd))
				client = watched[i].fd;
			else
				close(watched[i].fd);
			watched[i] = watched[--count];
		}
		if (watched[0].revents & POLLIN) {
			int fd = accept4(watched[0].fd, NULL, NULL, SOCK_CLOEXEC);

			if (fd >= 0)
				watched[count++] = (struct pollfd){ fd, POLLIN, 0 };
			else if (errno != ECONNABORTED)
				err(EXIT_FAILURE, "accept");
		}
	}
	while (count)
		close(watched[--count].fd);
	return client;
}
