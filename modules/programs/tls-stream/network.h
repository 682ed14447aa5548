/* SPDX-License-Identifier: MIT */
/* TCP connections on which no call blocks for longer than @timeout_seconds. A failure here exits. */
#ifndef NETWORK_H
#define NETWORK_H

#include <stdint.h>

int connect_to_server(const char *host, uint16_t port, int timeout_seconds);

/* Returns the first connection that sends something. Those that close in silence are probes of the port. */
int await_client(uint16_t port, int timeout_seconds);

#endif
