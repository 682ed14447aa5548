/* SPDX-License-Identifier: MIT */
/* The values of command-line options. A bad one exits with EXIT_USAGE. */
#ifndef ARGUMENTS_H
#define ARGUMENTS_H

#include <stdint.h>

#include "adapter.h"

#define EXIT_USAGE 2
#define DEFAULT_TIMEOUT_SECONDS 600
#define MAX_TIMEOUT_SECONDS 86400

_Noreturn void exit_with_usage(const char *usage, int status);
void require(bool given, const char *option);

uint64_t parse_number(const char *option, const char *text, uint64_t min, uint64_t max);
enum adapter_cipher parse_cipher(const char *text);
enum adapter_protocol parse_protocol(const char *text);

/* From what follows the options, which must be one word. */
enum adapter_role parse_role(const char *usage, int count, char **words);

/* Names the files of one kind of key of test-pki. A CA that is set already stays. */
void use_pki(struct adapter_config *config, const char *folder);

const char *cipher_name(enum adapter_cipher cipher);
const char *protocol_name(enum adapter_protocol protocol);

#endif
