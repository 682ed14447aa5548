// SPDX-License-Identifier: MIT
#include <stddef.h>

#include "bus.h"

#define PADDED(size) (((size) + 7) & ~7u)

struct packet out, in;
int owner;

static uint8_t *add_field(int code, char type, size_t size)
{
	uint8_t *field = out.rest + PADDED(out.fields_size);

	out.fields_size = field + 4 + size - out.rest;
	memset(field, 0, PADDED(4 + size));
	memcpy(field, (uint8_t[]){ code, 1, type }, 3);
	return field + 4;
}

void add_text(int code, char type, const char *text)
{
	uint32_t length = strlen(text), width = type == 'g' ? 1 : 4;
	uint8_t *value = add_field(code, type, width + length + 1);

	memcpy(value, &length, width);
	memcpy(value + width, text, length);
}

void add_number(int code, uint32_t number)
{
	memcpy(add_field(code, 'u', sizeof(number)), &number, sizeof(number));
}

void add_body(char letter, uint32_t length)
{
	add_text(SIGNATURE, 'g', "s");
	uint8_t *body = out.rest + PADDED(out.fields_size);

	memcpy(body, &length, 4);
	memset(body + 4, letter, length);
	body[4 + length] = 0;
	out.body_size = 4 + length + 1;
}

void compose(int type, const char *to, uint32_t serial)
{
	memset(&out, 0, offsetof(struct packet, rest));
	out.order = 'l', out.type = type, out.version = 1, out.serial = serial;
	if (type == CALL || type == SIGNAL) {
		add_text(PATH, 'o', "/path");
		add_text(INTERFACE, 's', "an.Interface");
		add_text(MEMBER, 's', "Member");
	} else {
		add_number(REPLY_SERIAL, serial);
	}
	if (type == ERROR)
		add_text(ERROR_NAME, 's', "an.Error");
	if (to)
		add_text(DESTINATION, 's', to);
}

size_t size_of(const struct packet *packet)
{
	return offsetof(struct packet, rest) + PADDED(packet->fields_size) + packet->body_size;
}

ssize_t post(int fd)
{
	return send(fd, &out, size_of(&out), 0);
}

ssize_t post_new(int fd, int type, const char *to, uint32_t serial)
{
	compose(type, to, serial);
	return post(fd);
}

long take(int fd)
{
	ssize_t size = recv(fd, &in, sizeof(in), MSG_DONTWAIT);

	CHECK(size < 0 || (size_t)size == size_of(&in));
	return size < 0 ? -errno : (long)in.serial;
}

void create_bus(void)
{
	owner = socket(AF_MCAST, SOCK_SEQPACKET, MCAST_PROTO_BUS);
	CHECK(!try_bind(owner, GROUP));
}

int apply(int queue)
{
	int fd = socket(AF_MCAST, SOCK_SEQPACKET | SOCK_NONBLOCK, MCAST_PROTO_BUS);

	CHECK(!queue || !setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &queue, sizeof(queue)));
	FAILS(try_connect(fd, GROUP), EINPROGRESS);
	return fd;
}

int admit(int fd, pid_t pid, const char *unique_name)
{
	struct mcast_bus_admission admission = { .member = id_of(fd), .pid = pid };

	snprintf(admission.unique_name, sizeof(admission.unique_name), "%s", unique_name);
	return setsockopt(owner, SOL_MCAST, MCAST_BUS_ADMIT, &admission, sizeof(admission));
}

int join_bus(const char *unique_name, int queue)
{
	int fd = apply(queue);

	CHECK(!admit(fd, getpid(), unique_name));
	set_state(open_state(fd));
	give_name(unique_name, fd);
	return fd;
}

struct mcast_bus_peer open_state(int fd)
{
	return (struct mcast_bus_peer){
		.member = id_of(fd),
		.flags = fd == owner ? 0 : MCAST_BUS_OPEN,
		.max_calls = 1000,
	};
}

int try_commit(struct mcast_bus_peer *peers, int nr_peers, struct mcast_bus_name *names, int nr_names,
	       uint32_t max_message)
{
	struct mcast_bus_commit commit = { (uintptr_t)peers, (uintptr_t)names, nr_peers, nr_names, max_message, 0 };

	return setsockopt(owner, SOL_MCAST, MCAST_BUS_COMMIT, &commit, sizeof(commit));
}

void set_state(struct mcast_bus_peer state)
{
	CHECK(!try_commit(&state, 1, NULL, 0, -1));
}

void give_name(const char *name, int fd)
{
	struct mcast_bus_name entry = { .member = fd < 0 ? 0 : id_of(fd) };

	snprintf(entry.name, sizeof(entry.name), "%s", name);
	CHECK(!try_commit(NULL, 0, &entry, 1, -1));
}

void set_filter(int fd, struct sock_filter *code, int length)
{
	struct mcast_bus_peer state = open_state(fd);

	state.flags |= MCAST_BUS_SET_FILTER;
	state.filter = (uintptr_t)code;
	state.filter_length = length;
	set_state(state);
}

void set_verdict(int fd, uint32_t verdict)
{
	set_filter(fd, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, verdict), 1);
}

int take_call(struct mcast_bus_call *call)
{
	return getsockopt(owner, SOL_MCAST, MCAST_BUS_TAKE_CALL, call, &(socklen_t){ sizeof(*call) });
}
