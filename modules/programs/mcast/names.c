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

int mcast_name_own(struct mcast_sock *member, const char *text)
{
	struct mcast_group *group = member->group;
	struct mcast_name *name;
	int err = 0;

	name = kzalloc(sizeof(*name), GFP_KERNEL_ACCOUNT);
	if (!name)
		return -ENOMEM;
	name->member = member;
	strscpy(name->text, text, sizeof(name->text));

	spin_lock(&group->lock);
	if (member->state != MCAST_JOINED) {
		err = -ENOTCONN;
	} else if (mcast_name_find(group, text)) {
		err = -EADDRINUSE;
	} else if (member->nr_names == MCAST_MAX_NAMES) {
		err = -ENOBUFS;
	} else {
		hash_add(group->names, &name->by_text, mcast_hash(group, text));
		list_add(&name->link, &member->names);
		member->nr_names++;
	}
	spin_unlock(&group->lock);

	if (err)
		kfree(name);
	return err;
}

static void mcast_name_remove(struct mcast_name *name)
{
	name->member->nr_names--;
	hash_del(&name->by_text);
	list_del(&name->link);
	kfree(name);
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
