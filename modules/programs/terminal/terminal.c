/*
 * pinlab-terminal ROWS COLUMNS COMMAND...: runs COMMAND on a pseudo-terminal, or on pipes if ROWS is 0, and
 * relays it over the virtio port "pinlab.terminal". scripts/pinlab/driver/terminal.py is the other end.
 *
 * A frame is a letter, a 16-bit length and that many bytes.
 *   from the host:  I input (none ends it)   W rows and columns   Q hang up, always the last frame
 *   to the host:    A send more input        O output             E error output      X exit status
 * Input waits for A, so that a command that reads nothing cannot hold up W or Q.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME_BYTES 32768
/* More than a pipe holds, so all that the command wrote; a bound, since its children may write on. */
#define LAST_READS 64

struct frame {
	char kind;
	uint16_t length;
	char data[FRAME_BYTES];
} __attribute__((packed));

#define HEADER_BYTES (sizeof(struct frame) - FRAME_BYTES)

enum { PORT, CHILD, INPUT, OUTPUT, ERRORS, WATCHED };

static struct pollfd watched[WATCHED];
static struct frame input;
static size_t input_written;
static int input_fd;
static bool on_terminal;
static pid_t child;

static int open_port(void)
{
	char name[64], device[64];
	glob_t found = { 0 };

	glob("/sys/class/virtio-ports/*/name", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "re");

		if (file && fgets(name, sizeof(name), file) && !strcmp(name, "pinlab.terminal\n")) {
			*strrchr(found.gl_pathv[i], '/') = 0;
			snprintf(device, sizeof(device), "/dev%s", strrchr(found.gl_pathv[i], '/'));
			return open(device, O_RDWR | O_CLOEXEC);
		}
	}
	errno = ENODEV;
	return -1;
}

static void transfer(bool sending, char *data, size_t length)
{
	while (length) {
		int port = watched[PORT].fd;
		ssize_t done = sending ? write(port, data, length) : read(port, data, length);

		if (done <= 0)
			err(1, "the port to the host");
		data += done;
		length -= done;
	}
}

static void send_frame(struct frame *frame, char kind, size_t length)
{
	frame->kind = kind;
	frame->length = length;
	transfer(true, (char *)frame, HEADER_BYTES + length);
}

static void receive_frame(struct frame *frame)
{
	transfer(false, (char *)frame, HEADER_BYTES);
	if (frame->length > FRAME_BYTES)
		errx(1, "the host sent too long a frame");
	transfer(false, frame->data, frame->length);
}

static void start(struct winsize *size, char **command)
{
	int pipes[3][2];
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	watched[CHILD].fd = signalfd(-1, &signals, SFD_CLOEXEC);
	for (int i = 0; i < 3; i++)
		if (pipe2(pipes[i], O_CLOEXEC))
			err(1, "pipe");
	input_fd = pipes[0][1];
	child = on_terminal ? forkpty(&input_fd, NULL, NULL, size) : fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		if (!on_terminal) {
			setsid();
			for (int i = 0; i < 3; i++)
				dup2(pipes[i][i > 0], i);
		}
		for (int number = 1; number < NSIG; number++)
			signal(number, SIG_DFL);
		sigprocmask(SIG_UNBLOCK, &signals, NULL);
		execvp(command[0], command);
		fprintf(stderr, "%s: %m\n", command[0]);
		_exit(errno == ENOENT ? 127 : 126);
	}
	for (int i = 0; i < 3; i++)
		close(pipes[i][i > 0]);
	watched[INPUT].fd = -1;
	watched[OUTPUT].fd = on_terminal ? input_fd : pipes[1][0];
	watched[ERRORS].fd = pipes[2][0];
	fcntl(input_fd, F_SETFL, O_NONBLOCK);
	fcntl(watched[OUTPUT].fd, F_SETFL, O_NONBLOCK);
	fcntl(watched[ERRORS].fd, F_SETFL, O_NONBLOCK);
}

static bool relay_output(int stream)
{
	struct frame frame;
	ssize_t length = read(watched[stream].fd, frame.data, FRAME_BYTES);

	if (length > 0)
		send_frame(&frame, stream == OUTPUT ? 'O' : 'E', length);
	else if (!length || errno != EAGAIN)
		watched[stream].fd = -1;
	return length > 0;
}

static void relay_input(void)
{
	ssize_t done = write(input_fd, input.data + input_written, input.length - input_written);

	if (done < 0) {
		/* A command that has closed its input is sent no more. */
		if (errno != EAGAIN)
			watched[INPUT].fd = -1;
		return;
	}
	input_written += done;
	if (input_written == input.length) {
		watched[INPUT].fd = -1;
		send_frame(&input, 'A', 0);
	}
}

static void obey_host(void)
{
	struct winsize size = { 0 };
	struct frame frame;

	receive_frame(&frame);
	if (frame.kind == 'Q') {
		kill(-child, SIGHUP);
		exit(0);
	} else if (frame.kind == 'W') {
		memcpy(&size, frame.data, 2 * sizeof(size.ws_row));
		ioctl(input_fd, TIOCSWINSZ, &size);
	} else if (frame.length) {
		input = frame;
		input_written = 0;
		watched[INPUT].fd = input_fd;
	} else if (!on_terminal) {
		close(input_fd);
	}
}

int main(int argc, char **argv)
{
	struct signalfd_siginfo cause;
	struct winsize size = { 0 };
	struct frame frame;
	int status;

	if (argc < 4)
		errx(2, "usage: pinlab-terminal ROWS COLUMNS COMMAND...");
	size.ws_row = atoi(argv[1]);
	size.ws_col = atoi(argv[2]);
	on_terminal = size.ws_row;
	watched[PORT].fd = open_port();
	if (watched[PORT].fd < 0)
		err(1, "the port pinlab.terminal");
	signal(SIGPIPE, SIG_IGN);
	start(&size, argv + 3);
	for (int i = 0; i < WATCHED; i++)
		watched[i].events = i == INPUT ? POLLOUT : POLLIN;

	send_frame(&frame, 'A', 0);
	do {
		if (poll(watched, WATCHED, -1) < 0)
			err(1, "poll");
		if (watched[INPUT].revents)
			relay_input();
		if (watched[PORT].revents)
			obey_host();
		for (int stream = OUTPUT; stream <= ERRORS; stream++)
			if (watched[stream].revents)
				relay_output(stream);
	} while (!watched[CHILD].revents || read(watched[CHILD].fd, &cause, sizeof(cause)) < 0 ||
		 waitpid(child, &status, WNOHANG) != child);

	for (int stream = OUTPUT; stream <= ERRORS; stream++)
		for (int i = 0; i < LAST_READS && relay_output(stream); i++)
			;
	frame.data[0] = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	send_frame(&frame, 'X', 1);
	/* The next session must find the port empty. */
	do
		receive_frame(&frame);
	while (frame.kind != 'Q');
	return 0;
}
