/* SPDX-License-Identifier: MIT */
/* Small helpers for bare sockets. Any error ends the process. */
#ifndef SOCKETS_H
#define SOCKETS_H

#include <err.h>
#include <stddef.h>
#include <sys/socket.h>

#include <mcast.h>

#define MUST(call) ({ long result_ = (call); if (result_ < 0) err(1, "%s", #call); result_; })

/* The workloads' group of the multicast module. */
int group_create(void);
int group_join(void);

/* How often the node's processes have gone to sleep. Each sleep ends in one wake-up. */
long count_sleeps(void);

#endif
