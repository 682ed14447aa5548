// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names that members own within a group, so that others can send to them. */
#include <linux/slab.h>
#include <linux/string.h>

#include "internal.h"

struct mcast_name *mcast_name_find(struct mcast_group *group, const char *text)
{
	unsigned int hash = mcast_hash(group, text);
	struct mcast_name *name;

	lockdep_assert_held(&group->lock);
	hash_for_each_possible(group->names, name, by_text, hash)
		if (!strcmp(name->text, text))
			return name;
	return NULL;
}

struct mcast_name *mcast_name_new(const char *text)
{
	struct mcast_name *name = kzalloc(sizeof(*name), GFP_KERNEL_ACCOUNT);

	if (name)
		strscpy(name->text, text, sizeof(name->text));
	return name;
}

static void mcast_name_remove(struct mcast_name *name)
{
	name->member->nr_names--;
	hash_del(&name->by_text);
	list_del(&name->link);
	kfree(name);
}

/* Takes the name from its owner, if any. Returns whether @member has it now. */
bool mcast_name_assign(struct mcast_group *group, struct mcast_name *name,
		       struct mcast_sock *member)
{
	struct mcast_name *old = mcast_name_find(group, name->text);

	if (old)
		mcast_name_remove(old);
	if (!member || member->nr_names == MCAST_MAX_NAMES)
		return false;
	name->member = member;
	hash_add(group->names, &name->by_text, mcast_hash(group, name->text));
	list_add(&name->link, &member->names);
	member->nr_names++;
	return true;
}

int mcast_name_own(struct mcast_sock *member, const char *text)
{
	struct mcast_name *name = mcast_name_new(text);
	struct mcast_group *group = member->group;
	int err = 0;

	if (!name)
		return -ENOMEM;
	spin_lock(&group->lock);
	if (member->state != MCAST_JOINED)
		err = -ENOTCONN;
	else if (mcast_name_find(group, text))
		err = -EADDRINUSE;
	else if (!mcast_name_assign(group, name, member))
		err = -ENOBUFS;
	spin_unlock(&group->lock);

	if (err)
		kfree(name);
	return err;
}

int mcast_name_release(struct mcast_sock *member, const char *text)
{
	struct mcast_group *group = member->group;
	struct mcast_name *name;
	int err = -ENOENT;

	spin_lock(&group->lock);
	name = mcast_name_find(group, text);
	if (name && name->member == member) {
		mcast_name_remove(name);
		/* A sender may be waiting to reach this name. */
		mcast_announce_room(group);
		err = 0;
	}
	spin_unlock(&group->lock);
	return err;
}

void mcast_names_release(struct mcast_sock *member)
{
	struct mcast_name *name, *next;

	lockdep_assert_held(&member->group->lock);
	list_for_each_entry_safe(name, next, &member->names, link)
		mcast_name_remove(name);
}
