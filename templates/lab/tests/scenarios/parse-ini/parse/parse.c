#include <ini.h>
#include <stdio.h>
#include <stdlib.h>

static const char text[] = "[server]\nhost = localhost\nport = 8080\n; a comment\n[log]\nlevel = debug\n";

static int count_key(void *keys, const char *section, const char *name, const char *value)
{
	*(long *)keys += *section && *name && *value;
	return 1;
}

int main(int argc, char **argv)
{
	long keys = 0;

	for (long rounds = argc > 1 ? atol(argv[1]) : 1; rounds > 0; rounds--)
		if (ini_parse_string(text, count_key, &keys))
			return 1;
	printf("%ld\n", keys);
	return 0;
}
