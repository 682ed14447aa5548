/* SPDX-License-Identifier: MIT */
/* Just enough HTTP to fetch ranges of one file, in order, over one connection. Any fault ends the program. */
#ifndef HTTP_H
#define HTTP_H

#include <stddef.h>
#include <stdint.h>

struct http {
	int socket;
	uint64_t requested, received; /* bytes of the file */
	uint64_t body_left;
	size_t header_size;
	char header[1024];
};

/* Seconds on the monotonic clock. */
double now(void);
/* `version` is "4" or "6", and a `local_port` of 0 is any. The connection stands once the socket is writable.
 */
void http_connect(struct http *http, const char *version, const char *host, uint16_t local_port);
void http_request(struct http *http, uint64_t bytes);
/* Takes what has arrived. The socket polls as readable only once that is a lot, so call this on a timer too.
 */
void http_receive(struct http *http);

#endif
