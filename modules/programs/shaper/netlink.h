/* SPDX-License-Identifier: MIT */
/* Requests to the kernel, one at a time. Functions that return an int give a negative errno on failure. */
#ifndef NETLINK_H
#define NETLINK_H

#include <libmnl/libmnl.h>

/* Begins a request whose zeroed header has `size` bytes. It is valid until the next one begins. */
struct nlmsghdr *netlink_begin(uint16_t type, uint16_t flags, size_t size);
/* Sends it, and hands each answer to `take`, which must send no request of its own. */
int netlink_ask(int family, struct nlmsghdr *request, void (*take)(const struct nlmsghdr *, void *),
		void *data);

/* Each gives NULL if the attribute, or the nest, is missing. */
const struct nlattr *netlink_attribute(const struct nlmsghdr *message, size_t header_size, uint16_t type);
const struct nlattr *netlink_nested(const struct nlattr *nest, uint16_t type);
bool netlink_text_is(const struct nlattr *attribute, const char *text);

#endif
