// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "arguments.h"

const char *cipher_name(enum adapter_cipher cipher)
{
	static const char *const names[ADAPTER_CIPHER_COUNT] = {
		[ADAPTER_OTHER_CIPHER] = "another cipher",
		[ADAPTER_AES_128_GCM] = "aes-128-gcm",
		[ADAPTER_AES_256_GCM] = "aes-256-gcm",
		[ADAPTER_CHACHA20_POLY1305] = "chacha20-poly1305",
	};

	return names[cipher];
}

const char *protocol_name(enum adapter_protocol protocol)
{
	static const char *const names[ADAPTER_PROTOCOL_COUNT] = {
		[ADAPTER_OTHER_PROTOCOL] = "another protocol",
		[ADAPTER_TLS_1_2] = "TLSv1.2",
		[ADAPTER_TLS_1_3] = "TLSv1.3",
	};

	return names[protocol];
}

void exit_with_usage(const char *usage, int status)
{
	fputs(usage, status ? stderr : stdout);
	exit(status);
}

uint64_t parse_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || number < min || number > max)
		errx(EXIT_USAGE, "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, min,
		     max, text);
	return number;
}
