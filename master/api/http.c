#include "master/api/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <unistd.h>
#include <uv.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/token.h"
#include "master/api/routes.h"
#include "master/home.h"

enum { USUAL_PORT = 7732, PORTS_TRIED = 100, CONNECTIONS_MAX = 64, IDLE_SECONDS = 20 };

struct Http {
    struct MHD_Daemon *daemon;
    char *folder;
    char *token;
    Address address;
};

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} SocketAddress;

static bool has_token(const Http *http, struct MHD_Connection *connection)
{
    static const char scheme[] = "Bearer ";
    const char *header =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return false;
    const char *given = header + strlen(scheme);
    return token_matches(http->token, given, strlen(given));
}

static enum MHD_Result send_response(struct MHD_Connection *connection, Response response)
{
    Buffer text = {0};
    json_print(response.body, &text);
    json_decref(response.body);
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(text.size, text.data, MHD_RESPMEM_MUST_COPY);
    buffer_free(&text);
    if (!reply)
        return MHD_NO;
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    if (response.status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(reply, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    enum MHD_Result result = MHD_queue_response(connection, response.status, reply);
    MHD_destroy_response(reply);
    return result;
}

static enum MHD_Result add_parameter(void *query, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    json_object_set_new(query, name, json_text(value ? value : ""));
    return MHD_YES;
}

/* NOLINTNEXTLINE(readability-function-size): libmicrohttpd sets the parameters. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
    (void)version, (void)upload, (void)upload_size, (void)state;
    const Http *http = context;
    json_t *query = json_object();
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, query);
    Request request = {http->folder, method, path, query, has_token(http, connection)};
    Response response = routes_answer(&request);
    json_decref(query);
    return send_response(connection, response);
}

/* Returns a listening socket and sets the port that it got, or returns -1 and sets errno. */
static int listen_on(Address *address)
{
    SocketAddress place;
    if (uv_ip4_addr(address->host, address->port, &place.four) != 0)
        uv_ip6_addr("::1", address->port, &place.six);
    socklen_t size = sizeof place;
    int reuse = true;
    int listener = socket(place.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) != 0 ||
        bind(listener, &place.any, size) != 0 || listen(listener, CONNECTIONS_MAX) != 0 ||
        getsockname(listener, &place.any, &size) != 0) {
        int cause = errno;
        close(listener);
        errno = cause;
        return -1;
    }
    /* Both families have the port in the same place. */
    address->port = ntohs(place.four.sin_port);
    return listener;
}

static int listen_on_free_port(Address *address)
{
    int listener = -1;
    for (int i = 0; listener < 0 && i <= PORTS_TRIED; i++) {
        *address = (Address){"127.0.0.1", i < PORTS_TRIED ? USUAL_PORT + i : 0};
        listener = listen_on(address);
    }
    return listener;
}

static bool start_daemon(Http *http, const Address *named, Error *error)
{
    Address *address = &http->address;
    if (named && !address_is_loopback(named))
        return fail(error, "cannot serve HTTP on %s: it is not a loopback address", named->host);
    if (named)
        *address = *named;
    int listener = named ? listen_on(address) : listen_on_free_port(address);
    if (listener < 0)
        return fail(error, "cannot serve HTTP on %s:%u: %s; name another with --http",
                    address->host, address->port,
                    errno == EADDRINUSE ? "the port is in use" : strerror(errno));
    http->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, http,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return http->daemon || fail(error, "cannot start the HTTP server");
}

static bool load_token(Http *http, Error *error)
{
    char *path = home_http_token_path(http->folder);
    Buffer text = {0};
    bool ok = !file_exists(path) || file_read(path, NAME_SIZE_MAX, &text, error);
    buffer_truncate(&text, strcspn(buffer_string(&text), " \r\n"));
    http->token = text.size > 0 ? string_copy(text.data) : token_new();
    if (ok && text.size == 0)
        ok = file_write(path, http->token, strlen(http->token), 0600, error);
    buffer_free(&text);
    free(path);
    return ok;
}

Http *http_start(const char *folder, const Address *address, Error *error)
{
    Http *http = allocate(sizeof *http);
    http->folder = string_copy(folder);
    if (load_token(http, error) && start_daemon(http, address, error))
        return http;
    http_stop(http);
    return NULL;
}

const Address *http_address(const Http *http)
{
    return &http->address;
}

void http_stop(Http *http)
{
    if (!http)
        return;
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    free(http->folder);
    free(http->token);
    free(http);
}
