// SPDX-License-Identifier: MIT
/* Gives dbus-broker's launcher the two sockets that it expects of systemd: the bus's and the journal's. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define JOURNAL "/run/systemd/journal/socket"
#define FIRST_PASSED_FD 3

static struct sockaddr_un address_of(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path))
		errx(2, "the path %s is too long for a socket", path);
	strcpy(address.sun_path, path);
	return address;
}

static int bound_socket(int type, const char *path)
{
	struct sockaddr_un address = address_of(path);
	int fd = socket(AF_UNIX, type, 0);

	unlink(path);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) || chmod(path, 0777))
		err(1, "%s", path);
	return fd;
}

static int journal_runs(void)
{
	struct sockaddr_un address = address_of(JOURNAL);
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	int refused = connect(fd, (struct sockaddr *)&address, sizeof(address));

	close(fd);
	return !refused;
}

/* An entry's last field is its text. */
static void print_entries(int journal)
{
	static const char field[] = "\nMESSAGE=";
	static char entry[65536];
	ssize_t length;

	while ((length = recv(journal, entry, sizeof(entry), 0)) >= 0) {
		char *name = memmem(entry, length, field, strlen(field));
		char *text = name ? name + strlen(field) : entry;

		fwrite(text, 1, entry + length - text, stderr);
	}
}

static void start_journal(void)
{
	int journal;

	mkdir("/run/systemd", 0755);
	mkdir("/run/systemd/journal", 0755);
	journal = bound_socket(SOCK_DGRAM, JOURNAL);
	switch (fork()) {
	case -1:
		err(1, "fork");
	case 0:
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		print_entries(journal);
		_exit(0);
	}
	close(journal);
}

int main(int argc, char **argv)
{
	char pid[16];
	int listener;

	if (argc < 3)
		errx(2, "usage: broker-sockets SOCKET LAUNCHER [ARGUMENT]...");
	if (!journal_runs())
		start_journal();

	listener = bound_socket(SOCK_STREAM, argv[1]);
	if (listen(listener, SOMAXCONN) || dup2(listener, FIRST_PASSED_FD) < 0)
		err(1, "%s", argv[1]);
	if (listener != FIRST_PASSED_FD)
		close(listener);

	snprintf(pid, sizeof(pid), "%d", getpid());
	setenv("LISTEN_PID", pid, 1);
	setenv("LISTEN_FDS", "1", 1);
	execv(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
