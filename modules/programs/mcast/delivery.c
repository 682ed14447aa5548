// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sending: who gets a message, and waiting until all of them have room. */
#include <linux/filter.h>
#include <linux/uio.h>

#include "internal.h"

static void mcast_message_destruct(struct sk_buff *skb)
{
	put_pid(mcast_cb(skb)->creds.pid);
}

static struct sk_buff *mcast_message_new(struct mcast_sock *sender,
					 struct msghdr *msg, size_t len)
{
	size_t paged = len > SKB_MAX_ALLOC ? len : 0;
	struct sk_buff *skb;
	int err;

	BUILD_BUG_ON(MCAST_MAX_MESSAGE / PAGE_SIZE > MAX_SKB_FRAGS);
	skb = alloc_skb_with_frags(len - paged, paged, PAGE_ALLOC_COSTLY_ORDER,
				   &err, GFP_KERNEL_ACCOUNT);
	if (!skb)
		return ERR_PTR(-ENOMEM);
	skb_put(skb, len - paged);
	skb->data_len = paged;
	skb->len = len;
	skb_reset_network_header(skb);

	err = skb_copy_datagram_from_iter(skb, 0, &msg->msg_iter, len);
	if (err) {
		kfree_skb(skb);
		return ERR_PTR(err);
	}
	mcast_cb(skb)->sender = sender->id;
	mcast_creds_get(&mcast_cb(skb)->creds);
	skb->destructor = mcast_message_destruct;
	return skb;
}

/* Whether a message of @sender to the whole group is meant for @member. */
static bool mcast_reaches(const struct mcast_sock *sender,
			  unsigned long options,
			  const struct mcast_sock *member)
{
	if (member == sender)
		return options & BIT(MCAST_LOOPBACK);
	return member->id != MCAST_OWNER || options & BIT(MCAST_SEND_TO_PEER);
}

/* Unlike sk_filter(), this never trims: the other members share @skb. */
static bool mcast_wants(struct mcast_sock *member, struct sk_buff *skb)
{
	struct sk_filter *filter;
	bool wanted;

	if (!rcu_access_pointer(member->sk.sk_filter))
		return true;
	rcu_read_lock();
	filter = rcu_dereference(member->sk.sk_filter);
	wanted = !filter || bpf_prog_run_save_cb(filter->prog, skb);
	rcu_read_unlock();
	return wanted;
}

static bool mcast_blocks(const struct mcast_sock *member)
{
	return mcast_queue_full(&member->queue) &&
	       !member->group->drop_when_full;
}

static struct mcast_sock *mcast_addressee(struct mcast_group *group,
					  const struct sockaddr_mcast *to)
{
	struct mcast_name *name;

	if (to->smc_member)
		return mcast_joined(group, to->smc_member);
	name = mcast_name_find(group, to->smc_name);
	return name ? name->member : NULL;
}

/* Chains the recipients from @first. It may fail, so it queues nothing. */
static int mcast_select(struct mcast_sock *sender,
			const struct sockaddr_mcast *to, struct sk_buff *skb,
			struct mcast_sock **first)
{
	unsigned long options = READ_ONCE(sender->options);
	struct mcast_sock *member, **last = first;

	sender->waits_for = 0;
	if (to) {
		member = mcast_addressee(sender->group, to);
		if (!member)
			return -ESRCH;
		if (mcast_wants(member, skb)) {
			if (mcast_blocks(member)) {
				sender->waits_for = member->id;
				return -EAGAIN;
			}
			*last = member;
			last = &member->next_recipient;
		}
	} else {
		list_for_each_entry(member, &sender->group->members, link) {
			if (!mcast_reaches(sender, options, member) ||
			    !mcast_wants(member, skb))
				continue;
			if (mcast_blocks(member))
				return -EAGAIN;
			*last = member;
			last = &member->next_recipient;
		}
	}
	*last = NULL;
	return 0;
}

/* Queues @skb for all of its recipients, or for none. */
static int mcast_try_send(struct mcast_sock *sender,
			  const struct sockaddr_mcast *to, struct sk_buff *skb,
			  unsigned int *room_events)
{
	struct mcast_group *group = sender->group;
	struct mcast_sock *member;
	int err = -EPIPE;

	spin_lock(&group->lock);
	if (sender->state == MCAST_JOINED)
		err = mcast_select(sender, to, skb, &member);
	if (!err) {
		for (; member; member = member->next_recipient)
			mcast_deliver(member, skb);
	} else if (err == -EAGAIN) {
		mcast_await_room(sender);
		*room_events = sender->room_events;
	}
	spin_unlock(&group->lock);
	return err;
}

/* @to is one member, or NULL for the group. */
int mcast_send(struct mcast_sock *sender, const struct sockaddr_mcast *to,
	       struct msghdr *msg, size_t len)
{
	long timeout = sock_sndtimeo(&sender->sk, msg->msg_flags & MSG_DONTWAIT);
	unsigned int seen = 0;
	struct sk_buff *skb;
	long left;
	int err;

	for (;; timeout = left) {
		skb = mcast_message_new(sender, msg, len);
		if (IS_ERR(skb))
			return PTR_ERR(skb);
		err = mcast_try_send(sender, to, skb, &seen);
		/* No quota covers a sleeping sender, so it keeps no copy. */
		consume_skb(skb);
		if (err != -EAGAIN || !timeout)
			return err ?: len;

		iov_iter_revert(&msg->msg_iter, len);
		left = wait_event_interruptible_timeout(*sk_sleep(&sender->sk),
							READ_ONCE(sender->room_events) != seen,
							timeout);
		if (left < 0)
			return sock_intr_errno(timeout);
	}
}

static bool mcast_would_block(struct mcast_sock *sender)
{
	unsigned long options = READ_ONCE(sender->options);
	struct mcast_sock *member;

	if (sender->waits_for) {
		member = mcast_member_find(sender->group, sender->waits_for);
		return member && mcast_blocks(member);
	}
	list_for_each_entry(member, &sender->group->members, link)
		if (mcast_reaches(sender, options, member) &&
		    mcast_blocks(member))
			return true;
	return false;
}

/* For poll(). After a "no", sk_write_space() tells when to ask again. */
bool mcast_writable(struct mcast_sock *sender)
{
	bool blocked;

	spin_lock(&sender->group->lock);
	blocked = sender->state == MCAST_JOINED && mcast_would_block(sender);
	if (blocked)
		mcast_await_room(sender);
	spin_unlock(&sender->group->lock);
	return !blocked;
}
