/* SPDX-License-Identifier: MIT */
/* The registered streams, and the interfaces that are shaped for their sake. */
#ifndef STREAMS_H
#define STREAMS_H

#include <net/if.h>
#include <sys/queue.h>
#include <systemd/sd-bus.h>

#include "flow.h"
#include "limit.h"

struct interface {
	LIST_ENTRY(interface) entry;
	unsigned int index, ifb;
	char name[IF_NAMESIZE];
	struct limit limit;
	uint64_t rate_in_kernel, background_bytes, counted_at;
};

struct stream {
	LIST_ENTRY(stream) entry;
	uint32_t id;
	struct flow flow;
	uid_t user;
	sd_bus_track *client;
	unsigned int buffer;
	uint64_t reported_at;
	unsigned int route;	     /* the index of the interface that it should be shaped on, or 0 */
	struct interface *interface; /* NULL while it is shaped nowhere */
};

extern LIST_HEAD(stream_list, stream) streams;
extern LIST_HEAD(interface_list, interface) interfaces;

/* Called with a rate of 0 when an interface is no longer shaped. */
extern void (*streams_limit_changed)(const char *interface, uint64_t rate);

/* Takes a stream from malloc() with its flow, user and client set. On failure, it has freed it. */
int streams_add(struct stream *stream);
void streams_remove(struct stream *stream);
void streams_report(struct stream *stream, unsigned int buffer);
void streams_end_interval(void);
/* After any change of links, addresses or routes. */
void streams_follow_routes(void);

#endif
