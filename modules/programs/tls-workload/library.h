/* SPDX-License-Identifier: MIT */
#ifndef LIBRARY_H
#define LIBRARY_H

/*
 * Returns the real path of the TLS library that was loaded. Exits unless that starts with @prefix, and the
 * library has the version of the headers.
 */
const char *verified_library_path(const char *prefix);

#endif
