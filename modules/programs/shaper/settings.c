/* SPDX-License-Identifier: MIT */
#include <err.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "settings.h"

struct unit {
	const char *name;
	double factor;
};

static const struct unit rate[] = {
	{ "kbit", 1e3 },
	{ "Mbit", 1e6 },
	{ "Gbit", 1e9 },
	{ "kbit/s", 1e3 },
	{ "Mbit/s", 1e6 },
	{ "Gbit/s", 1e9 },
	{},
};
static const struct unit duration[] = { { "ms", 1e3 }, { "s", 1e6 }, {} };
static const struct unit share[] = { { "%", 1 }, {} };
static const struct unit number[] = { { "", 1 }, {} };

static const struct setting {
	const char *name;
	uint64_t *value;
	const struct unit *units;
	const char *initial, *lowest, *highest, *help;
} table[] = {
	{ "minimum", &settings.minimum, rate, "256kbit", "8kbit", "10Gbit",
	  "the limit to start at and fall to" },
	{ "maximum", &settings.maximum, rate, "1Gbit", "8kbit", "10Gbit", "the limit to stop growing at" },
	{ "growth", &settings.growth, share, "10%", "1%", "1000%", "what the limit gains in each interval" },
	{ "interval", &settings.interval, duration, "500ms", "10ms", "60s",
	  "the time between steps of growth" },
	{ "threshold", &settings.threshold, share, "70%", "1%", "100%", "a buffer under this is in danger" },
	{ "healthy", &settings.healthy, share, "90%", "1%", "100%", "a buffer from this up is healthy" },
	{ "resume", &settings.resume, share, "50%", "0%", "100%",
	  "of the rate before a fall, to go on from" },
	{ "patience", &settings.patience, duration, "10s", "100ms", "3600s",
	  "until a silent stream is ignored" },
	{ "queue-delay", &settings.queue_delay, duration, "100ms", "1ms", "1s",
	  "the background queue's target" },
	{ "streams-per-user", &settings.streams_per_user, number, "8", "1", "4096",
	  "what one user may register" },
	{ "streams", &settings.streams, number, "64", "1", "4096", "what all users together may register" },
};

enum { SETTINGS = sizeof(table) / sizeof(*table), INTERFACE = 'i', HELP = 'h' };

struct settings settings;

/* Negative if the text is no number with one of the units. */
static double quantity(const char *text, const struct unit *units)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || strspn(text, "0123456789.") != (size_t)(end - text))
		return -1;
	for (end += strspn(end, " "); units->name; units++)
		if (!strcasecmp(end, units->name))
			return value * units->factor;
	return -1;
}

static void set(const struct setting *setting, const char *text)
{
	double value = quantity(text, setting->units);

	if (value < quantity(setting->lowest, setting->units) ||
	    value > quantity(setting->highest, setting->units))
		errx(2, "--%s must be from %s to %s, not '%s'", setting->name, setting->lowest,
		     setting->highest, text);
	*setting->value = value + 0.5;
}

static void help(void)
{
	puts("usage: ingress-shaper [--OPTION VALUE]...");
	for (int index = 0; index < SETTINGS; index++)
		printf("  --%-17s %s (%s)\n", table[index].name, table[index].help, table[index].initial);
	printf("  --%-17s %s\n", "interface", "a name or glob to keep to; may be repeated (all)");
	exit(0);
}

void settings_parse(int count, char **arguments)
{
	struct option options[SETTINGS + 3] = { [SETTINGS] = { "interface", required_argument, NULL,
							       INTERFACE },
						{ "help", no_argument, NULL, HELP } };
	int chosen, patterns = 0;

	settings.interfaces = calloc(count, sizeof(*settings.interfaces));
	if (!settings.interfaces)
		err(1, "calloc");
	for (int index = 0; index < SETTINGS; index++) {
		options[index] = (struct option){ table[index].name, required_argument, NULL, index };
		set(&table[index], table[index].initial);
	}
	while ((chosen = getopt_long(count, arguments, "h", options, NULL)) >= 0) {
		if (chosen < SETTINGS)
			set(&table[chosen], optarg);
		else if (chosen == INTERFACE)
			settings.interfaces[patterns++] = optarg;
		else if (chosen == HELP)
			help();
		else
			errx(2, "see --help");
	}
	if (optind < count)
		errx(2, "'%s' is no option; see --help", arguments[optind]);
	if (settings.minimum > settings.maximum)
		errx(2, "--minimum must not be above --maximum");
	if (settings.threshold > settings.healthy)
		errx(2, "--threshold must not be above --healthy");
}

bool settings_allow_interface(const char *name)
{
	for (char **pattern = settings.interfaces; *pattern; pattern++)
		if (!fnmatch(*pattern, name, 0))
			return true;
	return !*settings.interfaces;
}
