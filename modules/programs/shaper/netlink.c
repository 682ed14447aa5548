/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <string.h>

#include "netlink.h"

struct nlmsghdr *netlink_begin(uint16_t type, uint16_t flags, size_t size)
{
	static _Alignas(struct nlmsghdr) char buffer[1024];
	struct nlmsghdr *request = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	mnl_nlmsg_put_extra_header(request, size);
	return request;
}

struct taker {
	void (*take)(const struct nlmsghdr *, void *);
	void *data;
};

static int hand_over(const struct nlmsghdr *message, void *data)
{
	const struct taker *taker = data;

	if (taker->take)
		taker->take(message, taker->data);
	return MNL_CB_OK;
}

/* With a socket for each request, no answer is ever left over from one that failed. */
int netlink_ask(int family, struct nlmsghdr *request, void (*take)(const struct nlmsghdr *, void *),
		void *data)
{
	static _Alignas(struct nlmsghdr) char answers[32768];
	struct mnl_socket *socket = mnl_socket_open2(family, SOCK_CLOEXEC);
	struct taker taker = { take, data };
	ssize_t result;

	if (!socket)
		return -errno;
	result = mnl_socket_sendto(socket, request, request->nlmsg_len);
	while (result > 0 && (result = mnl_socket_recvfrom(socket, answers, sizeof(answers))) > 0)
		result = mnl_cb_run(answers, result, 0, 0, hand_over, &taker);
	result = result < 0 ? -errno : 0;
	mnl_socket_close(socket);
	return result;
}

const struct nlattr *netlink_attribute(const struct nlmsghdr *message, size_t header_size, uint16_t type)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, header_size)
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	return NULL;
}

const struct nlattr *netlink_nested(const struct nlattr *nest, uint16_t type)
{
	const struct nlattr *attribute;

	if (!nest)
		return NULL;
	mnl_attr_for_each_nested(attribute, nest)
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	return NULL;
}

bool netlink_text_is(const struct nlattr *attribute, const char *text)
{
	return attribute && mnl_attr_get_payload_len(attribute) == strlen(text) + 1 &&
	       !memcmp(mnl_attr_get_payload(attribute), text, strlen(text) + 1);
}
