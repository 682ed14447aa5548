// SPDX-License-Identifier: MIT
/* Makes the kernel's allocations and copies fail, one at a time. */
#include <fcntl.h>

#include "check.h"

static int fail_nth;

/* The nth allocation or copy from now on will fail. */
void arm(int nth)
{
	char text[16];

	CHECK(pwrite(fail_nth, text, snprintf(text, sizeof(text), "%d", nth), 0) > 0);
}

/* Whether it struck. If not, the fault may strike in here, so that is tried again. */
bool disarm(void)
{
	char left[16] = "";
	bool struck = pread(fail_nth, left, sizeof(left) - 1, 0) > 0 && !atoi(left);

	while (pwrite(fail_nth, "0", 1, 0) < 0)
		CHECK(errno == EFAULT || errno == ENOMEM);
	return struck;
}

void prepare_faults(void)
{
	write_file("/sys/kernel/debug/failslab/ignore-gfp-wait", "N");
	write_file("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N");
	write_file("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N");
	write_file("/sys/kernel/debug/fail_page_alloc/min-order", "0");
	/* A backtrace for each fault would push real warnings out of the kernel's log. */
	write_file("/sys/kernel/debug/failslab/verbose", "0");
	write_file("/sys/kernel/debug/fail_page_alloc/verbose", "0");
	write_file("/sys/kernel/debug/fail_usercopy/verbose", "0");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	CHECK(fail_nth >= 0);
}
