// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Who gets a D-Bus message, if the daemon can be left out. */
#include <linux/filter.h>
#include <linux/moduleparam.h>
#include <linux/uio.h>

#include "bus.h"

static atomic_long_t bus_messages;

static int mcast_bus_show_messages(char *text, const struct kernel_param *param)
{
	return sprintf(text, "%lu\n", atomic_long_read(&bus_messages));
}

static int mcast_bus_read_only(const char *text, const struct kernel_param *param)
{
	return -EPERM;
}

static const struct kernel_param_ops bus_messages_ops = {
	.get = mcast_bus_show_messages,
	.set = mcast_bus_read_only,
};
module_param_cb(bus_messages, &bus_messages_ops, NULL, 0444);
MODULE_PARM_DESC(bus_messages, "D-Bus messages that were routed in the kernel");

static bool mcast_bus_can_take(const struct mcast_sock *member)
{
	return member->peer->open && !member->peer->deaf &&
	       !mcast_queue_full(&member->queue);
}

/* Returns @caller's number of calls if there is no such call. */
static u32 mcast_bus_find_call(const struct mcast_peer *caller, u64 callee,
			       u32 serial)
{
	u32 at;

	for (at = 0; at < caller->nr_calls; at++)
		if (caller->calls[at].serial == serial &&
		    caller->calls[at].callee == callee)
			break;
	return at;
}

static bool mcast_bus_await_reply(struct mcast_peer *caller, u64 callee,
				  u32 serial)
{
	if (caller->nr_calls >= caller->max_calls ||
	    serial <= caller->serial_floor ||
	    mcast_bus_find_call(caller, callee, serial) < caller->nr_calls)
		return false;
	caller->calls[caller->nr_calls++] =
		(struct mcast_awaited) { .callee = callee, .serial = serial };
	return true;
}

static bool mcast_bus_accept_reply(struct mcast_peer *caller, u64 callee,
				   u32 serial)
{
	u32 at = mcast_bus_find_call(caller, callee, serial);

	if (at == caller->nr_calls)
		return false;
	mcast_peer_forget_call(caller, at);
	return true;
}

static bool mcast_bus_unicast(struct mcast_sock *sender, struct sk_buff *skb,
			      const struct mcast_envelope *envelope)
{
	struct mcast_name *name;
	struct mcast_sock *to;

	name = mcast_name_find(sender->group, envelope->destination);
	if (!name || !mcast_bus_can_take(name->member))
		return false;
	to = name->member;
	if (envelope->wants_reply &&
	    !mcast_bus_await_reply(sender->peer, to->id, envelope->serial))
		return false;
	if ((envelope->type == DBUS_RETURN || envelope->type == DBUS_ERROR) &&
	    !mcast_bus_accept_reply(to->peer, sender->id, envelope->reply_serial))
		return false;
	mcast_deliver(to, skb);
	return true;
}

static u32 mcast_bus_filter(const struct mcast_filters *filters,
			    struct sk_buff *skb)
{
	u32 at, verdict = MCAST_BUS_IGNORE;

	rcu_read_lock();
	for (at = 0; at < filters->count && verdict == MCAST_BUS_IGNORE; at++)
		verdict = bpf_prog_run_save_cb(filters->programs[at], skb);
	rcu_read_unlock();
	if (verdict == MCAST_BUS_IGNORE && filters->overflowed)
		return MCAST_BUS_ASK;
	return verdict;
}

/* The owner is never open, so what its filter wants goes to the daemon. */
static bool mcast_bus_broadcast(struct mcast_group *group, struct sk_buff *skb)
{
	struct mcast_sock *member, *first, **last = &first;
	u32 verdict;

	list_for_each_entry(member, &group->members, link) {
		verdict = mcast_bus_filter(&member->peer->filters, skb);
		if (verdict == MCAST_BUS_IGNORE)
			continue;
		if (verdict != MCAST_BUS_DELIVER || !mcast_bus_can_take(member))
			return false;
		*last = member;
		last = &member->next_recipient;
	}
	*last = NULL;
	for (member = first; member; member = member->next_recipient)
		mcast_deliver(member, skb);
	return true;
}

int mcast_bus_send(struct mcast_sock *sender, struct msghdr *msg, size_t len)
{
	struct mcast_group *group = sender->group;
	struct mcast_envelope envelope;
	struct mcast_bus_prefix prefix;
	size_t size = len - sizeof(prefix);
	struct sk_buff *skb;
	int err = -EREMOTE;

	if (msg->msg_namelen || len < sizeof(prefix))
		return -EINVAL;
	if (!copy_from_iter_full(&prefix, sizeof(prefix), &msg->msg_iter))
		return -EFAULT;
	if (size > READ_ONCE(group->max_message))
		return -EREMOTE;
	skb = mcast_bus_message_new(sender, &msg->msg_iter, size, &envelope);
	if (IS_ERR(skb))
		return PTR_ERR(skb);

	spin_lock(&group->lock);
	if (sender->state != MCAST_JOINED) {
		err = -EPIPE;
	} else if (size <= group->max_message && sender->peer->open &&
		   sender->peer->handled == prefix.stream &&
		   (envelope.destination ?
		    mcast_bus_unicast(sender, skb, &envelope) :
		    mcast_bus_broadcast(group, skb))) {
		atomic_long_inc(&bus_messages);
		err = 0;
	}
	spin_unlock(&group->lock);
	consume_skb(skb);
	return err ?: len;
}
