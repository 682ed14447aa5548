// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"

#define EXIT_USAGE 2
#define DEFAULT_TIMEOUT_SECONDS 600
#define MAX_TIMEOUT_SECONDS 86400

static const char usage[] =
	"usage: tls-stream server|client OPTION...\n"
	"  --host NAME              the server: the client connects to it, and verifies the name\n"
	"  --port N                 the server listens there on all addresses\n"
	"  --cipher CIPHER          aes-128-gcm, aes-256-gcm or chacha20-poly1305\n"
	"  --record BYTES           payload of one record, 1 to 16384; the same on both sides\n"
	"  --bytes TOTAL            payload in all; the same on both sides\n"
	"  --pki DIR                holds ca.pem, server.pem and server.key\n"
	"  [--ca FILE]              trust this instead of DIR/ca.pem\n"
	"  [--expect-library PATH]  the TLS library's real path must start with this\n"
	"  [--corrupt-at OFFSET]    the client flips this payload byte, so the server must fail\n"
	"  [--timeout SECONDS]      the longest wait for the peer (600)\n";

static const struct option known_options[] = {
	{ "host", required_argument, NULL, 'H' },
	{ "port", required_argument, NULL, 'p' },
	{ "cipher", required_argument, NULL, 'c' },
	{ "record", required_argument, NULL, 'r' },
	{ "bytes", required_argument, NULL, 'b' },
	{ "pki", required_argument, NULL, 'k' },
	{ "ca", required_argument, NULL, 'a' },
	{ "expect-library", required_argument, NULL, 'l' },
	{ "corrupt-at", required_argument, NULL, 'x' },
	{ "timeout", required_argument, NULL, 't' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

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

static _Noreturn void exit_with_usage(int status)
{
	fputs(usage, status ? stderr : stdout);
	exit(status);
}

static enum adapter_cipher parse_cipher(const char *text)
{
	for (int cipher = ADAPTER_OTHER_CIPHER + 1; cipher < ADAPTER_CIPHER_COUNT; cipher++)
		if (!strcmp(text, cipher_name(cipher)))
			return cipher;
	warnx("unknown cipher '%s'", text);
	exit_with_usage(EXIT_USAGE);
}

static uint64_t parse_number(const char *option, const char *text, uint64_t min, uint64_t max)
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

static const char *path_in(const char *folder, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", folder, name) < 0)
		err(EXIT_FAILURE, "%s", name);
	return path;
}

static void require(bool given, const char *option)
{
	if (!given)
		errx(EXIT_USAGE, "%s is required", option);
}

struct options parse_options(int argc, char **argv)
{
	struct options options = {
		.tls.parameters = { .protocol = ADAPTER_TLS_1_3, .group = ADAPTER_X25519 },
		.library_prefix = "",
		.corrupt_at = NO_CORRUPTION,
		.timeout_seconds = DEFAULT_TIMEOUT_SECONDS,
	};
	const char *pki = NULL;
	int option;

	while ((option = getopt_long(argc, argv, "", known_options, NULL)) != -1) {
		switch (option) {
		case 'H':
			options.host = optarg;
			break;
		case 'p':
			options.port = parse_number("--port", optarg, 1, UINT16_MAX);
			break;
		case 'c':
			options.tls.parameters.cipher = parse_cipher(optarg);
			break;
		case 'r':
			options.record = parse_number("--record", optarg, 1, ADAPTER_RECORD_MAX);
			break;
		case 'b':
			options.bytes = parse_number("--bytes", optarg, 1, INT64_MAX);
			break;
		case 'k':
			pki = optarg;
			break;
		case 'a':
			options.tls.ca_file = optarg;
			break;
		case 'l':
			options.library_prefix = optarg;
			break;
		case 'x':
			options.corrupt_at = parse_number("--corrupt-at", optarg, 0, INT64_MAX);
			break;
		case 't':
			options.timeout_seconds = parse_number("--timeout", optarg, 1, MAX_TIMEOUT_SECONDS);
			break;
		default:
			exit_with_usage(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
		}
	}
	if (optind != argc - 1 || (strcmp(argv[optind], "client") && strcmp(argv[optind], "server")))
		exit_with_usage(EXIT_USAGE);
	options.tls.role = strcmp(argv[optind], "client") ? ADAPTER_SERVER : ADAPTER_CLIENT;

	require(options.host || options.tls.role == ADAPTER_SERVER, "--host");
	require(options.port, "--port");
	require(options.tls.parameters.cipher, "--cipher");
	require(options.record, "--record");
	require(options.bytes, "--bytes");
	require(pki, "--pki");
	if (options.corrupt_at != NO_CORRUPTION && options.corrupt_at >= options.bytes)
		errx(EXIT_USAGE, "--corrupt-at lies beyond the payload");

	if (!options.tls.ca_file)
		options.tls.ca_file = path_in(pki, "ca.pem");
	options.tls.certificate_file = path_in(pki, "server.pem");
	options.tls.key_file = path_in(pki, "server.key");
	return options;
}
