// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Bounds the memory that a user can hold.
 *
 * A socket reserves on joining the most that it could ever pin. So sending
 * does no accounting, and a member that never reads uses up only its own
 * user's quota, never the sender's.
 */
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "internal.h"

static unsigned long user_max_bytes = SZ_64M;
module_param(user_max_bytes, ulong, 0644);
MODULE_PARM_DESC(user_max_bytes, "Memory that one user's sockets may reserve");

struct mcast_quota {
	struct hlist_node	by_uid;
	kuid_t			uid;
	size_t			reserved;
};

static DEFINE_MUTEX(mcast_quotas_lock);
static DEFINE_HASHTABLE(mcast_quotas, 5);

static struct mcast_quota *mcast_quota_find(kuid_t uid)
{
	struct mcast_quota *quota;

	hash_for_each_possible(mcast_quotas, quota, by_uid, __kuid_val(uid))
		if (uid_eq(quota->uid, uid))
			return quota;
	return NULL;
}

int mcast_quota_reserve(kuid_t uid, size_t bytes)
{
	struct mcast_quota *quota;
	int err = -ENOBUFS;

	mutex_lock(&mcast_quotas_lock);
	quota = mcast_quota_find(uid);
	if (size_add(quota ? quota->reserved : 0, bytes) >
	    READ_ONCE(user_max_bytes))
		goto unlock;
	if (!quota) {
		err = -ENOMEM;
		quota = kzalloc(sizeof(*quota), GFP_KERNEL);
		if (!quota)
			goto unlock;
		quota->uid = uid;
		hash_add(mcast_quotas, &quota->by_uid, __kuid_val(uid));
	}
	quota->reserved += bytes;
	err = 0;
unlock:
	mutex_unlock(&mcast_quotas_lock);
	return err;
}

void mcast_quota_return(kuid_t uid, size_t bytes)
{
	struct mcast_quota *quota;

	mutex_lock(&mcast_quotas_lock);
	quota = mcast_quota_find(uid);
	quota->reserved -= bytes;
	if (!quota->reserved) {
		hash_del(&quota->by_uid);
		kfree(quota);
	}
	mutex_unlock(&mcast_quotas_lock);
}

bool mcast_quota_unused(void)
{
	return hash_empty(mcast_quotas);
}
