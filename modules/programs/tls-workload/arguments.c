// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

void require(bool given, const char *option)
{
	if (!given)
		errx(EXIT_USAGE, "%s is required", option);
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

enum adapter_cipher parse_cipher(const char *text)
{
	for (int cipher = ADAPTER_OTHER_CIPHER + 1; cipher < ADAPTER_CIPHER_COUNT; cipher++)
		if (!strcmp(text, cipher_name(cipher)))
			return cipher;
	errx(EXIT_USAGE, "--cipher takes aes-128-gcm, aes-256-gcm or chacha20-poly1305, not '%s'", text);
}

enum adapter_protocol parse_protocol(const char *text)
{
	if (!strcmp(text, "1.2"))
		return ADAPTER_TLS_1_2;
	if (!strcmp(text, "1.3"))
		return ADAPTER_TLS_1_3;
	errx(EXIT_USAGE, "--protocol takes 1.2 or 1.3, not '%s'", text);
}

enum adapter_role parse_role(const char *usage, int count, char **words)
{
	if (count == 1 && !strcmp(*words, "client"))
		return ADAPTER_CLIENT;
	if (count == 1 && !strcmp(*words, "server"))
		return ADAPTER_SERVER;
	exit_with_usage(usage, EXIT_USAGE);
}

static const char *path_in(const char *folder, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", folder, name) < 0)
		err(EXIT_FAILURE, "%s", name);
	return path;
}

void use_pki(struct adapter_config *config, const char *folder)
{
	if (!config->ca_file)
		config->ca_file = path_in(folder, "ca.pem");
	config->certificate_file = path_in(folder, "server.pem");
	config->key_file = path_in(folder, "server.key");
}
