/* SPDX-License-Identifier: MIT */
/* Holds the processor at the agent's marker, and obeys the driver's commands until it says `go`. */
#include "disk.h"
#include "ledger.h"

static void restart_draws(const char *name)
{
	streams_restart(name);
	randomness_restart();
	impairments_restart();
}

void commands_begin_region(const char *name)
{
	context_begin_region(name);
	/* A wait for a child is a part of its command's region. */
	if (!g_str_has_prefix(name, WAIT_PREFIX))
		restart_draws(name);
}

void commands_obey(void)
{
	FILE *out = control_out();

	if (steady_prioritised()) {
		g_autofree char *name = g_strescape(steady_prioritised(), NULL);

		fprintf(out, "priority %s\n", name);
	}
	for (const char *line = control_ask("yield"); strcmp(line, "go"); line = control_ask(NULL)) {
		if (g_str_has_prefix(line, "begin ")) {
			commands_begin_region(line + strlen("begin "));
		} else if (g_str_has_prefix(line, "end ")) {
			context_end_region(line + strlen("end "));
		} else if (g_str_has_prefix(line, "draw ")) {
			restart_draws(line + strlen("draw "));
			randomness_extend();
		} else if (g_str_has_prefix(line, "clock ")) {
			clocks_obey(line);
		} else if (!strcmp(line, "dump")) {
			context_settle();
			tally_dump(out);
			regions_dump(out);
			fputs("done\n", out);
		} else if (g_str_has_prefix(line, "time ")) {
			timeline_dump(out, line + strlen("time "));
			fputs("done\n", out);
		} else if (!strcmp(line, "memory")) {
			context_settle();
			ledger_dump(out);
			fputs("done\n", out);
		} else if (!strcmp(line, "owed")) {
			fprintf(out, "%u\ndone\n", deferred_debts());
		} else if (!strcmp(line, "write-off")) {
			deferred_write_off();
		} else if (!strcmp(line, "disk")) {
			disk_dump(out);
			fputs("done\n", out);
		} else if (!strcmp(line, "detail")) {
			context_settle();
			detail_dump(out);
			fputs("done\n", out);
		}
	}
}
