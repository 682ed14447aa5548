/* SPDX-License-Identifier: MIT */
/* Limits incoming background traffic in favour of registered streams. See ingress-shaper(8). */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bus.h"
#include "netlink.h"
#include "redirect.h"
#include "settings.h"
#include "streams.h"

#include <linux/capability.h>
#include <linux/rtnetlink.h>

#define TIMER_ACCURACY_US 1000

static sd_event_source *timer;

static void must(int result, const char *doing)
{
	if (result < 0)
		errx(1, "cannot %s: %s", doing, strerror(-result));
}

static void require_capability(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets) || !(sets[0].effective & CAP_TO_MASK(CAP_NET_ADMIN)))
		errx(1, "needs CAP_NET_ADMIN; start it through ingress-shaper.service");
}

static int interval_ended(sd_event_source *, uint64_t, void *)
{
	streams_end_interval();
	return 0;
}

/* Runs after every event. The timer is off while nothing is shaped, so that an idle device can sleep. */
static int arm_timer(sd_event_source *, void *)
{
	if (LIST_EMPTY(&interfaces) || sd_event_source_get_enabled(timer, NULL) > 0)
		return 0;
	sd_event_source_set_time_relative(timer, settings.interval);
	return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

/* What changed does not matter, so nor does an overrun: every route is looked up afresh. */
static int network_changed(sd_event_source *, int socket, uint32_t, void *)
{
	while (recv(socket, NULL, 0, MSG_DONTWAIT) >= 0 || errno == ENOBUFS)
		;
	streams_follow_routes();
	return 0;
}

static void watch_network(sd_event *loop)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	unsigned int groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV4_ROUTE | RTMGRP_IPV4_RULE |
			      RTMGRP_IPV6_IFADDR | RTMGRP_IPV6_ROUTE | 1 << (RTNLGRP_IPV6_RULE - 1);

	if (!socket || mnl_socket_bind(socket, groups, MNL_SOCKET_AUTOPID))
		err(1, "cannot listen to netlink");
	must(sd_event_add_io(loop, NULL, mnl_socket_get_fd(socket), EPOLLIN, network_changed, NULL),
	     "watch netlink");
}

int main(int count, char **arguments)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
	sd_event *loop;
	int status;

	settings_parse(count, arguments);
	require_capability();
	must(sd_event_default(&loop), "make an event loop");
	for (size_t index = 0; index < sizeof(endings) / sizeof(*endings); index++)
		must(sd_event_add_signal(loop, NULL, endings[index] | SD_EVENT_SIGNAL_PROCMASK, NULL, NULL),
		     "catch signals");
	must(sd_event_add_time_relative(loop, &timer, CLOCK_MONOTONIC, 0, TIMER_ACCURACY_US, interval_ended,
					NULL),
	     "make a timer");
	must(sd_event_add_post(loop, NULL, arm_timer, NULL), "make a timer");
	watch_network(loop);

	/* Only the holder of the name knows that marked rules belong to no running instance. */
	bus_open(loop);
	must(redirect_remove_all(), "remove the rules of an earlier run");
	status = sd_event_loop(loop);
	while (!LIST_EMPTY(&streams))
		streams_remove(LIST_FIRST(&streams));
	must(redirect_remove_all(), "remove the rules");
	bus_close();
	must(status, "run the event loop");
	if (status)
		warnx("lost the system bus");
	return status;
}
