/* SPDX-License-Identifier: MIT */
/* A bus as in mcast-bus(7), with the test as its daemon. */
#ifndef BUS_H
#define BUS_H

#include <linux/filter.h>
#include <mcast-bus.h>

#include "check.h"

enum { CALL = 1, RETURN, ERROR, SIGNAL };
enum { PATH = 1, INTERFACE, MEMBER, ERROR_NAME, REPLY_SERIAL, DESTINATION, SENDER, SIGNATURE, UNIX_FDS };
#define NO_REPLY 1

struct packet {
	struct mcast_bus_prefix prefix;
	uint8_t order, type, flags, version;
	uint32_t body_size, serial, fields_size;
	uint8_t rest[MCAST_MAX_MESSAGE];
};

/* What is being built, and what `take` has read. */
extern struct packet out, in;
extern int owner;

/* With the fields that its type needs. `to` may be NULL. A reply answers `serial`. */
void compose(int type, const char *to, uint32_t serial);
void add_text(int code, char type, const char *text);
void add_number(int code, uint32_t number);
/* One string of that many times `letter`. It comes last. */
void add_body(char letter, uint32_t length);
size_t size_of(const struct packet *packet);
ssize_t post(int fd);
ssize_t post_new(int fd, int type, const char *to, uint32_t serial);
/* The serial of the next message, or minus the error. */
long take(int fd);

void create_bus(void);
int apply(int queue);
int admit(int fd, pid_t pid, const char *unique_name);
/* Admitted and open, and owner of its unique name. */
int join_bus(const char *unique_name, int queue);

struct mcast_bus_peer open_state(int fd);
int try_commit(struct mcast_bus_peer *peers, int nr_peers, struct mcast_bus_name *names, int nr_names,
	       uint32_t max_message);
void set_state(struct mcast_bus_peer state);
/* To nobody, if `fd` is -1. */
void give_name(const char *name, int fd);
void set_filter(int fd, struct sock_filter *code, int length);
void set_verdict(int fd, uint32_t verdict);
int take_call(struct mcast_bus_call *call);

#endif
