/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* Multicast local sockets. mcast(7) describes them. */
#ifndef _UAPI_MCAST_H
#define _UAPI_MCAST_H

#include <linux/socket.h>
#include <linux/types.h>

/* A module cannot add a family, so this is Econet's, unused since Linux 3.5. */
#define AF_MCAST		19
#define PF_MCAST		AF_MCAST
#define SOL_MCAST		0x4d43

#define MCAST_NAME_SIZE		96	/* with the final NUL */
#define MCAST_MAX_MESSAGE	65536
#define MCAST_MAX_MEMBERS	1024	/* of a group, with its applicants */
#define MCAST_MAX_NAMES		64	/* of a member */

/* The number of the member that created the group. */
#define MCAST_OWNER		1

struct sockaddr_mcast {
	__kernel_sa_family_t	smc_family;
	__u16			smc_zero[3];
	__aligned_u64		smc_member;
	char			smc_name[MCAST_NAME_SIZE];
};

struct mcast_applicant {
	__aligned_u64	member;
	__u32		pid;
	__u32		uid;
	__u32		gid;
	__u32		zero;
};

/* Socket options at SOL_MCAST */
#define MCAST_LOOPBACK		1	/* int */
#define MCAST_SEND_TO_PEER	2	/* int */
#define MCAST_PASSCRED		3	/* int */
#define MCAST_DROP_WHEN_FULL	4	/* int; only the owner sets it */
#define MCAST_APPLICANT		5	/* get struct mcast_applicant; owner */
#define MCAST_ADMIT		6	/* set __u64; owner */
#define MCAST_REFUSE		7	/* set __u64; owner */
#define MCAST_OWN_NAME		8	/* set a string */
#define MCAST_RELEASE_NAME	9	/* set a string */
#define MCAST_LOST		10	/* get __u64 */

#endif /* _UAPI_MCAST_H */
