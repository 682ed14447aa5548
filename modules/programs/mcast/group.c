// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Groups, and how sockets enter and leave them. */
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "internal.h"

/* A group is listed while its owner is open, which keeps its namespace too. */
static DEFINE_MUTEX(mcast_groups_lock);
static DEFINE_HASHTABLE(mcast_groups, 8);

static struct mcast_group *mcast_group_find(struct net *net, const char *name)
{
	unsigned int hash = mcast_hash(net, name);
	struct mcast_group *group;

	lockdep_assert_held(&mcast_groups_lock);
	hash_for_each_possible(mcast_groups, group, by_name, hash)
		if (net_eq(group->net, net) && !strcmp(group->name, name))
			return group;
	return NULL;
}

/* Finds an applicant as well as a member. */
struct mcast_sock *mcast_member_find(struct mcast_group *group, u64 id)
{
	struct mcast_sock *member;

	lockdep_assert_held(&group->lock);
	hash_for_each_possible(group->ids, member, by_id, id)
		if (member->id == id)
			return member;
	return NULL;
}

static void mcast_set_state(struct mcast_sock *member, enum mcast_state state)
{
	/* Who sees the state sees the group, and all that was queued before. */
	smp_store_release(&member->state, state);
	member->sk.sk_state_change(&member->sk);
}

static void mcast_enter(struct mcast_group *group, struct mcast_sock *member,
			enum mcast_state state)
{
	lockdep_assert_held(&group->lock);
	member->group = group;
	member->id = ++group->last_id;
	mcast_creds_get(&member->creds);
	group->size++;
	hash_add(group->ids, &member->by_id, member->id);
	list_add_tail(&member->link, state == MCAST_JOINED ?
		      &group->members : &group->applicants);
	mcast_set_state(member, state);
}

static void mcast_expel(struct mcast_sock *member)
{
	lockdep_assert_held(&member->group->lock);
	if (member->state == MCAST_APPLYING)
		WRITE_ONCE(member->sk.sk_err, ECONNREFUSED);
	mcast_names_release(member);
	member->group->size--;
	hash_del(&member->by_id);
	list_del(&member->link);
	mcast_set_state(member, MCAST_LEFT);
}

int mcast_group_create(struct mcast_sock *owner, const char *name)
{
	struct net *net = sock_net(&owner->sk);
	struct mcast_group *group;
	int err = 0;

	group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	if (!group)
		return -ENOMEM;
	kref_init(&group->ref);
	group->net = net;
	group->type = owner->sk.sk_type;
	group->protocol = owner->sk.sk_protocol;
	/* On a bus no full queue blocks, since the daemon takes over. */
	group->drop_when_full = owner->peer;
	strscpy(group->name, name, sizeof(group->name));
	spin_lock_init(&group->lock);
	INIT_LIST_HEAD(&group->members);
	INIT_LIST_HEAD(&group->applicants);
	INIT_LIST_HEAD(&group->waiting);

	mutex_lock(&mcast_groups_lock);
	if (mcast_group_find(net, name)) {
		kfree(group);
		err = -EADDRINUSE;
	} else {
		hash_add(mcast_groups, &group->by_name, mcast_hash(net, name));
		spin_lock(&group->lock);
		mcast_enter(group, owner, MCAST_JOINED);
		spin_unlock(&group->lock);
	}
	mutex_unlock(&mcast_groups_lock);
	return err;
}

static int mcast_apply(struct mcast_group *group, struct mcast_sock *member)
{
	struct sock *owner;

	if (group->type != member->sk.sk_type ||
	    group->protocol != member->sk.sk_protocol)
		return -EPROTOTYPE;
	if (group->size == MCAST_MAX_MEMBERS)
		return -EUSERS;

	kref_get(&group->ref);
	if (group->type == SOCK_DGRAM) {
		mcast_enter(group, member, MCAST_JOINED);
	} else {
		mcast_enter(group, member, MCAST_APPLYING);
		owner = &mcast_member_find(group, MCAST_OWNER)->sk;
		owner->sk_state_change(owner);
	}
	return 0;
}

int mcast_group_join(struct mcast_sock *member, const char *name)
{
	struct mcast_group *group;
	int err = -ECONNREFUSED;

	mutex_lock(&mcast_groups_lock);
	group = mcast_group_find(sock_net(&member->sk), name);
	if (group) {
		spin_lock(&group->lock);
		err = mcast_apply(group, member);
		spin_unlock(&group->lock);
	}
	mutex_unlock(&mcast_groups_lock);
	return err;
}

/* The group ends with its owner. Members can still read what they hold. */
void mcast_group_leave(struct mcast_sock *member)
{
	struct mcast_group *group = member->group;
	struct mcast_sock *other, *next;

	if (member->id == MCAST_OWNER) {
		mutex_lock(&mcast_groups_lock);
		hash_del(&group->by_name);
		mutex_unlock(&mcast_groups_lock);
	}

	spin_lock(&group->lock);
	if (member->id == MCAST_OWNER) {
		list_splice_init(&group->applicants, &group->members);
		list_for_each_entry_safe(other, next, &group->members, link)
			mcast_expel(other);
	} else if (member->state != MCAST_LEFT) {
		mcast_expel(member);
	}
	mcast_announce_room(group);
	spin_unlock(&group->lock);
}

static void mcast_group_free(struct kref *ref)
{
	kfree(container_of(ref, struct mcast_group, ref));
}

void mcast_group_put(struct mcast_group *group)
{
	kref_put(&group->ref, mcast_group_free);
}

/* Describes the applicant that has waited longest. */
int mcast_group_applicant(struct mcast_group *group,
			  struct mcast_applicant *found)
{
	struct mcast_sock *first;
	struct ucred creds;

	spin_lock(&group->lock);
	first = list_first_entry_or_null(&group->applicants, struct mcast_sock,
					 link);
	if (first) {
		creds = mcast_creds_view(&first->creds);
		*found = (struct mcast_applicant) {
			.member = first->id,
			.pid = creds.pid,
			.uid = creds.uid,
			.gid = creds.gid,
		};
	}
	spin_unlock(&group->lock);
	return first ? 0 : -EAGAIN;
}

void mcast_admit(struct mcast_sock *member)
{
	lockdep_assert_held(&member->group->lock);
	list_move_tail(&member->link, &member->group->members);
	mcast_set_state(member, MCAST_JOINED);
}

/* Admits an applicant, or turns out an applicant or a member. */
int mcast_group_decide(struct mcast_group *group, u64 id, bool admit)
{
	struct mcast_sock *member;
	int err = 0;

	if (id == MCAST_OWNER)
		return -EINVAL;

	spin_lock(&group->lock);
	member = mcast_member_find(group, id);
	if (!member) {
		err = -ESRCH;
	} else if (!admit) {
		mcast_expel(member);
		mcast_announce_room(group);
	} else if (member->state == MCAST_APPLYING) {
		mcast_admit(member);
	} else {
		err = -EISCONN;
	}
	spin_unlock(&group->lock);
	return err;
}
