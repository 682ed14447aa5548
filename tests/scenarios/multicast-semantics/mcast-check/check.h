/* SPDX-License-Identifier: MIT */
/* What the tests share. Each test runs in a process of its own, and ends it at the first fault. */
#ifndef CHECK_H
#define CHECK_H

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mcast.h>

#define GROUP "group"
#define SMALL_QUEUE 4096
#define USER 1000
#define PATIENCE_MS 60000

#define CHECK(condition) \
	((condition) ? (void)0 : \
		       err(1, "%s:%d: %s does not hold; last error", __FILE__, __LINE__, #condition))
#define FAILS(call, code) CHECK((errno = 0, (call) < 0) && errno == (code))

/* The block that follows runs in a child, which must then end by `exit` or a signal. */
#define IN_CHILD(pid) if (!((pid) = start_child()))

void add_test(const char *name, void (*run)(void));
#define TEST(name)                                                \
	static void test_##name(void);                            \
	__attribute__((constructor)) static void add_##name(void) \
	{                                                         \
		add_test(#name, test_##name);                     \
	}                                                         \
	static void test_##name(void)

/* How many messages, kills or joins a test under traffic makes. */
extern long rounds;

extern char buffer[MCAST_MAX_MESSAGE + 1];

struct sockaddr_mcast named(const char *name);
struct sockaddr_mcast numbered(uint64_t member);

/* `queue` is for SO_RCVBUF; 0 leaves the default. */
int new_socket(int type, int queue);
int try_bind(int fd, const char *group);
int try_connect(int fd, const char *group);
int create_group(int type);
int join_group(int queue);
uint64_t id_of(int fd);

int set_switch(int fd, int option, int on);
int set_name(int fd, int option, const char *name);
int decide(int owner, int option, uint64_t member);

/* Most messages are one number. None of these three waits. */
ssize_t try_send(int fd, long number);
ssize_t try_send_to(int fd, struct sockaddr_mcast to, long number);
/* The next number, or minus the error. */
long next(int fd);
long wait_for_next(int fd);

/* Sends 0, 1, ... until a queue is full, and returns how many went out. */
long fill(int sender);
/* Reads 0, 1, ... until the queue is empty or has a gap, and returns how many there were. */
long drain(int fd);

short ready(int fd, short events, int milliseconds);

pid_t start_child(void);
void wait_for_success(pid_t child);
void kill_child(pid_t child);
void wait_until_asleep(pid_t child);
void become(uid_t user);
void pin_to_cpu(int number);
/* Zeroed memory that children share. */
void *shared_memory(size_t size);

void prepare_faults(void);
void arm(int nth);
bool disarm(void);

void write_file(const char *path, const char *text);
/* The number after `key` in a file of /proc. */
long read_field(const char *path, const char *key);

#endif
