/* SPDX-License-Identifier: MIT */
/* A 5-tuple, and what the kernel knows of it. */
#ifndef FLOW_H
#define FLOW_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/types.h>

struct endpoint {
	struct in6_addr address; /* An IPv4 address is in the first four bytes. */
	in_port_t port;
};

struct flow {
	uint8_t family, protocol;
	struct endpoint local, remote;
};

/* NULL, or what is wrong with the arguments. */
const char *flow_parse(struct flow *flow, const char *protocol, const char *local, uint16_t local_port,
		       const char *remote, uint16_t remote_port);
size_t flow_address_size(const struct flow *flow);
bool flow_equal(const struct flow *one, const struct flow *other);
/* The index of the interface that leads to its remote end, or 0 if there is none at present. */
unsigned int flow_interface(const struct flow *flow);
/* Whether its packets would reach a socket of some other user. */
bool flow_is_foreign(const struct flow *flow, uid_t user);

#endif
