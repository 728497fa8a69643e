#include "proto/transport/framing.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "proto/transport/certificate.h"

static const char IPC[] = "ipc://", TCP[] = "tls+tcp://";

static const char *after(const char *address, const char *scheme)
{
    return strncmp(address, scheme, strlen(scheme)) == 0 ? address + strlen(scheme) : NULL;
}

static bool parse_tcp(Address *tcp, const char *address, Error *error)
{
    const char *rest = after(address, TCP);
    if (!rest)
        return fail(error, "'%s' is neither ipc:///PATH nor tls+tcp://HOST:PORT", address);
    return address_parse(tcp, rest, error);
}

static const char *ipc_path(const char *address)
{
    const char *path = after(address, IPC);
    return path && *path == '/' ? path : NULL;
}

bool endpoint_is_local(const char *address)
{
    return ipc_path(address);
}

bool endpoint_check(const char *address, Error *error)
{
    Address tcp;
    return ipc_path(address) || parse_tcp(&tcp, address, error);
}

/* A socket's path may have only 107 bytes, so it is reached through a descriptor of its folder. */
static bool open_ipc(Endpoint *endpoint, const char *path, Error *error)
{
    const char *name = strrchr(path, '/') + 1;
    AUTO_FREE char *folder = string_copy_part(path, (size_t)(name - path));
    endpoint->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool ok = endpoint->folder >= 0 || fail_errno(error, "cannot open %s", folder);
    endpoint->local_url = string_format("%s/proc/self/fd/%d/%s", IPC, endpoint->folder, name);
    return ok;
}

bool endpoint_open(Endpoint *endpoint, const char *address, Error *error)
{
    *endpoint = (Endpoint){.folder = -1};
    const char *path = ipc_path(address);
    return path ? open_ipc(endpoint, path, error) : parse_tcp(&endpoint->tcp, address, error);
}

void endpoint_close(Endpoint *endpoint)
{
    if (endpoint->folder >= 0)
        close(endpoint->folder);
    free(endpoint->local_url);
    *endpoint = (Endpoint){.folder = -1};
}

char *tcp_url(const Address *numeric)
{
    return string_format("%s%s:%u", TCP, numeric->host, numeric->port);
}

static int trust_only(nng_tls_config *config, const char *certificate)
{
    int result = nng_tls_config_ca_chain(config, certificate, NULL);
    if (result == 0)
        result = nng_tls_config_server_name(config, CERTIFICATE_NAME);
    return result ? result : nng_tls_config_auth_mode(config, NNG_TLS_AUTH_MODE_REQUIRED);
}

nng_tls_config *tls_config_new(const char *certificate, const char *key, Error *error)
{
    nng_tls_config *config = NULL;
    int result = nng_tls_config_alloc(&config, key ? NNG_TLS_MODE_SERVER : NNG_TLS_MODE_CLIENT);
    if (result == 0)
        result = nng_tls_config_version(config, NNG_TLS_1_2, NNG_TLS_1_2);
    if (result == 0)
        result = key ? nng_tls_config_own_cert(config, certificate, key, NULL)
                     : trust_only(config, certificate);
    if (result == 0)
        return config;
    if (config)
        nng_tls_config_free(config);
    fail(error, "the certificate is missing or damaged (%s)", nng_strerror(result));
    return NULL;
}

/* nng does shut the socket down when it sees the loss, and getpeername() fails once that is done.
 */
bool stream_is_lost(nng_stream *stream)
{
    nng_sockaddr address;
    return nng_stream_get_addr(stream, NNG_OPT_REMADDR, &address) != 0;
}

void frame_write_head(uint8_t head[FRAME_HEAD_SIZE], size_t size)
{
    uint32_t ordered = htonl((uint32_t)size);
    memcpy(head, &ordered, sizeof ordered);
}

size_t frame_read_head(const uint8_t head[FRAME_HEAD_SIZE])
{
    uint32_t ordered;
    memcpy(&ordered, head, sizeof ordered);
    return ntohl(ordered);
}
