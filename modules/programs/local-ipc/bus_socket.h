/* SPDX-License-Identifier: MIT */
/*
 * D-Bus messages on a bare socket. libdbus only marshals, so a bus is used by the same few system calls as
 * any other transport. A process has one stream, and any error ends it.
 */
#ifndef BUS_SOCKET_H
#define BUS_SOCKET_H

#include <dbus/dbus.h>
#include <stddef.h>

#define MAX_BYTES 60000
#define MAX_FRAME (MAX_BYTES + 1024)

/* Connects to the node's bus. `unique_name` gets the name that it assigns. */
int bus_connect(const char **unique_name);
void bus_add_match(int fd, const char *rule);
void bus_request_name(int fd, const char *name);

/* The next whole message of a stream, valid until the next call. */
const char *stream_receive(int fd, size_t *size);
void stream_send(int fd, const void *data, size_t size);

/* Appends an array of bytes. */
DBusMessage *with_payload(DBusMessage *message, const unsigned char *payload, size_t size);
/* Numbers and releases `message`. The result is for dbus_free(). */
char *marshal(DBusMessage *message, size_t *size);
DBusMessage *demarshal(const char *frame, size_t size);

#endif
