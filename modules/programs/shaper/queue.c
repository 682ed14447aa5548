/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "queue.h"
#include "settings.h"
#include "traffic_control.h"

#include <linux/gen_stats.h>

#define ROOT TC_H_MAKE(1 << 16, 0)
#define BACKGROUND TC_H_MAKE(ROOT, 1)
#define PACKETS 1000
#define BURST_NS 2000000
#define NS_PER_TICK 64
#define CODEL_TARGETS_PER_INTERVAL 5

static struct tcmsg place(unsigned int ifb, uint32_t parent, uint32_t handle)
{
	return (struct tcmsg){ .tcm_ifindex = ifb, .tcm_parent = parent, .tcm_handle = handle };
}

static int create_root(unsigned int ifb)
{
	struct nlmsghdr *request = tc_begin(RTM_NEWQDISC, CREATE, place(ifb, TC_H_ROOT, ROOT), "htb");
	struct nlattr *options = mnl_attr_nest_start(request, TCA_OPTIONS);
	struct tc_htb_glob htb = { .version = TC_HTB_PROTOVER,
				   .rate2quantum = 10,
				   .defcls = TC_H_MIN(BACKGROUND) };

	mnl_attr_put(request, TCA_HTB_INIT, sizeof(htb), &htb);
	mnl_attr_put_u32(request, TCA_HTB_DIRECT_QLEN, PACKETS);
	mnl_attr_nest_end(request, options);
	return tc_send(request);
}

/* Fair queueing lets ARP, DNS and other sparse traffic pass the downloads. */
static int create_leaf(unsigned int ifb)
{
	struct nlmsghdr *request = tc_begin(RTM_NEWQDISC, CREATE, place(ifb, BACKGROUND, 0), "fq_codel");
	struct nlattr *options = mnl_attr_nest_start(request, TCA_OPTIONS);

	mnl_attr_put_u32(request, TCA_FQ_CODEL_LIMIT, PACKETS);
	mnl_attr_put_u32(request, TCA_FQ_CODEL_TARGET, settings.queue_delay);
	mnl_attr_put_u32(request, TCA_FQ_CODEL_INTERVAL, CODEL_TARGETS_PER_INTERVAL * settings.queue_delay);
	mnl_attr_nest_end(request, options);
	return tc_send(request);
}

int queue_create(unsigned int ifb, uint64_t limit)
{
	return create_root(ifb) ?: queue_set_limit(ifb, limit) ?: create_leaf(ifb);
}

int queue_set_limit(unsigned int ifb, uint64_t limit)
{
	struct nlmsghdr *request = tc_begin(RTM_NEWTCLASS, NLM_F_CREATE, place(ifb, ROOT, BACKGROUND), "htb");
	struct nlattr *options = mnl_attr_nest_start(request, TCA_OPTIONS);
	struct tc_ratespec rate = { .rate = limit / 8, .linklayer = TC_LINKLAYER_ETHERNET };
	struct tc_htb_opt htb = { .rate = rate, .ceil = rate, .quantum = ETH_FRAME_LEN };

	htb.buffer = htb.cbuffer = BURST_NS / NS_PER_TICK;
	mnl_attr_put(request, TCA_HTB_PARMS, sizeof(htb), &htb);
	mnl_attr_nest_end(request, options);
	return tc_send(request);
}

static void take_bytes(const struct nlmsghdr *message, void *bytes)
{
	const struct nlattr *statistics = netlink_attribute(message, sizeof(struct tcmsg), TCA_STATS2);
	const struct nlattr *basic = netlink_nested(statistics, TCA_STATS_BASIC);
	const struct tcmsg *class = mnl_nlmsg_get_payload(message);

	if (basic && class->tcm_handle == BACKGROUND)
		memcpy(bytes, mnl_attr_get_payload(basic), sizeof(uint64_t));
}

int queue_background_bytes(unsigned int ifb, uint64_t *bytes)
{
	struct nlmsghdr *request = tc_begin(RTM_GETTCLASS, NLM_F_DUMP, place(ifb, ROOT, 0), NULL);

	return netlink_ask(NETLINK_ROUTE, request, take_bytes, bytes);
}

static struct nlmsghdr *begin_filter(uint16_t type, uint16_t flags, unsigned int ifb, uint32_t id, bool ipv4)
{
	struct tcmsg filter = place(ifb, ROOT, id);

	filter.tcm_info = ipv4 ? tc_filter_info(4, ETH_P_IP) : tc_filter_info(6, ETH_P_IPV6);
	return tc_begin(type, flags, filter, "flower");
}

int queue_exempt(unsigned int ifb, uint32_t id, const struct flow *flow)
{
	bool ipv4 = flow->family == AF_INET, tcp = flow->protocol == IPPROTO_TCP;
	struct nlmsghdr *request = begin_filter(RTM_NEWTFILTER, CREATE, ifb, id, ipv4);
	struct nlattr *options = mnl_attr_nest_start(request, TCA_OPTIONS);
	size_t size = flow_address_size(flow);

	/* HTB sends a packet that is classified to the qdisc itself without any limit. */
	mnl_attr_put_u32(request, TCA_FLOWER_CLASSID, ROOT);
	mnl_attr_put_u32(request, TCA_FLOWER_FLAGS, TCA_CLS_FLAGS_SKIP_HW);
	mnl_attr_put_u16(request, TCA_FLOWER_KEY_ETH_TYPE, htons(ipv4 ? ETH_P_IP : ETH_P_IPV6));
	mnl_attr_put_u8(request, TCA_FLOWER_KEY_IP_PROTO, flow->protocol);
	mnl_attr_put(request, ipv4 ? TCA_FLOWER_KEY_IPV4_SRC : TCA_FLOWER_KEY_IPV6_SRC, size,
		     &flow->remote.address);
	mnl_attr_put(request, ipv4 ? TCA_FLOWER_KEY_IPV4_DST : TCA_FLOWER_KEY_IPV6_DST, size,
		     &flow->local.address);
	mnl_attr_put_u16(request, tcp ? TCA_FLOWER_KEY_TCP_SRC : TCA_FLOWER_KEY_UDP_SRC, flow->remote.port);
	mnl_attr_put_u16(request, tcp ? TCA_FLOWER_KEY_TCP_DST : TCA_FLOWER_KEY_UDP_DST, flow->local.port);
	mnl_attr_nest_end(request, options);
	return tc_send(request);
}

int queue_end_exemption(unsigned int ifb, uint32_t id, const struct flow *flow)
{
	return tc_send(begin_filter(RTM_DELTFILTER, 0, ifb, id, flow->family == AF_INET));
}
