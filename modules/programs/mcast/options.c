// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The socket options at level SOL_MCAST. */
#include <linux/string.h>
#include <linux/uaccess.h>

#include "internal.h"

static int mcast_check_owner(const struct mcast_sock *member)
{
	if (mcast_state(member) == MCAST_NEW)
		return -ENOTCONN;
	return member->id == MCAST_OWNER ? 0 : -EPERM;
}

static int mcast_copy_option(void *to, size_t size, sockptr_t from,
			     unsigned int len)
{
	if (len != size)
		return -EINVAL;
	return copy_from_sockptr(to, from, size) ? -EFAULT : 0;
}

static int mcast_set_switch(struct mcast_sock *member, int option,
			    sockptr_t value, unsigned int len)
{
	int on, err;

	err = mcast_copy_option(&on, sizeof(on), value, len);
	if (!err && option == MCAST_DROP_WHEN_FULL)
		err = mcast_check_owner(member);
	if (err)
		return err;

	if (option != MCAST_DROP_WHEN_FULL)
		assign_bit(option, &member->options, on);
	if (mcast_state(member) == MCAST_NEW)
		return 0;
	spin_lock(&member->group->lock);
	if (option == MCAST_DROP_WHEN_FULL)
		WRITE_ONCE(member->group->drop_when_full, on);
	/* A full queue may no longer stand in a sender's way. */
	mcast_announce_room(member->group);
	spin_unlock(&member->group->lock);
	return 0;
}

static int mcast_set_name(struct mcast_sock *member, bool own, sockptr_t value,
			  unsigned int len)
{
	char text[MCAST_NAME_SIZE] = {};

	if (len > sizeof(text))
		return -ENAMETOOLONG;
	if (copy_from_sockptr(text, value, len))
		return -EFAULT;
	if (!memchr(text, '\0', sizeof(text)))
		return -ENAMETOOLONG;
	if (!text[0])
		return -EINVAL;
	if (mcast_state(member) == MCAST_NEW)
		return -ENOTCONN;
	return own ? mcast_name_own(member, text) :
		     mcast_name_release(member, text);
}

static int mcast_set_bus_option(struct mcast_sock *member, int option,
				sockptr_t value, unsigned int len)
{
	struct mcast_bus_admission admission;
	struct mcast_bus_commit commit;

	switch (option) {
	case MCAST_BUS_ADMIT:
		return mcast_check_owner(member) ?:
		       mcast_copy_option(&admission, sizeof(admission), value, len) ?:
		       mcast_bus_admit(member->group, &admission);
	case MCAST_BUS_COMMIT:
		return mcast_check_owner(member) ?:
		       mcast_copy_option(&commit, sizeof(commit), value, len) ?:
		       mcast_bus_commit(member->group, &commit);
	default:
		return -ENOPROTOOPT;
	}
}

int mcast_setsockopt(struct socket *sock, int level, int option,
		     sockptr_t value, unsigned int len)
{
	struct mcast_sock *member = mcast_sk(sock->sk);
	u64 id;

	if (level != SOL_MCAST)
		return -ENOPROTOOPT;
	if (member->peer && option != MCAST_REFUSE)
		return mcast_set_bus_option(member, option, value, len);

	switch (option) {
	case MCAST_LOOPBACK:
	case MCAST_SEND_TO_PEER:
	case MCAST_PASSCRED:
	case MCAST_DROP_WHEN_FULL:
		return mcast_set_switch(member, option, value, len);
	case MCAST_ADMIT:
	case MCAST_REFUSE:
		return mcast_check_owner(member) ?:
		       mcast_copy_option(&id, sizeof(id), value, len) ?:
		       mcast_group_decide(member->group, id,
					  option == MCAST_ADMIT);
	case MCAST_OWN_NAME:
	case MCAST_RELEASE_NAME:
		return mcast_set_name(member, option == MCAST_OWN_NAME, value,
				      len);
	default:
		return -ENOPROTOOPT;
	}
}

int mcast_getsockopt(struct socket *sock, int level, int option,
		     char __user *value, int __user *value_len)
{
	struct mcast_sock *member = mcast_sk(sock->sk);
	union {
		struct mcast_applicant applicant;
		struct mcast_bus_call call;
		u64 lost;
		int on;
	} reply;
	int len, room, err;

	if (level != SOL_MCAST)
		return -ENOPROTOOPT;
	if (get_user(room, value_len))
		return -EFAULT;

	switch (option) {
	case MCAST_LOOPBACK:
	case MCAST_SEND_TO_PEER:
	case MCAST_PASSCRED:
		reply.on = test_bit(option, &member->options);
		len = sizeof(reply.on);
		break;
	case MCAST_DROP_WHEN_FULL:
		if (mcast_state(member) == MCAST_NEW)
			return -ENOTCONN;
		reply.on = READ_ONCE(member->group->drop_when_full);
		len = sizeof(reply.on);
		break;
	case MCAST_APPLICANT:
		err = mcast_check_owner(member) ?:
		      mcast_group_applicant(member->group, &reply.applicant);
		if (err)
			return err;
		len = sizeof(reply.applicant);
		break;
	case MCAST_BUS_TAKE_CALL:
		if (!member->peer)
			return -ENOPROTOOPT;
		len = sizeof(reply.call);
		err = mcast_check_owner(member) ?:
		      mcast_copy_option(&reply.call, len, USER_SOCKPTR(value), room) ?:
		      mcast_bus_take_call(member->group, &reply.call);
		if (err)
			return err;
		break;
	case MCAST_LOST:
		reply.lost = mcast_queue_lost(&member->queue);
		len = sizeof(reply.lost);
		break;
	default:
		return -ENOPROTOOPT;
	}

	if (room < len)
		return -EINVAL;
	if (put_user(len, value_len) || copy_to_user(value, &reply, len))
		return -EFAULT;
	return 0;
}
