// SPDX-License-Identifier: MIT
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "options.h"

/* AES-GCM may protect 2^24.5 records with one key, and each is sent twice. */
#define MAX_COUNT 5000000

static const char usage[] =
	"usage: tls-records OPTION...\n"
	"  --cipher CIPHER          aes-128-gcm, aes-256-gcm or chacha20-poly1305\n"
	"  --record BYTES           payload of one record, 1 to 16384\n"
	"  --count N                records to count, and as many again to time\n"
	"  --io bio|callback        how bytes enter and leave the library\n"
	"  --pki DIR                holds ca.pem, server.pem and server.key\n"
	"  [--expect-library PATH]  the TLS library's real path must start with this\n";

static const struct option known_options[] = {
	{ "cipher", required_argument, NULL, 'c' },
	{ "record", required_argument, NULL, 'r' },
	{ "count", required_argument, NULL, 'n' },
	{ "io", required_argument, NULL, 'i' },
	{ "pki", required_argument, NULL, 'k' },
	{ "expect-library", required_argument, NULL, 'l' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct options parse_options(int argc, char **argv)
{
	struct options options = {
		.tls.parameters = { .protocol = ADAPTER_TLS_1_3, .group = ADAPTER_X25519 },
		.library_prefix = "",
	};
	const char *io = NULL;
	int option;

	while ((option = getopt_long(argc, argv, "", known_options, NULL)) != -1) {
		if (option == 'c')
			options.tls.parameters.cipher = parse_cipher(optarg);
		else if (option == 'r')
			options.record = parse_number("--record", optarg, 1, ADAPTER_RECORD_MAX);
		else if (option == 'n')
			options.count = parse_number("--count", optarg, 1, MAX_COUNT);
		else if (option == 'i')
			io = optarg;
		else if (option == 'k')
			use_pki(&options.tls, optarg);
		else if (option == 'l')
			options.library_prefix = optarg;
		else
			exit_with_usage(usage, option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
	}
	if (optind != argc)
		exit_with_usage(usage, EXIT_USAGE);
	require(options.tls.parameters.cipher, "--cipher");
	require(options.record, "--record");
	require(options.count, "--count");
	require(options.tls.key_file, "--pki");
	require(io, "--io");
	options.through_bios = !strcmp(io, "bio");
	if (!options.through_bios && strcmp(io, "callback"))
		errx(EXIT_USAGE, "--io takes bio or callback, not '%s'", io);
	return options;
}
