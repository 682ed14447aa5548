/* SPDX-License-Identifier: MIT */
/* What the requests for qdiscs, classes and filters share. */
#ifndef TRAFFIC_CONTROL_H
#define TRAFFIC_CONTROL_H

#include <arpa/inet.h>

#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include "netlink.h"

#define CREATE (NLM_F_CREATE | NLM_F_EXCL)

static inline struct nlmsghdr *tc_begin(uint16_t type, uint16_t flags, struct tcmsg place, const char *kind)
{
	struct nlmsghdr *request = netlink_begin(type, flags, sizeof(place));

	*(struct tcmsg *)mnl_nlmsg_get_payload(request) = place;
	if (kind)
		mnl_attr_put_strz(request, TCA_KIND, kind);
	return request;
}

static inline uint32_t tc_filter_info(uint16_t priority, uint16_t protocol)
{
	return TC_H_MAKE((uint32_t)priority << 16, htons(protocol));
}

static inline int tc_send(struct nlmsghdr *request)
{
	return netlink_ask(NETLINK_ROUTE, request, NULL, NULL);
}

#endif
