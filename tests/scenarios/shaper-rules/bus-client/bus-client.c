/* SPDX-License-Identifier: MIT */
/* Each line of input is a method and its arguments. Each answer is "ok", the new stream's number, or an
 * error. */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <systemd/sd-bus.h>

#include "ingress-shaper.h"

#define CALL(method, ...) \
	sd_bus_call_method(bus, SHAPER_NAME, SHAPER_PATH, SHAPER_INTERFACE, method, &error, &reply, \
			   __VA_ARGS__)

static void answer(sd_bus *bus, const char *line)
{
	sd_bus_error error = SD_BUS_ERROR_NULL;
	char protocol[64], local[64], remote[64];
	sd_bus_message *reply = NULL;
	unsigned int first, second;

	if (sscanf(line, "register %63s %63s %u %63s %u", protocol, local, &first, remote, &second) == 5)
		CALL("RegisterStream", "ssqsq", protocol, local, first, remote, second);
	else if (sscanf(line, "report %u %u", &first, &second) == 2)
		CALL("ReportBuffer", "uu", first, second);
	else if (sscanf(line, "unregister %u", &first) == 1)
		CALL("UnregisterStream", "u", first);
	else
		errx(2, "not a command: %s", line);

	if (!reply)
		puts(strrchr(error.name, '.') + 1);
	else if (sd_bus_message_read(reply, "u", &first) > 0)
		printf("%u\n", first);
	else
		puts("ok");
	sd_bus_message_unref(reply);
	sd_bus_error_free(&error);
}

int main(void)
{
	char line[256];
	sd_bus *bus;

	if (sd_bus_open_system(&bus) < 0)
		errx(1, "cannot open the system bus");
	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin))
		answer(bus, line);
	return 0;
}
