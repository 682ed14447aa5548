/* SPDX-License-Identifier: MIT */
/* What a workload needs of a D-Bus library. A program has one connection, and any error ends it. */
#ifndef LIBRARY_H
#define LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

#define SERVICE "org.pinlab.Test"
#define OBJECT "/org/pinlab/Test"
#define INTERFACE "org.pinlab.Test"
/* Echo(ay) returns its argument. Tick(s, ay) is a signal, whose string is what match rules test. */
#define METHOD "Echo"
#define SIGNAL "Tick"
#define TOPIC "news"

#define CALL_TIMEOUT_SECONDS 600

/* Gets the array of a message, which is valid only during the call. */
typedef void payload_handler(const unsigned char *payload, size_t size);

/* Any function of the library, to find out which file was loaded. */
extern const void *const library_function;

/* Connects to a bus or, if not `to_bus`, straight to a service. */
void library_connect(const char *address, bool to_bus);

/* Answers Echo for ever: on the bus at `address` or, if not `on_bus`, for one peer that connects to it. */
void library_serve(const char *address, bool on_bus, void (*ready)(void));

void library_call(const unsigned char *payload, size_t size, payload_handler *on_reply);

/* Returns once the bus has accepted the rule. */
void library_add_match(const char *rule);

/* Returns once the signal is written. */
void library_emit(const unsigned char *payload, size_t size);

/* Hands over every Tick on TOPIC, for ever. */
void library_listen(payload_handler *on_signal, void (*ready)(void));

#define TOPIC_RULE(topic) "type='signal',interface='" INTERFACE "',member='" SIGNAL "',arg0='" topic "'"

#endif
