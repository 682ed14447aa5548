// SPDX-License-Identifier: MIT
/* The module leaves only when nothing uses it. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "check.h"

static int unload(void)
{
	return syscall(SYS_delete_module, "mcast", O_NONBLOCK);
}

TEST(unloading)
{
	int module = open("/usr/local/lib/modules/mcast.ko", O_RDONLY);
	int owner = create_group(SOCK_DGRAM), member = join_group(SMALL_QUEUE);

	fill(owner);
	close(owner);
	FAILS(unload(), EWOULDBLOCK);
	close(member);
	/* The last reference may go after a grace period. */
	while (unload())
		CHECK(errno == EWOULDBLOCK && !usleep(10000));
	FAILS(socket(AF_MCAST, SOCK_DGRAM, 0), EAFNOSUPPORT);

	CHECK(!syscall(SYS_finit_module, module, "", 0));
	owner = create_group(SOCK_DGRAM);
	member = join_group(0);
	CHECK(try_send(owner, 1) > 0 && next(member) == 1);
}
