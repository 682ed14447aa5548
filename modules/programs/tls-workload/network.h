/* SPDX-License-Identifier: MIT */
/* TCP connections on which no call blocks for longer than @timeout_seconds. A failure here exits. */
#ifndef NETWORK_H
#define NETWORK_H

#include <stdbool.h>
#include <stdint.h>

int connect_to_server(const char *host, uint16_t port, int timeout_seconds);
/* To the address that connect_to_server() last reached, without the cost of a look-up. */
int connect_again(int timeout_seconds);

int listen_on(uint16_t port, int timeout_seconds);
int accept_connection(int listener);

/* Waits for the peer's next byte, and leaves it there. False if the peer closes instead. */
bool peer_speaks(int fd);

/* Returns the first connection that sends something. Those that close in silence are probes of the port. */
int await_client(uint16_t port, int timeout_seconds);

#endif
