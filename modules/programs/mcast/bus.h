/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the files of a D-Bus group share. */
#ifndef _MCAST_BUS_H
#define _MCAST_BUS_H

#include "internal.h"

struct mcast_awaited {
	u64	callee;
	u32	serial;
};

struct mcast_filters {
	u32			count;
	bool			overflowed;
	struct bpf_prog		*programs[MCAST_BUS_MAX_FILTERS];
};

struct mcast_peer {
	/* Set once, before the state is MCAST_JOINED. */
	char			unique_name[MCAST_BUS_UNIQUE_SIZE];

	/* Under the group's lock. */
	bool			open;
	bool			deaf;
	u64			handled;
	struct mcast_filters	filters;
	u32			max_calls;
	u32			serial_floor;
	u32			nr_calls;
	struct mcast_awaited	calls[MCAST_BUS_MAX_CALLS];
};

enum dbus_type {
	DBUS_CALL = 1,
	DBUS_RETURN,
	DBUS_ERROR,
	DBUS_SIGNAL,
};

/* What routing needs of a message. */
struct mcast_envelope {
	enum dbus_type	type;
	bool		wants_reply;
	u32		serial;
	u32		reply_serial;
	const char	*destination;	/* in the skb, or NULL */
};

static inline void mcast_peer_forget_call(struct mcast_peer *peer, u32 at)
{
	peer->calls[at] = peer->calls[--peer->nr_calls];
}

/* bus_peer.c */
void mcast_filters_free(struct mcast_filters *filters);

/* bus_message.c */
struct sk_buff *mcast_bus_message_new(const struct mcast_sock *sender,
				      struct iov_iter *from, size_t len,
				      struct mcast_envelope *envelope);

#endif /* _MCAST_BUS_H */
