/* SPDX-License-Identifier: MIT */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "http.h"

/* Waking up for every packet would take most of the emulator's time. */
#define WAKE_UP_BYTES 32768

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

void http_connect(struct http *http, const char *version, const char *host, uint16_t local_port)
{
	struct addrinfo wanted = { .ai_family = *version == '6' ? AF_INET6 : AF_INET,
				   .ai_socktype = SOCK_STREAM };
	/* Either family has its port here, and zeros for any address. */
	struct sockaddr_in6 local = { .sin6_family = wanted.ai_family, .sin6_port = htons(local_port) };
	struct addrinfo *server;
	int fault = getaddrinfo(host, "80", &wanted, &server);

	if (fault)
		errx(1, "%s: %s", host, gai_strerror(fault));
	*http = (struct http){ .socket = socket(server->ai_family, SOCK_STREAM | SOCK_NONBLOCK, 0) };
	if (setsockopt(http->socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) ||
	    setsockopt(http->socket, SOL_SOCKET, SO_RCVLOWAT, &(int){ WAKE_UP_BYTES }, sizeof(int)) ||
	    bind(http->socket, (struct sockaddr *)&local, server->ai_addrlen) ||
	    (connect(http->socket, server->ai_addr, server->ai_addrlen) && errno != EINPROGRESS))
		err(1, "cannot connect to %s", host);
	freeaddrinfo(server);
}

void http_request(struct http *http, uint64_t bytes)
{
	char request[128];
	int size = snprintf(request, sizeof(request),
			    "GET /media HTTP/1.1\r\nHost: server\r\nRange: bytes=%" PRIu64 "-%" PRIu64
			    "\r\n\r\n",
			    http->requested, http->requested + bytes - 1);

	if (write(http->socket, request, size) != size)
		err(1, "cannot send a request");
	http->requested += bytes;
}

static void take_header_byte(struct http *http, char byte)
{
	uint64_t first, last;
	const char *range;

	if (http->header_size + 1 == sizeof(http->header))
		errx(1, "the header is too long");
	http->header[http->header_size++] = byte;
	if (http->header_size < 4 || memcmp(http->header + http->header_size - 4, "\r\n\r\n", 4))
		return;
	http->header[http->header_size] = 0;
	range = strstr(http->header, "Content-Range: ");
	if (!range || sscanf(range, "Content-Range: bytes %" SCNu64 "-%" SCNu64, &first, &last) != 2 ||
	    first != http->received)
		errx(1, "expected the range from byte %" PRIu64 ", and got:\n%s", http->received,
		     http->header);
	http->body_left = last - first + 1;
	http->header_size = 0;
}

void http_receive(struct http *http)
{
	static char data[1 << 20];
	ssize_t size = read(http->socket, data, sizeof(data));

	if (size < 0 && errno != EAGAIN)
		err(1, "cannot receive");
	if (!size)
		errx(1, "the server closed the connection");
	for (ssize_t at = 0; at < size;) {
		uint64_t body = MIN(http->body_left, (uint64_t)(size - at));

		http->body_left -= body;
		http->received += body;
		at += body;
		if (!body)
			take_header_byte(http, data[at++]);
	}
}
