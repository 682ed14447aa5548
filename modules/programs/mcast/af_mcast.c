// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The address family AF_MCAST: its sockets, their addresses and their calls. */
#include <linux/module.h>
#include <linux/net.h>
#include <linux/poll.h>
#include <linux/string.h>

#include "internal.h"

/* Copies an address, which may stop anywhere in its name. */
static int mcast_address(struct sockaddr_mcast *to, const void *from, int len)
{
	if (len < (int)MCAST_ADDRESS_HEAD || len > sizeof(*to))
		return -EINVAL;
	memcpy(to, from, len);
	if (len < sizeof(*to))
		to->smc_name[len - MCAST_ADDRESS_HEAD] = '\0';
	else if (!memchr(to->smc_name, '\0', MCAST_NAME_SIZE))
		return -ENAMETOOLONG;

	if (to->smc_family != AF_MCAST)
		return -EAFNOSUPPORT;
	if (to->smc_zero[0] || to->smc_zero[1] || to->smc_zero[2])
		return -EINVAL;
	/* A number or a name, not both. */
	return !to->smc_member == !to->smc_name[0] ? -EINVAL : 0;
}

static int mcast_reserve(struct mcast_sock *member)
{
	unsigned int limit = READ_ONCE(member->sk.sk_rcvbuf);
	size_t bytes;
	int err;

	/* Any member may be the last one to keep its group allocated. */
	bytes = mcast_queue_worst_case(limit) + sizeof(struct mcast_group) +
		MCAST_MAX_NAMES * roundup_pow_of_two(sizeof(struct mcast_name));
	err = mcast_quota_reserve(member->payer, bytes);
	if (err)
		return err;
	member->reserved = bytes;
	return mcast_queue_alloc(&member->queue, limit);
}

static void mcast_unreserve(struct mcast_sock *member)
{
	mcast_queue_free(&member->queue);
	if (member->reserved)
		mcast_quota_return(member->payer, member->reserved);
	member->reserved = 0;
}

static int mcast_attach(struct sock *sk, const void *address, int len,
			int (*enter)(struct mcast_sock *, const char *))
{
	struct mcast_sock *member = mcast_sk(sk);
	struct sockaddr_mcast group;
	int err;

	err = mcast_address(&group, address, len);
	if (err || group.smc_member)
		return err ?: -EINVAL;

	lock_sock(sk);
	if (mcast_state(member) != MCAST_NEW) {
		err = -EISCONN;
	} else {
		err = mcast_reserve(member) ?: enter(member, group.smc_name);
		if (err)
			mcast_unreserve(member);
	}
	release_sock(sk);
	return err;
}

static int mcast_bind(struct socket *sock, struct sockaddr_unsized *address,
		      int len)
{
	return mcast_attach(sock->sk, address, len, mcast_group_create);
}

static int mcast_connect(struct socket *sock, struct sockaddr_unsized *address,
			 int len, int flags)
{
	struct mcast_sock *member = mcast_sk(sock->sk);
	long timeout = sock_sndtimeo(sock->sk, flags & O_NONBLOCK);
	int err = -EALREADY;

	/* A call that a signal restarts goes on waiting for the owner. */
	if (READ_ONCE(sock->state) != SS_CONNECTING) {
		err = mcast_attach(sock->sk, address, len, mcast_group_join);
		if (err)
			return err;
		WRITE_ONCE(sock->state, SS_CONNECTING);
		err = -EINPROGRESS;
	}
	if (wait_event_interruptible_timeout(*sk_sleep(sock->sk),
					     mcast_state(member) != MCAST_APPLYING,
					     timeout) < 0)
		return sock_intr_errno(timeout);
	if (mcast_state(member) == MCAST_APPLYING)
		return err;
	WRITE_ONCE(sock->state, SS_CONNECTED);
	return sock_error(sock->sk);
}

static int mcast_getname(struct socket *sock, struct sockaddr *address, int peer)
{
	struct sockaddr_mcast *own = (struct sockaddr_mcast *)address;
	struct mcast_sock *member = mcast_sk(sock->sk);

	memset(own, 0, sizeof(*own));
	own->smc_family = AF_MCAST;
	if (mcast_state(member) == MCAST_NEW)
		return peer ? -ENOTCONN : MCAST_ADDRESS_HEAD;
	if (!peer) {
		own->smc_member = member->id;
		return MCAST_ADDRESS_HEAD;
	}
	memcpy(own->smc_name, member->group->name, MCAST_NAME_SIZE);
	return sizeof(*own);
}

static int mcast_sendmsg(struct socket *sock, struct msghdr *msg, size_t len)
{
	struct mcast_sock *sender = mcast_sk(sock->sk);
	struct sockaddr_mcast to;
	int err;

	if (msg->msg_flags & MSG_OOB || msg->msg_controllen)
		return -EOPNOTSUPP;
	if (len > MCAST_MAX_MESSAGE && !sender->peer)
		return -EMSGSIZE;
	if (mcast_state(sender) < MCAST_JOINED)
		return -ENOTCONN;
	if (sender->peer)
		return mcast_bus_send(sender, msg, len);
	if (!msg->msg_namelen)
		return mcast_send(sender, NULL, msg, len);
	err = mcast_address(&to, msg->msg_name, msg->msg_namelen);
	return err ?: mcast_send(sender, &to, msg, len);
}

static __poll_t mcast_poll(struct file *file, struct socket *sock,
			   poll_table *wait)
{
	struct mcast_sock *member = mcast_sk(sock->sk);
	enum mcast_state state;
	__poll_t mask = 0;

	sock_poll_wait(file, sock, wait);
	state = mcast_state(member);
	if (state < MCAST_JOINED)
		return 0;

	if (READ_ONCE(sock->sk->sk_err))
		mask |= EPOLLERR;
	if (state == MCAST_LEFT)
		mask |= EPOLLHUP | EPOLLRDHUP;
	if (mcast_has_news(member))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (member->id == MCAST_OWNER && !list_empty(&member->group->applicants))
		mask |= EPOLLPRI;
	/* This walks the group, so spare those who only read. */
	if (poll_requested_events(wait) & (EPOLLOUT | EPOLLWRNORM) &&
	    mcast_writable(member))
		mask |= EPOLLOUT | EPOLLWRNORM;
	return mask;
}

static int mcast_release(struct socket *sock)
{
	struct mcast_sock *member;

	if (!sock->sk)
		return 0;
	member = mcast_sk(sock->sk);
	/* Others reach a socket only under its group's lock, so none does after. */
	if (member->group) {
		mcast_group_leave(member);
		mcast_group_put(member->group);
		put_pid(member->creds.pid);
	}
	mcast_unreserve(member);
	mcast_peer_free(member->peer);
	sock_orphan(sock->sk);
	sock->sk = NULL;
	sock_put(&member->sk);
	return 0;
}

static const struct proto_ops mcast_ops = {
	.family		= PF_MCAST,
	.owner		= THIS_MODULE,
	.release	= mcast_release,
	.bind		= mcast_bind,
	.connect	= mcast_connect,
	.socketpair	= sock_no_socketpair,
	.accept		= sock_no_accept,
	.getname	= mcast_getname,
	.poll		= mcast_poll,
	.ioctl		= sock_no_ioctl,
	.listen		= sock_no_listen,
	.shutdown	= mcast_bus_shutdown,
	.setsockopt	= mcast_setsockopt,
	.getsockopt	= mcast_getsockopt,
	.sendmsg	= mcast_sendmsg,
	.recvmsg	= mcast_recvmsg,
	.mmap		= sock_no_mmap,
};

static struct proto mcast_proto = {
	.name		= "MCAST",
	.owner		= THIS_MODULE,
	.obj_size	= sizeof(struct mcast_sock),
};

static int mcast_create(struct net *net, struct socket *sock, int protocol,
			int kern)
{
	struct mcast_peer *peer = NULL;
	struct mcast_sock *member;
	struct sock *sk;

	if (sock->type != SOCK_DGRAM && sock->type != SOCK_SEQPACKET)
		return -ESOCKTNOSUPPORT;
	if (protocol == MCAST_PROTO_BUS && sock->type == SOCK_SEQPACKET) {
		peer = mcast_peer_new();
		if (!peer)
			return -ENOMEM;
	} else if (protocol) {
		return -EPROTONOSUPPORT;
	}

	sk = sk_alloc(net, PF_MCAST, GFP_KERNEL_ACCOUNT, &mcast_proto, kern);
	if (!sk) {
		mcast_peer_free(peer);
		return -ENOMEM;
	}
	sock->ops = &mcast_ops;
	sock_init_data(sock, sk);
	sk->sk_protocol = protocol;

	member = mcast_sk(sk);
	member->peer = peer;
	member->payer = current_uid();
	spin_lock_init(&member->queue.lock);
	INIT_LIST_HEAD(&member->names);
	INIT_LIST_HEAD(&member->waiting);
	return 0;
}

static const struct net_proto_family mcast_family = {
	.family	= PF_MCAST,
	.create	= mcast_create,
	.owner	= THIS_MODULE,
};

static int __init mcast_init(void)
{
	int err;

	BUILD_BUG_ON(sizeof(struct sockaddr_mcast) >
		     sizeof(struct __kernel_sockaddr_storage));
	err = proto_register(&mcast_proto, 1);
	if (err)
		return err;
	err = sock_register(&mcast_family);
	if (err)
		proto_unregister(&mcast_proto);
	return err;
}

static void __exit mcast_exit(void)
{
	sock_unregister(PF_MCAST);
	proto_unregister(&mcast_proto);
	WARN_ON(!mcast_quota_unused());
}

module_init(mcast_init);
module_exit(mcast_exit);

MODULE_DESCRIPTION("Multicast local sockets");
MODULE_LICENSE("Dual MIT/GPL");
