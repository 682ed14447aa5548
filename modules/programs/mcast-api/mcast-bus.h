/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* Multicast groups that route D-Bus messages. mcast-bus(7) describes them. */
#ifndef _UAPI_MCAST_BUS_H
#define _UAPI_MCAST_BUS_H

#include "mcast.h"

#define MCAST_PROTO_BUS		1

#define MCAST_BUS_MAX_HEADER	1024	/* of a message's header fields */
#define MCAST_BUS_MAX_CALLS	128	/* that await a reply, of a peer */
#define MCAST_BUS_MAX_FILTERS	32	/* of a peer */
#define MCAST_BUS_UNIQUE_SIZE	32	/* with the final NUL */

/* Comes before each message, sent or received. */
struct mcast_bus_prefix {
	__aligned_u64	stream;		/* earlier messages on the stream */
	__u32		waiting;	/* received: how many more are queued */
	__u32		zero;
};

struct mcast_bus_text {
	__be32	offset;
	__be32	size;			/* with the NUL; 0 if there is none */
};

/* What a filter finds at offset 0. */
struct mcast_bus_index {
	__be32			sender_high;
	__be32			sender_low;
	struct mcast_bus_text	path;
	struct mcast_bus_text	interface;
	struct mcast_bus_text	member;
	struct mcast_bus_text	arg0;
};

/* What a filter returns */
#define MCAST_BUS_IGNORE	0
#define MCAST_BUS_DELIVER	1
#define MCAST_BUS_ASK		2

struct mcast_bus_admission {
	__aligned_u64	member;
	__u32		pid;
	__u32		zero;
	char		unique_name[MCAST_BUS_UNIQUE_SIZE];
};

struct mcast_bus_peer {
	__aligned_u64	member;
	__aligned_u64	written;	/* messages on the stream to it */
	__aligned_u64	handled;	/* messages on the stream from it */
	__aligned_u64	filter;		/* a struct sock_filter[] */
	__u32		filter_length;
	__u32		flags;
	__u32		max_calls;
	__u32		serial_floor;
};

/* mcast_bus_peer.flags */
#define MCAST_BUS_OPEN		1
#define MCAST_BUS_SET_FILTER	2
#define MCAST_BUS_ADD_FILTER	4

struct mcast_bus_name {
	__aligned_u64	member;		/* or 0 for none */
	char		name[MCAST_NAME_SIZE];
};

struct mcast_bus_commit {
	__aligned_u64	peers;		/* a struct mcast_bus_peer[] */
	__aligned_u64	names;		/* a struct mcast_bus_name[] */
	__u32		nr_peers;
	__u32		nr_names;
	__u32		max_message;
	__u32		zero;
};

struct mcast_bus_call {
	__aligned_u64	caller;
	__aligned_u64	callee;
	__u32		serial;
	__u32		zero;
};

/* Socket options at SOL_MCAST, for the owner */
#define MCAST_BUS_ADMIT		32	/* set struct mcast_bus_admission */
#define MCAST_BUS_COMMIT	33	/* set struct mcast_bus_commit */
#define MCAST_BUS_TAKE_CALL	34	/* get struct mcast_bus_call */

#endif /* _UAPI_MCAST_BUS_H */
