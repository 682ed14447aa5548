// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How a bus daemon tells its group what it has decided, and takes calls over. */
#include <linux/filter.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "bus.h"

#define MCAST_BUS_ANY_FILTER (MCAST_BUS_SET_FILTER | MCAST_BUS_ADD_FILTER)

/* A commit, with all that could fail done. It ends up with what was replaced. */
struct mcast_prepared {
	struct mcast_bus_commit	commit;
	struct mcast_bus_peer	*peers;
	struct mcast_filters	*filters;
	struct mcast_bus_name	*owners;
	struct mcast_name	**names;
};

int mcast_bus_admit(struct mcast_group *group,
		    const struct mcast_bus_admission *admission)
{
	struct mcast_sock *member;
	int err = 0;

	if (admission->zero || admission->unique_name[0] != ':' ||
	    !memchr(admission->unique_name, '\0', MCAST_BUS_UNIQUE_SIZE))
		return -EINVAL;

	spin_lock(&group->lock);
	member = mcast_member_find(group, admission->member);
	if (!member) {
		err = -ESRCH;
	} else if (member->state != MCAST_APPLYING) {
		err = -EISCONN;
	} else if (!admission->pid ||
		   pid_vnr(member->creds.pid) != admission->pid) {
		err = -EACCES;
	} else {
		strscpy(member->peer->unique_name, admission->unique_name,
			MCAST_BUS_UNIQUE_SIZE);
		mcast_admit(member);
	}
	spin_unlock(&group->lock);
	return err;
}

static int mcast_prepare_peers(struct mcast_prepared *new)
{
	u32 at, count = new->commit.nr_peers;
	struct mcast_bus_peer *peer;
	struct sock_fprog program;
	int err;

	if (!count)
		return 0;
	peer = vmemdup_user(u64_to_user_ptr(new->commit.peers),
			    count * sizeof(*peer));
	if (IS_ERR(peer))
		return PTR_ERR(peer);
	new->peers = peer;
	new->filters = kvcalloc(count, sizeof(*new->filters), GFP_KERNEL);
	if (!new->filters)
		return -ENOMEM;

	for (at = 0; at < count; at++, peer++) {
		if (peer->flags & ~(MCAST_BUS_OPEN | MCAST_BUS_ANY_FILTER) ||
		    peer->filter_length > BPF_MAXINSNS ||
		    (peer->member == MCAST_OWNER && peer->flags & MCAST_BUS_OPEN))
			return -EINVAL;
		if (!(peer->flags & MCAST_BUS_ANY_FILTER) || !peer->filter_length)
			continue;
		program.len = peer->filter_length;
		program.filter = u64_to_user_ptr(peer->filter);
		err = bpf_prog_create_from_user(new->filters[at].programs,
						&program, NULL, false);
		if (err)
			return err;
		new->filters[at].count = 1;
	}
	return 0;
}

static int mcast_prepare_names(struct mcast_prepared *new)
{
	u32 at, count = new->commit.nr_names;
	struct mcast_bus_name *owner;

	if (!count)
		return 0;
	owner = vmemdup_user(u64_to_user_ptr(new->commit.names),
			     count * sizeof(*owner));
	if (IS_ERR(owner))
		return PTR_ERR(owner);
	new->owners = owner;
	new->names = kcalloc(count, sizeof(*new->names), GFP_KERNEL);
	if (!new->names)
		return -ENOMEM;

	for (at = 0; at < count; at++, owner++) {
		if (!memchr(owner->name, '\0', MCAST_NAME_SIZE))
			return -ENAMETOOLONG;
		new->names[at] = mcast_name_new(owner->name);
		if (!new->names[at])
			return -ENOMEM;
	}
	return 0;
}

static void mcast_add_filter(struct mcast_filters *to, struct mcast_filters *new)
{
	if (to->count == MCAST_BUS_MAX_FILTERS)
		to->overflowed = true;
	else
		to->programs[to->count++] = new->programs[--new->count];
}

static void mcast_apply(struct mcast_group *group, struct mcast_prepared *new)
{
	const struct mcast_bus_peer *state;
	struct mcast_sock *member;
	struct mcast_peer *peer;
	u32 at;

	WRITE_ONCE(group->max_message, new->commit.max_message);
	for (at = 0; at < new->commit.nr_peers; at++) {
		state = &new->peers[at];
		member = mcast_joined(group, state->member);
		if (!member)
			continue;
		member->queue.mark = state->written;
		peer = member->peer;
		peer->open = state->flags & MCAST_BUS_OPEN;
		peer->handled = state->handled;
		peer->max_calls = min_t(u32, state->max_calls,
					MCAST_BUS_MAX_CALLS);
		peer->serial_floor = state->serial_floor;
		if (state->flags & MCAST_BUS_SET_FILTER)
			swap(peer->filters, new->filters[at]);
		else if (new->filters[at].count)
			mcast_add_filter(&peer->filters, &new->filters[at]);
	}
	for (at = 0; at < new->commit.nr_names; at++)
		if (mcast_name_assign(group, new->names[at],
				      mcast_joined(group, new->owners[at].member)))
			new->names[at] = NULL;
}

int mcast_bus_commit(struct mcast_group *group,
		     const struct mcast_bus_commit *commit)
{
	struct mcast_prepared new = { .commit = *commit };
	int err;
	u32 at;

	if (commit->zero || commit->nr_peers > MCAST_MAX_MEMBERS ||
	    commit->nr_names > MCAST_MAX_MEMBERS)
		return -EINVAL;
	err = mcast_prepare_peers(&new) ?: mcast_prepare_names(&new);
	if (!err) {
		spin_lock(&group->lock);
		mcast_apply(group, &new);
		spin_unlock(&group->lock);
	}

	for (at = 0; new.filters && at < commit->nr_peers; at++)
		mcast_filters_free(&new.filters[at]);
	for (at = 0; new.names && at < commit->nr_names; at++)
		kfree(new.names[at]);
	kvfree(new.filters);
	kfree(new.names);
	kvfree(new.peers);
	kvfree(new.owners);
	return err;
}

static bool mcast_take_call_of(struct mcast_sock *caller,
			       struct mcast_bus_call *call)
{
	struct mcast_peer *peer = caller->peer;
	u32 at;

	for (at = 0; at < peer->nr_calls; at++) {
		if ((call->callee && call->callee != peer->calls[at].callee) ||
		    (call->serial && call->serial != peer->calls[at].serial))
			continue;
		call->caller = caller->id;
		call->callee = peer->calls[at].callee;
		call->serial = peer->calls[at].serial;
		mcast_peer_forget_call(peer, at);
		return true;
	}
	return false;
}

int mcast_bus_take_call(struct mcast_group *group, struct mcast_bus_call *call)
{
	struct mcast_sock *member;
	bool found = false;

	spin_lock(&group->lock);
	if (call->caller) {
		member = mcast_joined(group, call->caller);
		found = member && mcast_take_call_of(member, call);
	} else {
		list_for_each_entry(member, &group->members, link)
			found = found || mcast_take_call_of(member, call);
	}
	spin_unlock(&group->lock);
	return found ? 0 : -ENOENT;
}
