// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a socket has in addition when it is for a D-Bus group. */
#include <linux/filter.h>
#include <linux/slab.h>

#include "bus.h"

struct mcast_peer *mcast_peer_new(void)
{
	return kzalloc(sizeof(struct mcast_peer), GFP_KERNEL_ACCOUNT);
}

void mcast_filters_free(struct mcast_filters *filters)
{
	while (filters->count)
		bpf_prog_destroy(filters->programs[--filters->count]);
}

void mcast_peer_free(struct mcast_peer *peer)
{
	if (peer)
		mcast_filters_free(&peer->filters);
	kfree(peer);
}

int mcast_bus_shutdown(struct socket *sock, int how)
{
	struct mcast_sock *member = mcast_sk(sock->sk);

	if (!member->peer || how != SHUT_RD)
		return -EOPNOTSUPP;
	if (mcast_state(member) == MCAST_NEW)
		return -ENOTCONN;
	/* Under the lock, so that nothing is queued once this has returned. */
	spin_lock(&member->group->lock);
	member->peer->deaf = true;
	spin_unlock(&member->group->lock);
	return 0;
}
