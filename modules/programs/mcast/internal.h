/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Multicast local sockets.
 *
 * A message is one skb, and each recipient's queue holds a reference to it.
 * Queues are rings that are allocated on joining, so nothing can fail between
 * the first recipient and the last: that makes delivery atomic. The group's
 * lock is held for all that time: that gives every member the same order.
 *
 * Locks nest in this order:
 *	lock_sock()		joining happens once
 *	mcast_groups_lock	the table of groups
 *	mcast_group.lock	membership, names and delivery
 *	mcast_queue.lock	one queue; all that a reader normally takes
 */
#ifndef _MCAST_INTERNAL_H
#define _MCAST_INTERNAL_H

#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/skbuff.h>
#include <linux/stringhash.h>
#include <net/sock.h>

#include "mcast-bus.h"

#define MCAST_ADDRESS_HEAD offsetof(struct sockaddr_mcast, smc_name)

struct mcast_creds {
	struct pid	*pid;
	kuid_t		uid;
	kgid_t		gid;
};

struct mcast_skb_cb {
	u64			sender;
	struct mcast_creds	creds;
};

struct mcast_slot {
	struct sk_buff	*skb;
	u64		mark;
	bool		follows_loss;
};

struct mcast_queue {
	spinlock_t		lock;		/* protects all that follows */
	struct mcast_slot	*slots;
	unsigned int		mask;
	unsigned int		head;		/* the next slot to read */
	unsigned int		tail;		/* the next slot to write */
	unsigned int		bytes;
	unsigned int		limit;
	bool			ends_in_loss;
	u64			lost;

	u64			mark;		/* under the group's lock */
};

/* What else a reader learns when it takes a message. */
struct mcast_taken {
	bool		made_room;
	unsigned int	waiting;
	u64		mark;		/* the queue's, when it was put */
};

enum mcast_state {
	MCAST_NEW,
	MCAST_APPLYING,
	MCAST_JOINED,
	MCAST_LEFT,
};

struct mcast_sock {
	struct sock		sk;
	struct mcast_queue	queue;
	struct mcast_peer	*peer;		/* only with MCAST_PROTO_BUS */
	unsigned long		options;	/* a bit for each that is on */
	kuid_t			payer;
	size_t			reserved;	/* of the payer's quota */

	/* Set once. A state other than MCAST_NEW publishes them. */
	struct mcast_group	*group;
	u64			id;
	struct mcast_creds	creds;

	/* Written under the group's lock. */
	enum mcast_state	state;
	struct list_head	link;		/* in members or applicants */
	struct hlist_node	by_id;
	struct list_head	names;
	unsigned int		nr_names;
	struct list_head	waiting;
	unsigned int		room_events;
	u64			waits_for;	/* a full addressee, or 0 */
	struct mcast_sock	*next_recipient;
};

struct mcast_name {
	struct hlist_node	by_text;
	struct list_head	link;
	struct mcast_sock	*member;
	char			text[MCAST_NAME_SIZE];
};

struct mcast_group {
	struct kref		ref;
	struct hlist_node	by_name;
	const struct net	*net;
	int			type;
	int			protocol;
	char			name[MCAST_NAME_SIZE];

	spinlock_t		lock;		/* protects all that follows */
	bool			drop_when_full;
	u32			max_message;	/* of a bus */
	u64			last_id;
	unsigned int		size;
	struct list_head	members;
	struct list_head	applicants;
	struct list_head	waiting;	/* members that wait for room */
	DECLARE_HASHTABLE(ids, 7);
	DECLARE_HASHTABLE(names, 7);
};

static inline struct mcast_sock *mcast_sk(struct sock *sk)
{
	return container_of(sk, struct mcast_sock, sk);
}

static inline struct mcast_skb_cb *mcast_cb(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct mcast_skb_cb) > sizeof(skb->cb));
	return (struct mcast_skb_cb *)skb->cb;
}

static inline enum mcast_state mcast_state(const struct mcast_sock *member)
{
	/* Pairs with mcast_set_state(). */
	return smp_load_acquire(&member->state);
}

static inline unsigned int mcast_hash(const void *salt, const char *name)
{
	return full_name_hash(salt, name, strlen(name));
}

static inline void mcast_creds_get(struct mcast_creds *creds)
{
	creds->pid = get_pid(task_tgid(current));
	current_uid_gid(&creds->uid, &creds->gid);
}

static inline struct ucred mcast_creds_view(const struct mcast_creds *creds)
{
	return (struct ucred) {
		.pid = pid_vnr(creds->pid),
		.uid = from_kuid_munged(current_user_ns(), creds->uid),
		.gid = from_kgid_munged(current_user_ns(), creds->gid),
	};
}

/* Only senders add to a queue, so under the group's lock "not full" lasts. */
static inline bool mcast_queue_full(const struct mcast_queue *queue)
{
	return READ_ONCE(queue->bytes) >= queue->limit;
}

static inline bool mcast_queue_readable(const struct mcast_queue *queue)
{
	return READ_ONCE(queue->bytes) || READ_ONCE(queue->ends_in_loss);
}

static inline bool mcast_has_news(const struct mcast_sock *member)
{
	return mcast_queue_readable(&member->queue) ||
	       mcast_state(member) == MCAST_LEFT;
}

/* af_mcast.c calls these files, and each calls only those after it. */

/* options.c */
int mcast_setsockopt(struct socket *sock, int level, int option,
		     sockptr_t value, unsigned int len);
int mcast_getsockopt(struct socket *sock, int level, int option,
		     char __user *value, int __user *value_len);

/* receive.c */
int mcast_recvmsg(struct socket *sock, struct msghdr *msg, size_t len,
		  int flags);

/* bus_owner.c */
int mcast_bus_admit(struct mcast_group *group,
		    const struct mcast_bus_admission *admission);
int mcast_bus_commit(struct mcast_group *group,
		     const struct mcast_bus_commit *commit);
int mcast_bus_take_call(struct mcast_group *group, struct mcast_bus_call *call);

/* bus_route.c */
int mcast_bus_send(struct mcast_sock *sender, struct msghdr *msg, size_t len);

/* bus_peer.c */
struct mcast_peer *mcast_peer_new(void);
void mcast_peer_free(struct mcast_peer *peer);
int mcast_bus_shutdown(struct socket *sock, int how);

/* delivery.c */
int mcast_send(struct mcast_sock *sender, const struct sockaddr_mcast *to,
	       struct msghdr *msg, size_t len);
bool mcast_writable(struct mcast_sock *sender);

/* group.c */
int mcast_group_create(struct mcast_sock *owner, const char *name);
int mcast_group_join(struct mcast_sock *member, const char *name);
void mcast_group_leave(struct mcast_sock *member);
void mcast_group_put(struct mcast_group *group);
struct mcast_sock *mcast_member_find(struct mcast_group *group, u64 id);
int mcast_group_applicant(struct mcast_group *group,
			  struct mcast_applicant *found);
void mcast_admit(struct mcast_sock *member);
int mcast_group_decide(struct mcast_group *group, u64 id, bool admit);

/* names.c */
struct mcast_name *mcast_name_new(const char *text);
bool mcast_name_assign(struct mcast_group *group, struct mcast_name *name,
		       struct mcast_sock *member);
int mcast_name_own(struct mcast_sock *member, const char *text);
int mcast_name_release(struct mcast_sock *member, const char *text);
void mcast_names_release(struct mcast_sock *member);
struct mcast_name *mcast_name_find(struct mcast_group *group, const char *text);

/* room.c */
void mcast_await_room(struct mcast_sock *sender);
void mcast_announce_room(struct mcast_group *group);

/* queue.c */
size_t mcast_queue_worst_case(unsigned int limit);
int mcast_queue_alloc(struct mcast_queue *queue, unsigned int limit);
void mcast_queue_free(struct mcast_queue *queue);
void mcast_queue_put(struct mcast_queue *queue, struct sk_buff *skb);
struct sk_buff *mcast_queue_take(struct mcast_queue *queue, bool peek,
				 struct mcast_taken *taken);
u64 mcast_queue_lost(struct mcast_queue *queue);

/* quota.c */
int mcast_quota_reserve(kuid_t uid, size_t bytes);
void mcast_quota_return(kuid_t uid, size_t bytes);
bool mcast_quota_unused(void);

/* For plain groups and buses alike, under the group's lock. */

static inline struct mcast_sock *mcast_joined(struct mcast_group *group, u64 id)
{
	struct mcast_sock *member = mcast_member_find(group, id);

	return member && member->state == MCAST_JOINED ? member : NULL;
}

static inline void mcast_deliver(struct mcast_sock *member, struct sk_buff *skb)
{
	mcast_queue_put(&member->queue, skb);
	member->sk.sk_data_ready(&member->sk);
}

#endif /* _MCAST_INTERNAL_H */
