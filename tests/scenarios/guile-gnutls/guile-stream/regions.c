// SPDX-License-Identifier: MIT
/* The region markers as functions, for Guile's foreign function interface. */
#include <pinlab.h>

void region_begin(const char *name)
{
	pinlab_begin(name);
}

void region_end(const char *name)
{
	pinlab_end(pinlab_resident(name));
}
