/* SPDX-License-Identifier: MIT */
/*
 * player 4|6 HOST LOCAL_PORT BITS_PER_SECOND BUFFER PREFILL SECONDS alone|registered
 *
 * Plays a stream for SECONDS, and prints its state five times a second. It starts, and goes on
 * after a stall, once it holds PREFILL seconds. It asks only for what fits in BUFFER seconds, so that the
 * socket's receive queue cannot serve as a second, hidden buffer.
 */
#include <err.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-bus.h>

#include "http.h"
#include "ingress-shaper.h"

#define SHAPER SHAPER_NAME, SHAPER_PATH, SHAPER_INTERFACE
#define SAMPLE 0.2

static struct http http;
static double bytes_per_second, capacity, prefill;

static struct {
	bool playing;
	double position, updated_at, started_at, stalled;
	int stalls;
} playback;

static struct {
	sd_bus *bus;
	uint32_t stream;
	uint64_t limit;
} shaper;

static double buffered(void)
{
	return http.received / bytes_per_second - playback.position;
}

static void play(void)
{
	double time = now(), passed = time - playback.updated_at;

	if (playback.playing && passed > buffered()) {
		playback.stalled += passed - buffered();
		playback.position = http.received / bytes_per_second;
		playback.playing = false;
		playback.stalls++;
	} else if (playback.playing) {
		playback.position += passed;
	} else if (playback.started_at) {
		playback.stalled += passed;
	}
	playback.updated_at = time;
	if (!playback.playing && buffered() >= prefill) {
		playback.playing = true;
		playback.started_at = playback.started_at ?: time;
	}
}

static void request_what_fits(void)
{
	uint64_t end = (playback.position + capacity) * bytes_per_second;

	if (end > http.requested)
		http_request(&http, end - http.requested);
}

static int limit_changed(sd_bus_message *signal, void *, sd_bus_error *)
{
	return sd_bus_message_read(signal, "st", NULL, &shaper.limit) < 0 ? -1 : 0;
}

static uint16_t describe(const struct sockaddr_storage *address, char host[NI_MAXHOST])
{
	char port[NI_MAXSERV];

	if (getnameinfo((const struct sockaddr *)address, sizeof(*address), host, NI_MAXHOST, port,
			sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		errx(1, "cannot name an address");
	return atoi(port);
}

static void register_stream(void)
{
	struct sockaddr_storage local, remote;
	char local_host[NI_MAXHOST], remote_host[NI_MAXHOST];
	sd_bus_error error = SD_BUS_ERROR_NULL;
	sd_bus_message *reply;

	if (getsockname(http.socket, (struct sockaddr *)&local, &(socklen_t){ sizeof(local) }) ||
	    getpeername(http.socket, (struct sockaddr *)&remote, &(socklen_t){ sizeof(remote) }))
		err(1, "cannot connect");
	if (sd_bus_open_system(&shaper.bus) < 0 ||
	    sd_bus_match_signal(shaper.bus, NULL, SHAPER, "LimitChanged", limit_changed, NULL) < 0)
		errx(1, "cannot use the system bus");
	if (sd_bus_call_method(shaper.bus, SHAPER, "RegisterStream", &error, &reply, "ssqsq", "tcp",
			       local_host, describe(&local, local_host), remote_host,
			       describe(&remote, remote_host)) < 0 ||
	    sd_bus_message_read(reply, "u", &shaper.stream) < 0)
		errx(1, "cannot register the stream: %s", error.message);
	sd_bus_message_unref(reply);
}

static void report_buffer(void)
{
	if (sd_bus_call_method_async(shaper.bus, NULL, SHAPER, "ReportBuffer", NULL, NULL, "uu",
				     shaper.stream, (uint32_t)(100 * buffered() / capacity)) < 0)
		errx(1, "cannot report the buffer");
	while (sd_bus_process(shaper.bus, NULL) > 0)
		;
}

static void print_state(void)
{
	printf("{\"time\": %.4f, \"bytes\": %" PRIu64
	       ", \"buffer\": %.3f, \"started_at\": %.4f, \"stalls\": %d, "
	       "\"stalled\": %.3f, \"limit\": %" PRIu64 "}\n",
	       now(), http.received, buffered(), playback.started_at, playback.stalls, playback.stalled,
	       shaper.limit);
}

int main(int count, char **arguments)
{
	struct pollfd socket = { .events = POLLOUT };
	double next_sample = now(), end;

	if (count != 9)
		errx(2,
		     "usage: player 4|6 HOST LOCAL_PORT BITS_PER_SECOND BUFFER PREFILL SECONDS alone|registered");
	bytes_per_second = atof(arguments[4]) / 8;
	capacity = atof(arguments[5]);
	prefill = atof(arguments[6]);
	if (bytes_per_second < 100 || prefill <= 0 || prefill > capacity - SAMPLE)
		errx(2, "the rate must be 800 bit/s or more, and the prefill above 0 and below the buffer");

	print_state();
	end = now() + atof(arguments[7]) + SAMPLE / 100;
	http_connect(&http, arguments[1], arguments[2], atoi(arguments[3]));
	socket.fd = http.socket;
	for (double time = now(); time < end; time = now()) {
		poll(&socket, 1, next_sample > time ? 1 + 1000 * (next_sample - time) : 0);
		if (socket.revents & POLLOUT) {
			if (!strcmp(arguments[8], "registered"))
				register_stream();
			socket.events = POLLIN;
			request_what_fits();
		} else if (socket.events == POLLIN) {
			http_receive(&http);
		}
		if (now() < next_sample)
			continue;
		next_sample = now() + SAMPLE;
		play();
		if (socket.events == POLLIN)
			request_what_fits();
		if (shaper.bus)
			report_buffer();
		print_state();
	}
	play();
	print_state();
	return 0;
}
