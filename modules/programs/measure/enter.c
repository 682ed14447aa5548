/* SPDX-License-Identifier: MIT */
/*
 * pinlab-enter ROOT COMMAND...
 * Runs COMMAND in the root of another Debian release, in the same working directory where ROOT has it.
 */
#include <err.h>
#include <limits.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	char folder[PATH_MAX];

	if (count < 3)
		errx(2, "usage: pinlab-enter ROOT COMMAND...");
	if (!getcwd(folder, sizeof(folder)) || chroot(arguments[1]) || (chdir(folder) && chdir("/")))
		err(1, "%s", arguments[1]);
	execv(arguments[2], arguments + 2);
	err(127, "%s", arguments[2]);
}
