/* SPDX-License-Identifier: MIT */
/* downloads 4|6 HOST COUNT SECONDS: downloads as fast as it can, and prints the total four times a second. */
#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "http.h"

#define MOST 64
#define ENDLESS (1ull << 36)
#define SAMPLE 0.25

int main(int count, char **arguments)
{
	static struct http downloads[MOST];
	struct pollfd sockets[MOST];
	int wanted = count == 5 ? atoi(arguments[3]) : -1;
	double next_sample = now(), end;

	if (wanted < 0 || wanted > MOST)
		errx(2, "usage: downloads 4|6 HOST COUNT SECONDS, with a COUNT up to %d", MOST);
	end = now() + atof(arguments[4]);
	setlinebuf(stdout);
	for (int index = 0; index < wanted; index++) {
		http_connect(&downloads[index], arguments[1], arguments[2], 0);
		sockets[index] = (struct pollfd){ .fd = downloads[index].socket, .events = POLLOUT };
	}
	for (double time = now(); time < end; time = now()) {
		uint64_t total = 0;
		int started = 0;
		bool due;

		poll(sockets, wanted, next_sample > time ? 1 + 1000 * (next_sample - time) : 0);
		due = now() >= next_sample;
		for (int index = 0; index < wanted; index++) {
			if (sockets[index].revents & POLLOUT) {
				http_request(&downloads[index], ENDLESS);
				sockets[index].events = POLLIN;
			} else if (sockets[index].revents || (due && sockets[index].events == POLLIN)) {
				http_receive(&downloads[index]);
			}
			total += downloads[index].received;
			started += downloads[index].received > 0;
		}
		if (due) {
			printf("{\"time\": %.4f, \"bytes\": %" PRIu64 ", \"started\": %d}\n", now(), total,
			       started);
			next_sample = now() + SAMPLE;
		}
	}
	return 0;
}
