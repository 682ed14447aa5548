// SPDX-License-Identifier: MIT
/*
 * load-roots files|folder|bundle PATH KNOWN STRANGER [leak]
 *
 * PATH is a list of file names, a folder or a bundle. The region "load" fills the store from it, and "verify"
 * checks the certificate KNOWN, since some libraries put work off until then. STRANGER must be refused.
 * With "leak" a new store takes the place of the full one, for a leak check to find. Prints a report as JSON.
 */
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <pinlab.h>

#include "store.h"

#define FILES_MAX 10000

static char *files[FILES_MAX];
static long long loaded_at[FILES_MAX];
static size_t file_count;

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void read_file_names(const char *path)
{
	FILE *list = fopen(path, "r");
	char *name;

	if (!list)
		err(EXIT_FAILURE, "%s", path);
	while (fscanf(list, " %m[^\n]", &name) == 1) {
		if (file_count == FILES_MAX)
			errx(EXIT_FAILURE, "%s names more than %d files", path, FILES_MAX);
		files[file_count++] = name;
	}
	fclose(list);
}

static void add_listed_files(const char *list)
{
	(void)list;
	for (size_t i = 0; i < file_count; i++) {
		store_add_file(files[i]);
		loaded_at[i] = now_ns();
	}
}

static void report(long long start, long long loaded, long long verified)
{
	char library[PATH_MAX];
	Dl_info object;

	if (!dladdr(store_library(), &object) || !realpath(object.dli_fname, library))
		errx(EXIT_FAILURE, "cannot tell which file the library was loaded from");
	printf("{\"library\": \"%s\", \"held\": %zu, \"load_ns\": %lld, \"verify_ns\": %lld, \"progress_ns\": [",
	       library, store_size(), loaded - start, verified - loaded);
	for (size_t i = 0; i < file_count; i++)
		printf("%s%lld", i ? ", " : "", loaded_at[i] - start);
	puts("]}");
}

int main(int argc, char **argv)
{
	bool leak = argc == 6 && !strcmp(argv[5], "leak"), trusted;
	long long start, loaded, verified;
	void (*add)(const char *path);

	if (argc != 5 && !leak)
		errx(2, "usage: load-roots files|folder|bundle PATH KNOWN STRANGER [leak]");
	if (!strcmp(argv[1], "files")) {
		read_file_names(argv[2]);
		add = add_listed_files;
	} else if (!strcmp(argv[1], "folder")) {
		add = store_add_folder;
	} else if (!strcmp(argv[1], "bundle")) {
		add = store_add_file;
	} else {
		errx(2, "'%s' is not files, folder or bundle", argv[1]);
	}
	store_open();

	start = now_ns();
	pinlab_begin("load");
	add(argv[2]);
	pinlab_end("load");
	loaded = now_ns();
	pinlab_begin("verify");
	trusted = store_verifies(argv[3]);
	pinlab_end("verify");
	verified = now_ns();

	if (!trusted)
		errx(EXIT_FAILURE, "the store refuses %s, whose issuer it should hold", argv[3]);
	if (store_verifies(argv[4]))
		errx(EXIT_FAILURE, "the store accepts %s, whose issuer it should not hold", argv[4]);
	report(start, loaded, verified);

	if (leak)
		store_open();
	store_close();
	while (file_count)
		free(files[--file_count]);
	return EXIT_SUCCESS;
}
