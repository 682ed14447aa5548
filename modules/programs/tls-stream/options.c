// SPDX-License-Identifier: MIT
#include <err.h>
#include <getopt.h>
#include <stdlib.h>

#include "arguments.h"
#include "options.h"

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
			exit_with_usage(usage, option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
		}
	}
	options.tls.role = parse_role(usage, argc - optind, argv + optind);

	require(options.host || options.tls.role == ADAPTER_SERVER, "--host");
	require(options.port, "--port");
	require(options.tls.parameters.cipher, "--cipher");
	require(options.record, "--record");
	require(options.bytes, "--bytes");
	require(pki, "--pki");
	if (options.corrupt_at != NO_CORRUPTION && options.corrupt_at >= options.bytes)
		errx(EXIT_USAGE, "--corrupt-at lies beyond the payload");

	use_pki(&options.tls, pki);
	return options;
}
