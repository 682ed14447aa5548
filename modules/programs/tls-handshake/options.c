// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <stdlib.h>

#include "arguments.h"
#include "options.h"

/* A closed connection holds its port for a minute, and a client has about 28,000. */
#define MAX_COUNT 20000

static const char usage[] =
	"usage: tls-handshake server|client OPTION...\n"
	"  --host NAME              the server: the client connects to it, and verifies the name\n"
	"  --port N                 the server listens there on all addresses\n"
	"  --protocol 1.2|1.3       the only one offered or accepted\n"
	"  --cipher CIPHER          aes-128-gcm, aes-256-gcm or chacha20-poly1305\n"
	"  --count N                handshakes to measure; the same on both sides\n"
	"  --pki DIR                holds ca.pem, server.pem and server.key\n"
	"  [--resume]               each handshake must resume the one before; on both sides\n"
	"  [--ca FILE]              trust this instead of DIR/ca.pem\n"
	"  [--expect-library PATH]  the TLS library's real path must start with this\n"
	"  [--timeout SECONDS]      the longest wait for the peer (600)\n";

static const struct option known_options[] = {
	{ "host", required_argument, NULL, 'H' },
	{ "port", required_argument, NULL, 'p' },
	{ "protocol", required_argument, NULL, 'v' },
	{ "cipher", required_argument, NULL, 'c' },
	{ "count", required_argument, NULL, 'n' },
	{ "pki", required_argument, NULL, 'k' },
	{ "resume", no_argument, NULL, 'r' },
	{ "ca", required_argument, NULL, 'a' },
	{ "expect-library", required_argument, NULL, 'l' },
	{ "timeout", required_argument, NULL, 't' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct options parse_options(int argc, char **argv)
{
	struct options options = {
		.tls.parameters.group = ADAPTER_X25519,
		.library_prefix = "",
		.timeout_seconds = DEFAULT_TIMEOUT_SECONDS,
	};
	int option;

	while ((option = getopt_long(argc, argv, "", known_options, NULL)) != -1) {
		if (option == 'H')
			options.host = optarg;
		else if (option == 'p')
			options.port = parse_number("--port", optarg, 1, UINT16_MAX);
		else if (option == 'v')
			options.tls.parameters.protocol = parse_protocol(optarg);
		else if (option == 'c')
			options.tls.parameters.cipher = parse_cipher(optarg);
		else if (option == 'n')
			options.count = parse_number("--count", optarg, 1, MAX_COUNT);
		else if (option == 'k')
			use_pki(&options.tls, optarg);
		else if (option == 'r')
			options.tls.tickets = true;
		else if (option == 'a')
			options.tls.ca_file = optarg;
		else if (option == 'l')
			options.library_prefix = optarg;
		else if (option == 't')
			options.timeout_seconds = parse_number("--timeout", optarg, 1, MAX_TIMEOUT_SECONDS);
		else
			exit_with_usage(usage, option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
	}
	options.tls.role = parse_role(usage, argc - optind, argv + optind);
	require(options.host || options.tls.role == ADAPTER_SERVER, "--host");
	require(options.port, "--port");
	require(options.tls.parameters.protocol, "--protocol");
	require(options.tls.parameters.cipher, "--cipher");
	require(options.count, "--count");
	require(options.tls.key_file, "--pki");
	return options;
}
