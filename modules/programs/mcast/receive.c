// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Receiving: waiting for the next message, and saying who sent it. */
#include <linux/string.h>
#include <linux/uio.h>

#include "internal.h"

/* Returns NULL once the member has left its group and read everything. */
static struct sk_buff *mcast_next_message(struct mcast_sock *member, int flags,
					  struct mcast_taken *taken)
{
	long timeout = sock_rcvtimeo(&member->sk, flags & MSG_DONTWAIT);
	enum mcast_state state;
	struct sk_buff *skb;
	long left;

	for (;; timeout = left) {
		state = mcast_state(member);
		if (state < MCAST_JOINED)
			return ERR_PTR(-ENOTCONN);
		skb = mcast_queue_take(&member->queue, flags & MSG_PEEK, taken);
		if (skb || state == MCAST_LEFT)
			break;
		if (!timeout)
			return ERR_PTR(-EAGAIN);
		left = wait_event_interruptible_timeout(*sk_sleep(&member->sk),
							mcast_has_news(member),
							timeout);
		if (left < 0)
			return ERR_PTR(sock_intr_errno(timeout));
	}
	if (taken->made_room) {
		spin_lock(&member->group->lock);
		mcast_announce_room(member->group);
		spin_unlock(&member->group->lock);
	}
	return skb;
}

static void mcast_describe_sender(struct mcast_sock *member, struct msghdr *msg,
				  const struct mcast_skb_cb *cb)
{
	struct sockaddr_mcast *from = msg->msg_name;
	struct ucred creds;

	if (from) {
		memset(from, 0, MCAST_ADDRESS_HEAD);
		from->smc_family = AF_MCAST;
		from->smc_member = cb->sender;
		msg->msg_namelen = MCAST_ADDRESS_HEAD;
	}
	if (test_bit(MCAST_PASSCRED, &member->options)) {
		creds = mcast_creds_view(&cb->creds);
		put_cmsg(msg, SOL_SOCKET, SCM_CREDENTIALS, sizeof(creds), &creds);
	}
}

/* On a bus, a prefix takes the place of the index that the filters read. */
static int mcast_copy_message(const struct mcast_sock *member,
			      const struct sk_buff *skb,
			      const struct mcast_taken *taken,
			      struct msghdr *msg, size_t len, int flags)
{
	size_t skipped = member->peer ? sizeof(struct mcast_bus_index) : 0;
	size_t added = member->peer ? sizeof(struct mcast_bus_prefix) : 0;
	size_t whole = added + skb->len - skipped;
	struct mcast_bus_prefix prefix = {
		.stream = taken->mark,
		.waiting = taken->waiting,
	};

	if (len < whole)
		msg->msg_flags |= MSG_TRUNC;
	else
		len = whole;
	if (added && copy_to_iter(&prefix, sizeof(prefix), &msg->msg_iter) != added)
		return -EFAULT;
	return skb_copy_datagram_msg(skb, skipped, msg, len - added) ?:
	       flags & MSG_TRUNC ? whole : len;
}

int mcast_recvmsg(struct socket *sock, struct msghdr *msg, size_t len,
		  int flags)
{
	struct mcast_sock *member = mcast_sk(sock->sk);
	struct mcast_taken taken = {};
	struct sk_buff *skb;
	int result;

	if (flags & (MSG_OOB | MSG_ERRQUEUE))
		return -EOPNOTSUPP;
	if (member->peer && len < sizeof(struct mcast_bus_prefix))
		return -EINVAL;
	skb = mcast_next_message(member, flags, &taken);
	if (IS_ERR(skb))
		return PTR_ERR(skb);
	if (!skb)
		return sock->type == SOCK_SEQPACKET ? 0 : -ECONNRESET;

	result = mcast_copy_message(member, skb, &taken, msg, len, flags);
	if (result >= 0)
		mcast_describe_sender(member, msg, mcast_cb(skb));
	consume_skb(skb);
	return result;
}
