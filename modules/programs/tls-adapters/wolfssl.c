// SPDX-License-Identifier: MIT
/* The adapter for wolfSSL, through its native API. Its contexts and sessions are wolfSSL's own. */
#include <stdio.h>
#include <string.h>

/* First, since the layout of everything else depends on how the library was configured. */
#include <wolfssl/options.h>

#include <wolfssl/error-ssl.h>
#include <wolfssl/ssl.h>
#include <wolfssl/version.h>

#include "adapter.h"

static const int groups[] = { [ADAPTER_X25519] = WOLFSSL_ECC_X25519 };
static const struct {
	const char *name;
	int number;
} suites[ADAPTER_CIPHER_COUNT] = {
	[ADAPTER_AES_128_GCM] = { "TLS13-AES128-GCM-SHA256", 0x1301 },
	[ADAPTER_AES_256_GCM] = { "TLS13-AES256-GCM-SHA384", 0x1302 },
	[ADAPTER_CHACHA20_POLY1305] = { "TLS13-CHACHA20-POLY1305-SHA256", 0x1303 },
};

static char error[256];

const char *adapter_error(void)
{
	return error;
}

static bool succeeded(int result, const char *action)
{
	if (result != WOLFSSL_SUCCESS)
		snprintf(error, sizeof(error), "%s: %s", action,
			 result ? wolfSSL_ERR_reason_error_string(result) : "refused by wolfSSL");
	return result == WOLFSSL_SUCCESS;
}

static enum adapter_status status_of(WOLFSSL *ssl, int result)
{
	int code;

	if (result > 0)
		return ADAPTER_OK;

	code = wolfSSL_get_error(ssl, result);
	switch (code) {
	case WOLFSSL_ERROR_WANT_READ:
	case WOLFSSL_ERROR_WANT_WRITE:
		return ADAPTER_BLOCKED;
	case WOLFSSL_ERROR_ZERO_RETURN:
		return ADAPTER_CLOSED;
	case ASN_NO_SIGNER_E:
	case ASN_SIG_CONFIRM_E:
	case ASN_BEFORE_DATE_E:
	case ASN_AFTER_DATE_E:
	case DOMAIN_NAME_MISMATCH:
		succeeded(code, "certificate refused");
		return ADAPTER_FAILED;
	}
	succeeded(code, "TLS");
	return ADAPTER_FAILED;
}

struct adapter_library adapter_library(void)
{
	return (struct adapter_library){
		.name = "wolfssl",
		.header_version = LIBWOLFSSL_VERSION_STRING,
		.loaded_version = wolfSSL_lib_version(),
		.code = (const void *)wolfSSL_new,
	};
}

static bool restrict_to(WOLFSSL_CTX *ctx, const struct adapter_parameters *parameters)
{
	int group = groups[parameters->group];

	return succeeded(wolfSSL_CTX_set_groups(ctx, &group, 1), "group") &&
	       succeeded(wolfSSL_CTX_UseSupportedCurve(ctx, group), "group") &&
	       succeeded(wolfSSL_CTX_set_cipher_list(ctx, suites[parameters->cipher].name), "cipher");
}

static bool load_credentials(WOLFSSL_CTX *ctx, const struct adapter_config *config)
{
	if (config->role == ADAPTER_CLIENT) {
		wolfSSL_CTX_set_verify(ctx, WOLFSSL_VERIFY_PEER, NULL);
		return succeeded(wolfSSL_CTX_load_verify_locations(ctx, config->ca_file, NULL),
				 config->ca_file);
	}
#ifdef HAVE_SESSION_TICKET
	wolfSSL_CTX_no_ticket_TLSv13(ctx);
#endif
	return succeeded(wolfSSL_CTX_use_certificate_chain_file(ctx, config->certificate_file),
			 config->certificate_file) &&
	       succeeded(wolfSSL_CTX_use_PrivateKey_file(ctx, config->key_file, WOLFSSL_FILETYPE_PEM),
			 config->key_file);
}

struct adapter_context *adapter_context_new(const struct adapter_config *config)
{
	WOLFSSL_CTX *ctx;

	if (!succeeded(wolfSSL_Init(), "start-up"))
		return NULL;
	ctx = wolfSSL_CTX_new(config->role == ADAPTER_CLIENT ? wolfTLSv1_3_client_method() :
							       wolfTLSv1_3_server_method());
	if (succeeded(ctx != NULL, "context") && restrict_to(ctx, &config->parameters) &&
	    load_credentials(ctx, config))
		return (struct adapter_context *)ctx;
	adapter_context_free((struct adapter_context *)ctx);
	return NULL;
}

void adapter_context_free(struct adapter_context *context)
{
	wolfSSL_CTX_free((WOLFSSL_CTX *)context);
	wolfSSL_Cleanup();
}

static bool expect_server(WOLFSSL *ssl, const char *name)
{
#ifdef HAVE_SNI
	if (!succeeded(wolfSSL_UseSNI(ssl, WOLFSSL_SNI_HOST_NAME, name, strlen(name)), "server name"))
		return false;
#endif
	return succeeded(wolfSSL_check_domain_name(ssl, name), "server name");
}

struct adapter_session *adapter_session_new(struct adapter_context *context, const char *server_name)
{
	WOLFSSL *ssl = wolfSSL_new((WOLFSSL_CTX *)context);

	if (succeeded(ssl != NULL, "session") && (!server_name || expect_server(ssl, server_name)))
		return (struct adapter_session *)ssl;
	wolfSSL_free(ssl);
	return NULL;
}

void adapter_session_free(struct adapter_session *session)
{
	wolfSSL_free((WOLFSSL *)session);
}

bool adapter_use_socket(struct adapter_session *session, int fd)
{
	return succeeded(wolfSSL_set_fd((WOLFSSL *)session, fd), "socket");
}

enum adapter_status adapter_handshake(struct adapter_session *session)
{
	WOLFSSL *ssl = (WOLFSSL *)session;

	return status_of(ssl, wolfSSL_negotiate(ssl));
}

struct adapter_parameters adapter_negotiated(struct adapter_session *session)
{
	struct adapter_parameters found = { 0 };
	WOLFSSL *ssl = (WOLFSSL *)session;
	const char *group = wolfSSL_get_curve_name(ssl);

	if (!strcmp(wolfSSL_get_version(ssl), "TLSv1.3"))
		found.protocol = ADAPTER_TLS_1_3;
	if (group && !strcmp(group, "X25519"))
		found.group = ADAPTER_X25519;
	for (int cipher = ADAPTER_OTHER_CIPHER + 1; cipher < ADAPTER_CIPHER_COUNT; cipher++)
		if (wolfSSL_get_current_cipher_suite(ssl) == suites[cipher].number)
			found.cipher = cipher;
	return found;
}

enum adapter_status adapter_write(struct adapter_session *session, const void *data, size_t size)
{
	WOLFSSL *ssl = (WOLFSSL *)session;

	/* Partial writes are off, so success means all of it. */
	return status_of(ssl, wolfSSL_write(ssl, data, size));
}

enum adapter_status adapter_read(struct adapter_session *session, void *data, size_t capacity, size_t *size)
{
	WOLFSSL *ssl = (WOLFSSL *)session;
	int result = wolfSSL_read(ssl, data, capacity);

	*size = result > 0 ? result : 0;
	return status_of(ssl, result);
}

enum adapter_status adapter_close(struct adapter_session *session)
{
	WOLFSSL *ssl = (WOLFSSL *)session;
	int result = wolfSSL_shutdown(ssl);

	/* Builds that mimic OpenSSL give 0 for "sent, but not yet answered". */
	return result >= 0 ? ADAPTER_OK : status_of(ssl, result);
}
