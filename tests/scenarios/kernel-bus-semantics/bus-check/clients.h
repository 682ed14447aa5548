/* SPDX-License-Identifier: MIT */
#ifndef CLIENTS_H
#define CLIENTS_H

#include <dbus/dbus.h>
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "%s:%d: %s does not hold", __FILE__, __LINE__, #condition))
#define PATIENCE_MS 120000
#define TOO_LARGE_FOR_THE_KERNEL 70000

DBusConnection *connect_to(const char *address);
DBusMessage *to_driver(const char *interface, const char *member);
DBusMessage *request_name(const char *name, uint32_t flags);
/* Sends the message, and lets go of it. */
void post(DBusConnection *connection, DBusMessage *message);
/* Afterwards the daemon has handled all that the client sent, and the client holds all that came before. */
void synchronise(DBusConnection *connection);
/* Waits for it. */
DBusMessage *next_message(DBusConnection *connection);

void append_text(DBusMessage *message, int type, const char *text);
void append_bytes(DBusMessage *message, int size);
void append_descriptor(DBusMessage *message);
/* The argument with this number, which is a string. */
const char *text_at(DBusMessage *message, int number);
uint32_t hash_bytes(uint32_t hash, const void *bytes, size_t size);

#endif
