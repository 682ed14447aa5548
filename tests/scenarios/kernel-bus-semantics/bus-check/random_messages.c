// SPDX-License-Identifier: MIT
#include "random_messages.h"

/* Too long for a name in the kernel, and for a comparison in a filter. */
#define TEN "abcdefghij"
#define LONG TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN

bool rough;

static const char *const names[] = { "test.One", "test.Two", "test.Two.More", "test." LONG };
static const char *const paths[] = { "/", "/a", "/a/b", "/ab", "/a/b/c", "/" LONG "1", "/" LONG "2" };
static const char *const interfaces[] = { "test.A", "test.AB", "test.Secret", "test.Private" };
static const char *const members[] = { "M", "Me", "Mem", "Memb", "Member", "Banned" };
static const char *const words[] = { "", "x", "x.y", "x.yz", "x.y.z", "/a/", "/a/b", LONG "1", LONG "2" };
static const char *const namespaces[] = { "x", "x.y", "x.yz" };
static const int sizes[] = { 0, 1, 100, 3000, 20000, 65200, 65300, 65400, TOO_LARGE_FOR_THE_KERNEL };

const char *random_name(void)
{
	return PICK(names);
}

void add_random_body(DBusMessage *message)
{
	for (int count = random() % 3; count; count--) {
		if (ONE_IN(5))
			append_text(message, DBUS_TYPE_OBJECT_PATH, PICK(paths));
		else
			append_text(message, DBUS_TYPE_STRING, PICK(words));
	}
	if (ONE_IN(rough ? 8 : 20))
		append_bytes(message, PICK(sizes));
	if (ONE_IN(rough ? 20 : 60))
		append_descriptor(message);
	if (ONE_IN(40))
		dbus_message_set_sender(message, ONE_IN(2) ? DBUS_SERVICE_DBUS : ":1.0");
}

DBusMessage *random_message(int type)
{
	DBusMessage *message = dbus_message_new(type);

	dbus_message_set_path(message, PICK(paths));
	dbus_message_set_member(message, PICK(members));
	if (type == DBUS_MESSAGE_TYPE_SIGNAL || !ONE_IN(5))
		dbus_message_set_interface(message, PICK(interfaces));
	add_random_body(message);
	return message;
}

char *random_rule(const char *sender)
{
	char *rule;
	size_t size;
	FILE *text = open_memstream(&rule, &size);

	fprintf(text, "%s", ONE_IN(10) ? "type='method_call'," : ONE_IN(2) ? "type='signal'," : "");
	if (ONE_IN(3))
		fprintf(text, "sender='%s',", ONE_IN(4) ? DBUS_SERVICE_DBUS : sender);
	if (ONE_IN(2))
		fprintf(text, "interface='%s',", PICK(interfaces));
	if (ONE_IN(4))
		fprintf(text, "member='%s',", PICK(members));
	if (ONE_IN(2)) {
		const char *key = ONE_IN(2) ? "path" : "path_namespace";

		fprintf(text, "%s='%s',", key, PICK(paths));
	}
	if (ONE_IN(5))
		fprintf(text, "arg0='%s',", PICK(words));
	else if (ONE_IN(4))
		fprintf(text, "arg0namespace='%s',", PICK(namespaces));
	else if (ONE_IN(rough ? 6 : 30))
		fprintf(text, "arg0path='%s',", ONE_IN(2) ? "/a/" : "/a/b");
	if (ONE_IN(rough ? 8 : 40))
		fprintf(text, "arg1='%s',", PICK(words));
	if (ONE_IN(30))
		fprintf(text, "destination='%s',", sender);
	fprintf(text, "eavesdrop='%s'", rough && ONE_IN(60) ? "true" : "false");
	fclose(text);
	return rule;
}
