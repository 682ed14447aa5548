// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "adapter.h"
#include "library.h"

const char *verified_library_path(const char *prefix)
{
	struct adapter_library library = adapter_library();
	static char path[PATH_MAX];
	Dl_info object;

	if (!dladdr(library.code, &object) || !realpath(object.dli_fname, path))
		errx(EXIT_FAILURE, "cannot tell which file %s was loaded from", library.name);
	if (strncmp(path, prefix, strlen(prefix)))
		errx(EXIT_FAILURE, "loaded %s, but expected a library under %s", path, prefix);
	if (strcmp(library.loaded_version, library.header_version))
		errx(EXIT_FAILURE, "built for %s %s, but %s is %s", library.name, library.header_version,
		     path, library.loaded_version);
	return path;
}
