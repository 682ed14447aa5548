/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "redirect.h"
#include "traffic_control.h"

#include <linux/tc_act/tc_mirred.h>

/* The marks: a device's group, which it has from the moment that it exists, and a filter's cookie. */
#define DEVICE_GROUP 0x73687072
#define COOKIE "ingress-shaper"
#define DEVICE_NAME "shaper%x"
/* The device's alias says whether the interface's clsact qdisc was made for it. */
#define MADE_THE_QDISC "ingress-shaper, with its own clsact"

#define INGRESS TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_INGRESS)
#define EGRESS TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_EGRESS)
/* Late, so that other people's filters see packets first, as they did before. */
#define FIRST_PRIORITY 65000

struct device {
	unsigned int index;
	bool made_the_qdisc;
};

struct filters {
	struct tcmsg ours;
	unsigned int count, last_priority;
};

static struct nlmsghdr *begin_device(uint16_t type, uint16_t flags, unsigned int interface)
{
	struct nlmsghdr *request = netlink_begin(type, flags, sizeof(struct ifinfomsg));
	char name[IF_NAMESIZE];

	snprintf(name, sizeof(name), DEVICE_NAME, interface);
	mnl_attr_put_strz(request, IFLA_IFNAME, name);
	return request;
}

static const struct nlattr *link_attribute(const struct nlmsghdr *message, uint16_t type)
{
	return netlink_attribute(message, sizeof(struct ifinfomsg), type);
}

static bool is_our_device(const struct nlmsghdr *message)
{
	const struct nlattr *group = link_attribute(message, IFLA_GROUP);

	return group && mnl_attr_get_u32(group) == DEVICE_GROUP &&
	       netlink_text_is(netlink_nested(link_attribute(message, IFLA_LINKINFO), IFLA_INFO_KIND), "ifb");
}

static void take_device(const struct nlmsghdr *message, void *device)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);

	if (is_our_device(message))
		*(struct device *)device =
			(struct device){ link->ifi_index,
					 netlink_text_is(link_attribute(message, IFLA_IFALIAS),
							 MADE_THE_QDISC) };
}

static struct device find_device(unsigned int interface)
{
	struct device device = {};

	netlink_ask(NETLINK_ROUTE, begin_device(RTM_GETLINK, 0, interface), take_device, &device);
	return device;
}

unsigned int redirect_device(unsigned int interface)
{
	return find_device(interface).index;
}

int redirect_create_device(unsigned int interface)
{
	struct nlmsghdr *request = begin_device(RTM_NEWLINK, CREATE, interface);
	struct ifinfomsg *link = mnl_nlmsg_get_payload(request);
	struct nlattr *information;

	link->ifi_flags = link->ifi_change = IFF_UP;
	mnl_attr_put_u32(request, IFLA_GROUP, DEVICE_GROUP);
	information = mnl_attr_nest_start(request, IFLA_LINKINFO);
	mnl_attr_put_strz(request, IFLA_INFO_KIND, "ifb");
	mnl_attr_nest_end(request, information);
	return tc_send(request);
}

static void take_filter(const struct nlmsghdr *message, void *data)
{
	const struct tcmsg *filter = mnl_nlmsg_get_payload(message);
	const struct nlattr *options = netlink_attribute(message, sizeof(*filter), TCA_OPTIONS);
	struct filters *filters = data;

	filters->count++;
	if (TC_H_MAJ(filter->tcm_info) >> 16 > filters->last_priority)
		filters->last_priority = TC_H_MAJ(filter->tcm_info) >> 16;
	if (netlink_text_is(netlink_attribute(message, sizeof(*filter), TCA_KIND), "flower") &&
	    netlink_text_is(netlink_nested(netlink_nested(netlink_nested(options, TCA_FLOWER_ACT), 1),
					   TCA_ACT_COOKIE),
			    COOKIE))
		filters->ours = *filter;
}

/* Adds to what `filters` holds. */
static int list_filters(unsigned int interface, uint32_t hook, struct filters *filters)
{
	struct tcmsg place = { .tcm_ifindex = interface, .tcm_parent = hook };

	return netlink_ask(NETLINK_ROUTE, tc_begin(RTM_GETTFILTER, NLM_F_DUMP, place, NULL), take_filter,
			   filters);
}

static struct nlmsghdr *begin_qdisc(uint16_t type, uint16_t flags, unsigned int interface, const char *kind)
{
	return tc_begin(type, flags, (struct tcmsg){ .tcm_ifindex = interface, .tcm_parent = TC_H_CLSACT },
			kind);
}

static void take_qdisc(const struct nlmsghdr *message, void *data)
{
	const struct tcmsg *qdisc = mnl_nlmsg_get_payload(message);
	struct tcmsg *wanted = data;

	if (qdisc->tcm_ifindex == wanted->tcm_ifindex && qdisc->tcm_parent == TC_H_CLSACT)
		wanted->tcm_handle = qdisc->tcm_handle;
}

/* An ingress or clsact qdisc that is already there does just as well. */
static int provide_qdisc(unsigned int interface)
{
	struct tcmsg found = { .tcm_ifindex = interface };
	int result = netlink_ask(NETLINK_ROUTE, tc_begin(RTM_GETQDISC, NLM_F_DUMP, found, NULL), take_qdisc,
				 &found);
	struct nlmsghdr *request;

	if (result || found.tcm_handle)
		return result;
	request = begin_device(RTM_SETLINK, 0, interface);
	mnl_attr_put(request, IFLA_IFALIAS, strlen(MADE_THE_QDISC), MADE_THE_QDISC);
	return tc_send(request) ?: tc_send(begin_qdisc(RTM_NEWQDISC, CREATE, interface, "clsact"));
}

int redirect_start(unsigned int interface)
{
	struct tc_mirred mirred = { .action = TC_ACT_STOLEN, .eaction = TCA_EGRESS_REDIR };
	struct tcmsg place = { .tcm_ifindex = interface, .tcm_parent = INGRESS };
	struct filters present = { .last_priority = FIRST_PRIORITY - 1 };
	int result = provide_qdisc(interface) ?: list_filters(interface, INGRESS, &present);
	struct nlattr *options, *actions, *action, *parameters;
	struct nlmsghdr *request;

	if (result)
		return result;
	mirred.ifindex = redirect_device(interface);
	/* If the very last priority is taken, 0 lets the kernel choose a free one. */
	place.tcm_info = tc_filter_info((present.last_priority + 1) & 0xffff, ETH_P_ALL);
	request = tc_begin(RTM_NEWTFILTER, CREATE, place, "flower");
	options = mnl_attr_nest_start(request, TCA_OPTIONS);
	mnl_attr_put_u32(request, TCA_FLOWER_FLAGS, TCA_CLS_FLAGS_SKIP_HW);
	actions = mnl_attr_nest_start(request, TCA_FLOWER_ACT);
	action = mnl_attr_nest_start(request, 1);
	mnl_attr_put_strz(request, TCA_ACT_KIND, "mirred");
	mnl_attr_put_strz(request, TCA_ACT_COOKIE, COOKIE);
	parameters = mnl_attr_nest_start(request, TCA_ACT_OPTIONS);
	mnl_attr_put(request, TCA_MIRRED_PARMS, sizeof(mirred), &mirred);
	mnl_attr_nest_end(request, parameters);
	mnl_attr_nest_end(request, action);
	mnl_attr_nest_end(request, actions);
	mnl_attr_nest_end(request, options);
	return tc_send(request);
}

static int remove_filter(unsigned int interface)
{
	struct filters filters = {};
	int result = list_filters(interface, INGRESS, &filters);

	if (result || !filters.ours.tcm_handle)
		return result;
	return tc_send(tc_begin(RTM_DELTFILTER, 0, filters.ours, "flower"));
}

static int remove_qdisc_if_unused(unsigned int interface)
{
	struct filters filters = {};
	int result = list_filters(interface, INGRESS, &filters) ?: list_filters(interface, EGRESS, &filters);

	if (result || filters.count)
		return result;
	result = tc_send(begin_qdisc(RTM_DELQDISC, 0, interface, "clsact"));
	/* The qdisc or its interface has gone already, or another kind has taken its place. */
	return result == -ENODEV || result == -ENOENT || result == -EINVAL ? 0 : result;
}

/* The device goes last: without it the filter would drop every packet, and it marks what is left to do. */
int redirect_remove(unsigned int interface)
{
	struct device device = find_device(interface);
	int result = remove_filter(interface);

	if (!result && device.made_the_qdisc)
		result = remove_qdisc_if_unused(interface);
	return result || !device.index ? result : tc_send(begin_device(RTM_DELLINK, 0, interface));
}

int redirect_remove_all(void)
{
	struct if_nameindex *links = if_nameindex();
	int result = 0;

	if (!links)
		return -errno;
	for (const struct if_nameindex *link = links; link->if_index; link++) {
		unsigned int interface = link->if_index;

		/* A device of ours stands for its interface, which may no longer exist. */
		sscanf(link->if_name, DEVICE_NAME, &interface);
		result = redirect_remove(interface) ?: result;
	}
	if_freenameindex(links);
	return result;
}
