// SPDX-License-Identifier: MIT
/* bus-impostor SOCKET: in another network namespace, a client must not join a group that has the bus's name. */
#include <errno.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <mcast-bus.h>

#include "clients.h"

static struct sockaddr_mcast offered_group(const char *path)
{
	static const char request[] = "\0AUTH EXTERNAL 30\r\nEXTENSION_MCAST\r\n";
	struct sockaddr_mcast group = { .smc_family = AF_MCAST };
	struct sockaddr_un bus = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(bus.sun_path, sizeof(bus.sun_path), "%s", path);
	CHECK(!connect(fd, (struct sockaddr *)&bus, sizeof(bus)) && write(fd, request, sizeof(request) - 1) > 0);
	CHECK(fscanf(fdopen(fd, "r"), "OK %*s EXTENSION_MCAST %95s", group.smc_name) == 1);
	return group;
}

int main(int count, char **arguments)
{
	if (count != 2)
		errx(2, "usage: bus-impostor SOCKET");
	struct sockaddr_mcast group = offered_group(arguments[1]);
	struct mcast_applicant applicant;
	char *address;

	CHECK(!unshare(CLONE_NEWNET) && asprintf(&address, "unix:path=%s", arguments[1]) > 0);
	int owner = socket(AF_MCAST, SOCK_SEQPACKET, MCAST_PROTO_BUS);

	CHECK(!bind(owner, (struct sockaddr *)&group, sizeof(group)));
	synchronise(connect_to(address));
	CHECK(getsockopt(owner, SOL_MCAST, MCAST_APPLICANT, &applicant, &(socklen_t){ sizeof(applicant) }) < 0);
	CHECK(errno == EAGAIN);
	return 0;
}
