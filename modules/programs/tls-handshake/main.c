// SPDX-License-Identifier: MIT
/*
 * Makes one TLS connection after another:
 *
 *	client                 server
 *	connect        ----->  accept
 *	handshake      <---->  handshake
 *	one byte       ----->
 *	               <-----  the same byte
 *	close_notify   ----->
 *	               <-----  close_notify; frees its session, closes
 *
 * The byte proves that the keys agree, and brings the ticket of TLS 1.3 in. The client waits for the server's
 * close, so the region "handshakes" holds all the work of both sides. Two connections come before it: a full
 * one, which earns the first ticket, and one like those measured. After it, the client connects in silence,
 * and only then does the server report.
 */
#include <inttypes.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include <pinlab.h>

#include "checks.h"
#include "clock.h"
#include "library.h"
#include "network.h"
#include "options.h"
#include "report.h"

#define WARM_UPS 2
/* A closed connection holds its port for a minute, and a client has about 28,000. */
#define MAX_COUNT 20000

static const char usage[] =
	"usage: tls-handshake server|client OPTION...\n"
	"  --host NAME              the server, to which the client connects\n"
	"  --port N                 the server listens there on all addresses\n"
	"  --protocol 1.2|1.3       the only one offered or accepted\n"
	"  --cipher CIPHER          aes-128-gcm, aes-256-gcm or chacha20-poly1305\n"
	"  --count N                handshakes to measure; the same on both sides\n"
	"  --pki DIR                holds ca.pem, server.pem and server.key\n"
	"  [--resume]               each handshake must resume the one before; on both sides\n"
	"  [--server-name NAME]     what the client expects in the certificate (" DEFAULT_SERVER_NAME ")\n"
	"  [--ca FILE]              trust this instead of DIR/ca.pem\n"
	"  [--expect-library PATH]  the TLS library's real path must start with this\n"
	"  [--timeout SECONDS]      the longest wait for the peer (600)\n";

static struct options options;
static struct adapter_context *context;
static struct adapter_ticket *ticket;

static struct adapter_session *open_session(const char *server_name, int fd)
{
	struct adapter_session *session = adapter_session_new(context, server_name);

	must_succeed(session && adapter_use_socket(session, fd));
	if (ticket)
		must_succeed(adapter_use_ticket(session, ticket));
	return session;
}

static void check_handshake(struct adapter_session *session, size_t number)
{
	bool should_resume = options.tls.tickets && number > 0;

	if (adapter_resumed(session) != should_resume)
		errx(EXIT_FAILURE, "handshake %zu was %s", number, should_resume ? "not resumed" : "resumed");
	check_negotiated(session, &options.tls);
}

static void receive_byte(struct adapter_session *session, unsigned char expected)
{
	unsigned char data[2];
	size_t size;

	must(adapter_read(session, data, sizeof(data), &size), "receiving");
	if (size != 1 || *data != expected)
		errx(EXIT_FAILURE, "the peer did not send the byte %u", expected);
}

static void await_close_notify(struct adapter_session *session)
{
	enum adapter_status status;
	unsigned char byte;
	size_t size;

	status = adapter_read(session, &byte, 1, &size);
	if (status == ADAPTER_OK)
		errx(EXIT_FAILURE, "the peer sent more than one byte");
	if (status != ADAPTER_CLOSED)
		must(status, "closing");
}

/* Past the library, since TLS 1.2 has no half-closed state in which to read. */
static void await_end(int fd)
{
	unsigned char close_notify[256];
	ssize_t size;

	while ((size = read(fd, close_notify, sizeof(close_notify))))
		if (size < 0)
			err(EXIT_FAILURE, "closing");
}

static void keep_ticket(struct adapter_session *session)
{
	if (ticket)
		adapter_ticket_free(ticket);
	must_succeed((ticket = adapter_ticket_new(session)));
}

/* Returns the socket, which the server has closed. Both times start once TCP is connected. */
static int call(size_t number, int64_t *handshake_ns, int64_t *reply_ns)
{
	int fd = number ? connect_again(options.timeout_seconds) :
			  connect_to_server(options.host, options.port, options.timeout_seconds);
	int64_t start = now_ns();
	struct adapter_session *session = open_session(options.server_name, fd);
	unsigned char byte = number;

	must(adapter_handshake(session), "handshake");
	*handshake_ns = now_ns() - start;
	must(adapter_write(session, &byte, 1), "sending");
	receive_byte(session, byte);
	*reply_ns = now_ns() - start;

	check_handshake(session, number);
	if (options.tls.tickets)
		keep_ticket(session);
	must(adapter_close(session), "closing");
	adapter_session_free(session);
	await_end(fd);
	return fd;
}

static void answer(size_t number, int fd)
{
	struct adapter_session *session = open_session(NULL, fd);
	unsigned char byte = number;

	must(adapter_handshake(session), "handshake");
	check_handshake(session, number);
	receive_byte(session, byte);
	must(adapter_write(session, &byte, 1), "sending");
	await_close_notify(session);
	must(adapter_close(session), "closing");
	adapter_session_free(session);
	close(fd);
}

static void report_traffic(int fd)
{
	struct tcp_info info;
	socklen_t size = sizeof(info);

	if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) ||
	    size < offsetof(struct tcp_info, tcpi_dsack_dups))
		errx(EXIT_FAILURE, "this kernel does not count a connection's bytes");
	/* The server's FIN counts as a byte. */
	printf(",\"bytes_sent\":%llu,\"bytes_received\":%llu", info.tcpi_bytes_sent - info.tcpi_bytes_retrans,
	       info.tcpi_bytes_received - 1);
}

static void run_client(const char *library_path)
{
	int64_t *handshake_ns = new_samples(options.count), *reply_ns = new_samples(options.count), cpu_ns;
	int sample;

	close(call(0, handshake_ns, reply_ns));
	sample = call(1, handshake_ns, reply_ns);

	cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	pinlab_begin("handshakes");
	for (size_t i = 0; i < options.count; i++)
		close(call(WARM_UPS + i, handshake_ns + i, reply_ns + i));
	pinlab_end("handshakes");
	cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
	close(connect_again(options.timeout_seconds));

	begin_report(library_path, &options.tls.parameters);
	printf(",\"cpu_ns\":%" PRId64, cpu_ns);
	report_distribution("handshake_ns", handshake_ns, options.count);
	report_distribution("reply_ns", reply_ns, options.count);
	report_traffic(sample);
	end_report();
}

static void run_server(const char *library_path)
{
	int listener = listen_on(options.port, options.timeout_seconds), fd;
	int64_t cpu_ns;

	/* Probes of the port come first, and close in silence. */
	while (!peer_speaks(fd = accept_connection(listener)))
		close(fd);
	answer(0, fd);
	answer(1, accept_connection(listener));

	cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	for (size_t i = 0; i < options.count; i++)
		answer(WARM_UPS + i, accept_connection(listener));
	cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
	if (peer_speaks(accept_connection(listener)))
		errx(EXIT_FAILURE, "the client wants more than %zu handshakes", options.count);

	begin_report(library_path, &options.tls.parameters);
	printf(",\"cpu_ns\":%" PRId64, cpu_ns);
	end_report();
}

int main(int argc, char **argv)
{
	const char *library_path;

	options = parse_options(usage, MAX_COUNT, argc, argv);
	library_path = verified_library_path(options.library_prefix);
	signal(SIGPIPE, SIG_IGN);
	must_succeed((context = adapter_context_new(&options.tls)));
	if (options.tls.role == ADAPTER_CLIENT)
		run_client(library_path);
	else
		run_server(library_path);
	return EXIT_SUCCESS;
}
