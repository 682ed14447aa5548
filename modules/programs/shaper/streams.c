/* SPDX-License-Identifier: MIT */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "queue.h"
#include "redirect.h"
#include "settings.h"
#include "streams.h"

struct stream_list streams;
struct interface_list interfaces;
void (*streams_limit_changed)(const char *interface, uint64_t rate);

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ull + now.tv_nsec / 1000;
}

static int complain(int result, const char *doing, const struct interface *interface)
{
	if (result)
		warnx("cannot %s %s: %s", doing, interface->name, strerror(-result));
	return result;
}

static void release_if_unused(struct interface *interface)
{
	const struct stream *stream;

	LIST_FOREACH(stream, &streams, entry)
		if (stream->interface == interface)
			return;
	complain(redirect_remove(interface->index), "remove the rules of", interface);
	if (interface->rate_in_kernel)
		streams_limit_changed(interface->name, 0);
	LIST_REMOVE(interface, entry);
	free(interface);
}

static struct interface *interface_at(unsigned int index)
{
	struct interface *interface;

	LIST_FOREACH(interface, &interfaces, entry)
		if (interface->index == index)
			return interface;
	interface = calloc(1, sizeof(*interface));
	if (interface) {
		*interface = (struct interface){ .index = index,
						 .limit.rate = settings.minimum,
						 .counted_at = now_us() };
		if_indextoname(index, interface->name);
		LIST_INSERT_HEAD(&interfaces, interface, entry);
	}
	return interface;
}

/* Traffic is redirected only once the queue is ready for it. */
static int shape(struct interface *interface, const struct stream *first)
{
	int result = redirect_create_device(interface->index);

	if (result)
		return result;
	interface->ifb = redirect_device(interface->index);
	result = queue_create(interface->ifb, interface->limit.rate)	       ?:
			 queue_exempt(interface->ifb, first->id, &first->flow) ?:
			 redirect_start(interface->index);
	if (!result) {
		interface->rate_in_kernel = interface->limit.rate;
		streams_limit_changed(interface->name, interface->limit.rate);
	}
	return result;
}

static unsigned int lowest_buffer(const struct interface *interface)
{
	const struct stream *stream;
	unsigned int lowest = 100;

	LIST_FOREACH(stream, &streams, entry)
		if (stream->interface == interface && stream->buffer < lowest &&
		    now_us() - stream->reported_at < settings.patience)
			lowest = stream->buffer;
	return lowest;
}

static void steer(struct interface *interface, void (*law)(struct limit *, unsigned int))
{
	law(&interface->limit, lowest_buffer(interface));
	if (interface->limit.rate == interface->rate_in_kernel ||
	    complain(queue_set_limit(interface->ifb, interface->limit.rate), "set the limit of", interface))
		return;
	interface->rate_in_kernel = interface->limit.rate;
	streams_limit_changed(interface->name, interface->limit.rate);
}

static int attach(struct stream *stream)
{
	struct interface *interface;
	int result;

	if (!stream->route)
		return 0;
	interface = interface_at(stream->route);
	if (!interface)
		return -ENOMEM;
	result = interface->ifb ? queue_exempt(interface->ifb, stream->id, &stream->flow) :
				  shape(interface, stream);
	if (complain(result, "shape", interface)) {
		release_if_unused(interface);
		return result;
	}
	stream->interface = interface;
	steer(interface, limit_react);
	return 0;
}

static void detach(struct stream *stream)
{
	struct interface *interface = stream->interface;
	int result;

	if (!interface)
		return;
	result = queue_end_exemption(interface->ifb, stream->id, &stream->flow);
	complain(result == -ENODEV ? 0 : result, "remove a stream from", interface);
	stream->interface = NULL;
	release_if_unused(interface);
}

static unsigned int route_of(const struct stream *stream)
{
	unsigned int index = flow_interface(&stream->flow);
	char name[IF_NAMESIZE];

	return index && if_indextoname(index, name) && settings_allow_interface(name) ? index : 0;
}

static uint32_t unused_id(void)
{
	static uint32_t last;
	const struct stream *stream;

	do {
		last = last % INT32_MAX + 1;
		LIST_FOREACH(stream, &streams, entry)
			if (stream->id == last)
				break;
	} while (stream);
	return last;
}

int streams_add(struct stream *stream)
{
	int result;

	stream->id = unused_id();
	stream->reported_at = now_us();
	stream->route = route_of(stream);
	LIST_INSERT_HEAD(&streams, stream, entry);
	result = attach(stream);
	if (result)
		streams_remove(stream);
	return result;
}

void streams_remove(struct stream *stream)
{
	detach(stream);
	LIST_REMOVE(stream, entry);
	sd_bus_track_unref(stream->client);
	free(stream);
}

void streams_report(struct stream *stream, unsigned int buffer)
{
	stream->buffer = buffer;
	stream->reported_at = now_us();
	if (stream->interface)
		steer(stream->interface, limit_react);
}

void streams_end_interval(void)
{
	struct interface *interface;

	LIST_FOREACH(interface, &interfaces, entry) {
		uint64_t bytes = interface->background_bytes, now = now_us();

		queue_background_bytes(interface->ifb, &bytes);
		interface->limit.used =
			8e6 * (bytes - interface->background_bytes) / (now - interface->counted_at + 1);
		interface->background_bytes = bytes;
		interface->counted_at = now;
		steer(interface, limit_grow);
	}
}

/* A stream that could not be attached is tried again only on another route, since trying causes events too.
 */
void streams_follow_routes(void)
{
	struct stream *stream;

	LIST_FOREACH(stream, &streams, entry) {
		struct interface *interface = stream->interface;

		/* Someone has deleted the device. Every stream must leave before it can be built again. */
		if (interface && redirect_device(interface->index) != interface->ifb) {
			detach(stream);
			stream->route = 0;
		}
	}
	LIST_FOREACH(stream, &streams, entry) {
		unsigned int route = route_of(stream);

		if (route != stream->route) {
			detach(stream);
			stream->route = route;
			attach(stream);
		}
	}
}
