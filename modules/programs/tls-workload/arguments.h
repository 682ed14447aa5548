/* SPDX-License-Identifier: MIT */
/* The values of command-line options. A bad one exits with EXIT_USAGE. */
#ifndef ARGUMENTS_H
#define ARGUMENTS_H

#include <stdint.h>

#include "adapter.h"

#define EXIT_USAGE 2

_Noreturn void exit_with_usage(const char *usage, int status);
uint64_t parse_number(const char *option, const char *text, uint64_t min, uint64_t max);

const char *cipher_name(enum adapter_cipher cipher);
const char *protocol_name(enum adapter_protocol protocol);

#endif
