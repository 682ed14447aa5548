/* SPDX-License-Identifier: MIT */
/* The D-Bus interface, and who may do what. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bus.h"
#include "ingress-shaper.h"
#include "settings.h"
#include "streams.h"

static sd_bus *bus;

static int client_left(sd_bus_track *, void *stream)
{
	streams_remove(stream);
	return 1;
}

static int caller(sd_bus_message *call, uid_t *user)
{
	sd_bus_creds *credentials = NULL;
	int result = sd_bus_query_sender_creds(call, SD_BUS_CREDS_EUID, &credentials);

	if (result >= 0)
		result = sd_bus_creds_get_euid(credentials, user);
	sd_bus_creds_unref(credentials);
	return result;
}

/* Streams are counted by user, since a client can open any number of connections. */
static int admit(const struct flow *flow, uid_t user, sd_bus_error *error)
{
	const struct stream *stream;
	uint64_t all = 0, own = 0;

	if (user && flow_is_foreign(flow, user))
		return sd_bus_error_set(error, SD_BUS_ERROR_ACCESS_DENIED,
					"That socket belongs to another user");
	LIST_FOREACH(stream, &streams, entry) {
		if (flow_equal(&stream->flow, flow))
			return sd_bus_error_set(error, SHAPER_ERROR_ALREADY_REGISTERED,
						"That stream is registered");
		all++;
		own += stream->user == user;
	}
	if (own >= settings.streams_per_user || all >= settings.streams)
		return sd_bus_error_set(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
					"Too many streams; unregister one");
	return 0;
}

static int register_stream(sd_bus_message *call, void *, sd_bus_error *error)
{
	const char *protocol, *local, *remote, *fault;
	uint16_t local_port, remote_port;
	struct stream *stream;
	struct flow flow;
	uid_t user;
	int result =
		sd_bus_message_read(call, "ssqsq", &protocol, &local, &local_port, &remote, &remote_port);

	if (result < 0)
		return result;
	fault = flow_parse(&flow, protocol, local, local_port, remote, remote_port);
	if (fault)
		return sd_bus_error_set(error, SD_BUS_ERROR_INVALID_ARGS, fault);
	result = caller(call, &user);
	if (result >= 0)
		result = admit(&flow, user, error);
	if (result < 0)
		return result;

	stream = malloc(sizeof(*stream));
	if (!stream)
		return -ENOMEM;
	*stream = (struct stream){ .flow = flow, .user = user };
	result = sd_bus_track_new(bus, &stream->client, client_left, stream);
	if (result >= 0)
		result = sd_bus_track_add_sender(stream->client, call);
	if (result < 0) {
		sd_bus_track_unref(stream->client);
		free(stream);
		return result;
	}
	result = streams_add(stream);
	if (result)
		return sd_bus_error_setf(error, SD_BUS_ERROR_FAILED, "Cannot shape its interface: %s",
					 strerror(-result));
	return sd_bus_reply_method_return(call, "u", stream->id);
}

/* Another client's stream looks just like none at all. */
static struct stream *own_stream(sd_bus_message *call, sd_bus_error *error)
{
	struct stream *stream;
	uint32_t id = 0;

	sd_bus_message_read(call, "u", &id);
	LIST_FOREACH(stream, &streams, entry)
		if (stream->id == id && sd_bus_track_count_sender(stream->client, call) > 0)
			return stream;
	sd_bus_error_setf(error, SHAPER_ERROR_NO_SUCH_STREAM, "This connection has no stream %u", id);
	return NULL;
}

static int report_buffer(sd_bus_message *call, void *, sd_bus_error *error)
{
	struct stream *stream = own_stream(call, error);
	uint32_t percent;

	if (!stream)
		return -ENOENT;
	if (sd_bus_message_read(call, "u", &percent) < 0 || percent > 100)
		return sd_bus_error_set(error, SD_BUS_ERROR_INVALID_ARGS, "The level must be from 0 to 100");
	streams_report(stream, percent);
	return sd_bus_reply_method_return(call, "");
}

static int unregister_stream(sd_bus_message *call, void *, sd_bus_error *error)
{
	struct stream *stream = own_stream(call, error);

	if (!stream)
		return -ENOENT;
	streams_remove(stream);
	return sd_bus_reply_method_return(call, "");
}

static int get_limits(sd_bus *, const char *, const char *, const char *, sd_bus_message *reply, void *,
		      sd_bus_error *)
{
	int result = sd_bus_message_open_container(reply, 'a', "{st}");
	const struct interface *interface;

	LIST_FOREACH(interface, &interfaces, entry)
		if (result >= 0)
			result = sd_bus_message_append(reply, "{st}", interface->name,
						       interface->rate_in_kernel);
	return result < 0 ? result : sd_bus_message_close_container(reply);
}

static void limit_changed(const char *interface, uint64_t rate)
{
	sd_bus_emit_signal(bus, SHAPER_PATH, SHAPER_INTERFACE, "LimitChanged", "st", interface, rate);
}

static const sd_bus_vtable members[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_METHOD_WITH_ARGS("RegisterStream",
				SD_BUS_ARGS("s", protocol, "s", local_address, "q", local_port, "s",
					    remote_address, "q", remote_port),
				SD_BUS_RESULT("u", stream), register_stream, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("ReportBuffer", SD_BUS_ARGS("u", stream, "u", percent), SD_BUS_NO_RESULT,
				report_buffer, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("UnregisterStream", SD_BUS_ARGS("u", stream), SD_BUS_NO_RESULT,
				unregister_stream, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_PROPERTY("Limits", "a{st}", get_limits, 0, 0),
	SD_BUS_SIGNAL_WITH_ARGS("LimitChanged", SD_BUS_ARGS("s", interface, "t", bits_per_second), 0),
	SD_BUS_VTABLE_END,
};

void bus_open(sd_event *loop)
{
	int result;

	if ((result = sd_bus_open_system(&bus)) < 0 || (result = sd_bus_attach_event(bus, loop, 0)) < 0 ||
	    (result = sd_bus_set_exit_on_disconnect(bus, true)) < 0 ||
	    (result = sd_bus_add_object_vtable(bus, NULL, SHAPER_PATH, SHAPER_INTERFACE, members, NULL)) < 0)
		errx(1, "cannot use the system bus: %s", strerror(-result));
	result = sd_bus_request_name(bus, SHAPER_NAME, 0);
	if (result == -EEXIST)
		errx(1, "another instance is running");
	if (result < 0)
		errx(1, "cannot own %s: %s; run as root or ingress-shaper, with the D-Bus policy installed",
		     SHAPER_NAME, strerror(-result));
	/* The name must be held until the rules are gone, or a successor could lose its own to us. */
	sd_bus_set_close_on_exit(bus, false);
	streams_limit_changed = limit_changed;
}

void bus_close(void)
{
	sd_bus_flush_close_unref(bus);
}
