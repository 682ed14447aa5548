// SPDX-License-Identifier: MIT
/* mcast-check lists the tests; mcast-check TEST ROUNDS runs one. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "check.h"

#define MAX_TESTS 64

long rounds;
char buffer[MCAST_MAX_MESSAGE + 1];

static struct {
	const char *name;
	void (*run)(void);
} tests[MAX_TESTS];
static int test_count;

void add_test(const char *name, void (*run)(void))
{
	CHECK(test_count < MAX_TESTS);
	tests[test_count].name = name;
	tests[test_count++].run = run;
}

struct sockaddr_mcast named(const char *name)
{
	struct sockaddr_mcast address = { .smc_family = AF_MCAST };

	snprintf(address.smc_name, sizeof(address.smc_name), "%s", name);
	return address;
}

struct sockaddr_mcast numbered(uint64_t member)
{
	return (struct sockaddr_mcast){ .smc_family = AF_MCAST, .smc_member = member };
}

int new_socket(int type, int queue)
{
	int fd = socket(AF_MCAST, type, 0);

	CHECK(fd >= 0);
	CHECK(!queue || !setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &queue, sizeof(queue)));
	return fd;
}

int try_bind(int fd, const char *group)
{
	struct sockaddr_mcast address = named(group);

	return bind(fd, (struct sockaddr *)&address, sizeof(address));
}

int try_connect(int fd, const char *group)
{
	struct sockaddr_mcast address = named(group);

	return connect(fd, (struct sockaddr *)&address, sizeof(address));
}

int create_group(int type)
{
	int fd = new_socket(type, 0);

	CHECK(!try_bind(fd, GROUP));
	return fd;
}

int join_group(int queue)
{
	int fd = new_socket(SOCK_DGRAM, queue);

	CHECK(!try_connect(fd, GROUP));
	return fd;
}

uint64_t id_of(int fd)
{
	struct sockaddr_mcast address;

	CHECK(!getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }));
	return address.smc_member;
}

int set_switch(int fd, int option, int on)
{
	return setsockopt(fd, SOL_MCAST, option, &on, sizeof(on));
}

int set_name(int fd, int option, const char *name)
{
	return setsockopt(fd, SOL_MCAST, option, name, strlen(name));
}

int decide(int owner, int option, uint64_t member)
{
	return setsockopt(owner, SOL_MCAST, option, &member, sizeof(member));
}

ssize_t try_send(int fd, long number)
{
	return send(fd, &number, sizeof(number), MSG_DONTWAIT);
}

ssize_t try_send_to(int fd, struct sockaddr_mcast to, long number)
{
	return sendto(fd, &number, sizeof(number), MSG_DONTWAIT, (struct sockaddr *)&to, sizeof(to));
}

static long receive(int fd, int flags)
{
	long number;
	ssize_t size = recv(fd, &number, sizeof(number), flags);

	CHECK(size < 0 || size == sizeof(number));
	return size < 0 ? -errno : number;
}

long next(int fd)
{
	return receive(fd, MSG_DONTWAIT);
}

long wait_for_next(int fd)
{
	return receive(fd, 0);
}

long fill(int sender)
{
	long count = 0;

	while (try_send(sender, count) > 0)
		CHECK(++count < 10000);
	CHECK(errno == EAGAIN && count > 0);
	return count;
}

long drain(int fd)
{
	long count = 0, number;

	while (recv(fd, &number, sizeof(number), MSG_DONTWAIT | MSG_PEEK) > 0)
		CHECK(next(fd) == count++);
	return count;
}

short ready(int fd, short events, int milliseconds)
{
	struct pollfd watched = { fd, events, 0 };

	CHECK(poll(&watched, 1, milliseconds) >= 0);
	return watched.revents;
}

pid_t start_child(void)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

void wait_for_success(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && !status);
}

void kill_child(pid_t child)
{
	int status;

	CHECK(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child);
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

void wait_until_asleep(pid_t child)
{
	char path[32], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", child);
	while (state != 'S') {
		FILE *file = fopen(path, "r");

		CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1 && state != 'Z');
		fclose(file);
		usleep(1000);
	}
}

void become(uid_t user)
{
	CHECK(!setgid(user + 1) && !setuid(user));
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void pin_to_cpu(int number)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(number % sysconf(_SC_NPROCESSORS_ONLN), &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(1, "%s", path);
	close(fd);
}

long read_field(const char *path, const char *key)
{
	FILE *file = fopen(path, "r");
	char line[256];

	CHECK(file);
	do
		CHECK(fgets(line, sizeof(line), file));
	while (strncmp(line, key, strlen(key)));
	fclose(file);
	return atol(line + strlen(key));
}

int main(int count, char **arguments)
{
	if (count != 1 && (count != 3 || (rounds = atol(arguments[2])) < 1))
		errx(2, "usage: mcast-check [TEST ROUNDS]");
	for (int index = 0; index < test_count; index++) {
		if (count == 1) {
			puts(tests[index].name);
		} else if (!strcmp(arguments[1], tests[index].name)) {
			tests[index].run();
			return 0;
		}
	}
	if (count > 1)
		errx(2, "there is no test %s", arguments[1]);
	return 0;
}
