/* SPDX-License-Identifier: MIT */
#include <arpa/inet.h>
#include <string.h>

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>

#include "flow.h"
#include "netlink.h"

/* The family, or 0 if this is no address of a single host. */
static int parse_address(const char *text, struct in6_addr *address)
{
	if (inet_pton(AF_INET6, text, address) > 0) {
		if (IN6_IS_ADDR_UNSPECIFIED(address) || IN6_IS_ADDR_LINKLOCAL(address) ||
		    IN6_IS_ADDR_MULTICAST(address))
			return 0;
		if (!IN6_IS_ADDR_V4MAPPED(address))
			return AF_INET6;
		/* A dual-stack socket names its IPv4 peers this way. */
		*address = (struct in6_addr){ .s6_addr32 = { address->s6_addr32[3] } };
	} else if (inet_pton(AF_INET, text, address) <= 0) {
		return 0;
	}
	return address->s6_addr32[0] && !IN_MULTICAST(ntohl(address->s6_addr32[0])) ? AF_INET : 0;
}

const char *flow_parse(struct flow *flow, const char *protocol, const char *local, uint16_t local_port,
		       const char *remote, uint16_t remote_port)
{
	int remote_family;

	*flow = (struct flow){ .local.port = htons(local_port), .remote.port = htons(remote_port) };
	flow->protocol = !strcmp(protocol, "tcp") ? IPPROTO_TCP : !strcmp(protocol, "udp") ? IPPROTO_UDP : 0;
	flow->family = parse_address(local, &flow->local.address);
	remote_family = parse_address(remote, &flow->remote.address);
	if (!flow->protocol)
		return "The protocol must be 'tcp' or 'udp'";
	if (!flow->family || !remote_family)
		return "Each address must be numeric, and no wildcard, multicast or IPv6 link-local address";
	if (flow->family != remote_family)
		return "The addresses must both be IPv4 or both be IPv6";
	return local_port && remote_port ? NULL : "A port cannot be 0";
}

size_t flow_address_size(const struct flow *flow)
{
	return flow->family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static bool same_endpoint(const struct endpoint *one, const struct endpoint *other)
{
	return one->port == other->port && IN6_ARE_ADDR_EQUAL(&one->address, &other->address);
}

bool flow_equal(const struct flow *one, const struct flow *other)
{
	return one->family == other->family && one->protocol == other->protocol &&
	       same_endpoint(&one->local, &other->local) && same_endpoint(&one->remote, &other->remote);
}

static void take_route(const struct nlmsghdr *message, void *interface)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	const struct nlattr *index = netlink_attribute(message, sizeof(*route), RTA_OIF);

	if (index && route->rtm_type == RTN_UNICAST)
		*(unsigned int *)interface = mnl_attr_get_u32(index);
}

unsigned int flow_interface(const struct flow *flow)
{
	struct nlmsghdr *request = netlink_begin(RTM_GETROUTE, 0, sizeof(struct rtmsg));
	struct rtmsg *route = mnl_nlmsg_get_payload(request);
	size_t size = flow_address_size(flow);
	unsigned int interface = 0;

	route->rtm_family = flow->family;
	route->rtm_dst_len = route->rtm_src_len = 8 * size;
	mnl_attr_put(request, RTA_DST, size, &flow->remote.address);
	mnl_attr_put(request, RTA_SRC, size, &flow->local.address);
	netlink_ask(NETLINK_ROUTE, request, take_route, &interface);
	return interface;
}

static void take_owner(const struct nlmsghdr *message, void *owner)
{
	const struct inet_diag_msg *socket = mnl_nlmsg_get_payload(message);

	/* A closed connection lingers without an inode, and belongs to nobody. */
	if (socket->idiag_inode)
		*(uid_t *)owner = socket->idiag_uid;
}

bool flow_is_foreign(const struct flow *flow, uid_t user)
{
	struct nlmsghdr *request = netlink_begin(SOCK_DIAG_BY_FAMILY, 0, sizeof(struct inet_diag_req_v2));
	struct inet_diag_req_v2 *query = mnl_nlmsg_get_payload(request);
	/* The kernel takes the source to be the local end for TCP, and the remote end for UDP. */
	const struct endpoint *source = flow->protocol == IPPROTO_TCP ? &flow->local : &flow->remote;
	const struct endpoint *destination = flow->protocol == IPPROTO_TCP ? &flow->remote : &flow->local;
	uid_t owner = user;

	query->sdiag_family = flow->family;
	query->sdiag_protocol = flow->protocol;
	query->id.idiag_sport = source->port;
	query->id.idiag_dport = destination->port;
	query->id.idiag_cookie[0] = query->id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
	memcpy(query->id.idiag_src, &source->address, sizeof(source->address));
	memcpy(query->id.idiag_dst, &destination->address, sizeof(destination->address));
	netlink_ask(NETLINK_SOCK_DIAG, request, take_owner, &owner);
	return owner != user;
}
