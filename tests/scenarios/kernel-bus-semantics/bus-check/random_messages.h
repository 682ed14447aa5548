/* SPDX-License-Identifier: MIT */
/* Messages and match rules from a few words each, so that they often meet, or nearly do. */
#ifndef RANDOM_MESSAGES_H
#define RANDOM_MESSAGES_H

#include "clients.h"

#define ONE_IN(count) (random() % (count) == 0)
#define PICK(array) ((array)[random() % (sizeof(array) / sizeof(*(array)))])

/* From `random`. A rough one has more of what the kernel cannot carry or express. */
extern bool rough;

const char *random_name(void);
DBusMessage *random_message(int type);
void add_random_body(DBusMessage *message);
/* The caller frees it. */
char *random_rule(const char *sender);

#endif
