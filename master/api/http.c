#include "master/api/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <unistd.h>

#include "common/containers.h"
#include "master/api/auth.h"
#include "master/api/routes.h"

enum {
    USUAL_PORT = 7732,
    PORTS_TRIED = 100,
    WAITING_CONNECTIONS = 128,
    CONNECTIONS_MAX = 128,
    /* Connections that have been dropped count until they are closed. */
    SOCKETS_MAX = 2 * CONNECTIONS_MAX,
    IDLE_SECONDS = 20,
    HEAD_SIZE_MAX = 32 * 1024,
    BODY_SIZE_MAX = 8 * 1024,
};

static const char *const HEADERS[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
};

static const char *const PROXY_HEADERS[] = {
    "Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP"};

typedef struct {
    int socket;
    bool has_token; /* its last request had */
} HttpConnection;

struct Http {
    struct MHD_Daemon *daemon;
    char *folder;
    char *url;
    Address address;
    Auth *auth;
    CrashStatus *crash_status;
    HttpConnection *connections; /* a growable array, by the time of their last request */
};

static void forget_connection(Http *http, int socket)
{
    for (ptrdiff_t i = arrlen(http->connections) - 1; i >= 0; i--)
        if (http->connections[i].socket == socket)
            arrdel(http->connections, i);
}

/* The stalest that has shown no token, or else the stalest of all. */
static int stalest_socket(const Http *http)
{
    array_each (connection, http->connections)
        if (!connection->has_token)
            return connection->socket;
    return http->connections[0].socket;
}

/* A new connection is never turned away. When there are too many another is dropped, so that
 * clients that connect and then dawdle cannot shut anybody out. */
static void add_connection(Http *http, int socket)
{
    if (arrlen(http->connections) >= CONNECTIONS_MAX) {
        int dropped = stalest_socket(http);
        /* The socket is libmicrohttpd's, which closes it when it sees it end. */
        shutdown(dropped, SHUT_RDWR);
        forget_connection(http, dropped);
    }
    arrput(http->connections, (HttpConnection){socket});
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static const char *bearer_of(struct MHD_Connection *connection)
{
    static const char scheme[] = "Bearer ";
    const char *given = header(connection, "Authorization");
    return given && strncasecmp(given, scheme, strlen(scheme)) == 0 ? given + strlen(scheme) : NULL;
}

/* A proxy on this machine brings requests from others. Unless it is told otherwise, nginx adds no
 * header, but speaks HTTP/1.0. */
static bool is_exposed(const Http *http, struct MHD_Connection *connection, const char *version)
{
    for (size_t i = 0; i < COUNT_OF(PROXY_HEADERS); i++)
        if (header(connection, PROXY_HEADERS[i]))
            return true;
    return !address_is_loopback(&http->address) || strcmp(version, MHD_HTTP_VERSION_1_0) == 0;
}

/* It takes over the response. */
static enum MHD_Result send_response(struct MHD_Connection *connection, Response response)
{
    if (response.body)
        json_print(response.body, &response.bytes);
    struct MHD_Response *reply = MHD_create_response_from_buffer(
        response.bytes.size, response.bytes.data, MHD_RESPMEM_MUST_COPY);
    enum MHD_Result result = MHD_NO;
    if (reply) {
        MHD_add_response_header(reply, "Content-Type",
                                response.body ? "application/json" : response.type);
        for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
            MHD_add_response_header(reply, HEADERS[i][0], HEADERS[i][1]);
        if (response.status == MHD_HTTP_UNAUTHORIZED)
            MHD_add_response_header(reply, "WWW-Authenticate", "Bearer");
        result = MHD_queue_response(connection, response.status, reply);
        MHD_destroy_response(reply);
    }
    response_free(&response);
    return result;
}

/* Judges a request by its head. The status is 0 if it may go on. */
static Response check_head(const Http *http, struct MHD_Connection *connection, const char *method)
{
    const char *host = header(connection, "Host"), *length = header(connection, "Content-Length");
    bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    if (host && !host_is_ours(host, &http->address))
        return response_error(MHD_HTTP_FORBIDDEN,
                              "the Host header names another machine; use the address that "
                              "Specular printed, and have a proxy send that too");
    if (!reads &&
        is_cross_site(header(connection, "Sec-Fetch-Site"), header(connection, "Origin"), host))
        return response_error(MHD_HTTP_FORBIDDEN, "another site may not change anything here");
    if (length && strtoull(length, NULL, 10) > BODY_SIZE_MAX)
        return response_error(MHD_HTTP_CONTENT_TOO_LARGE, "the request's body is too long");
    return (Response){0};
}

static enum MHD_Result add_parameter(void *query, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    if (*name)
        json_object_set_new_nocheck(query, name, json_string_nocheck(value ? value : ""));
    return MHD_YES;
}

static Response respond(Http *http, struct MHD_Connection *connection, Request request,
                        const Buffer *upload)
{
    json_auto_t *query = json_object();
    json_auto_t *body = json_loadb(buffer_string(upload), upload->size, 0, NULL);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, query);
    request.folder = http->folder;
    request.query = query;
    request.body = body;
    request.crash_status = http->crash_status;
    request.auth = http->auth;
    request.bearer = bearer_of(connection);
    request.has_token = auth_admits(http->auth, &request);
    forget_connection(http, socket_of(connection));
    arrput(http->connections, ((HttpConnection){socket_of(connection), request.has_token}));
    Response response = routes_dispatch(&request);
    if (response.status == MHD_HTTP_UNAUTHORIZED) {
        AUTO_FREE char *challenge = auth_challenge(http->auth);
        json_object_set_new(response.body, "challenge", json_string(challenge));
    }
    return response;
}

/* Called for the head, for each piece of the body, and once more. No response can be queued in the
 * middle, so a body of unannounced length that grows too long ends the connection. */
/* NOLINTNEXTLINE(readability-function-size): libmicrohttpd sets the parameters. */
static enum MHD_Result handle_request(void *http, struct MHD_Connection *connection,
                                      const char *path, const char *method, const char *version,
                                      const char *piece, size_t *piece_size, void **state)
{
    Buffer *upload = *state;
    if (!upload) {
        *state = allocate(sizeof *upload);
        Response refused = check_head(http, connection, method);
        return refused.status ? send_response(connection, refused) : MHD_YES;
    }
    if (*piece_size == 0) {
        Request request = {
            .method = method, .path = path, .is_exposed = is_exposed(http, connection, version)};
        return send_response(connection, respond(http, connection, request, upload));
    }
    buffer_add(upload, piece, *piece_size);
    *piece_size = 0;
    return upload->size <= BODY_SIZE_MAX ? MHD_YES : MHD_NO;
}

static void forget_request(void *context, struct MHD_Connection *connection, void **upload,
                           enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    if (*upload)
        buffer_free(*upload);
    free(*upload);
    *upload = NULL;
}

static void track_connection(void *http, struct MHD_Connection *connection, void **state,
                             enum MHD_ConnectionNotificationCode event)
{
    (void)state;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        add_connection(http, socket_of(connection));
    else
        forget_connection(http, socket_of(connection));
}

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} SocketAddress;

/* Sets errno if it fails. */
static int open_socket(const struct addrinfo *found, uint16_t *port)
{
    SocketAddress place = {0};
    memcpy(&place, found->ai_addr, MIN(found->ai_addrlen, sizeof place));
    /* Both families have the port in the same place. */
    place.four.sin_port = htons(*port);
    socklen_t size = sizeof place;
    int reuse = true;
    int listener = socket(place.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) == 0 &&
        bind(listener, &place.any, size) == 0 && listen(listener, WAITING_CONNECTIONS) == 0 &&
        getsockname(listener, &place.any, &size) == 0) {
        *port = ntohs(place.four.sin_port);
        return listener;
    }
    if (listener >= 0)
        close(listener);
    return -1;
}

/* At the first of the host's addresses that this machine has. Browsers and curl try them all. */
static int listen_on(Address *address, Error *error)
{
    const char *start = address->host + (address->host[0] == '[');
    AUTO_FREE char *host = string_copy_part(start, strcspn(start, "]"));
    struct addrinfo *found;
    int result = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (result != 0) {
        fail(error, "%s", gai_strerror(result));
        return -1;
    }
    int listener = -1;
    for (const struct addrinfo *one = found; one; one = one->ai_next) {
        listener = open_socket(one, &address->port);
        if (listener >= 0 || errno == EADDRINUSE)
            break;
    }
    if (listener < 0)
        fail(error, "%s", errno == EADDRINUSE ? "the port is in use" : strerror(errno));
    freeaddrinfo(found);
    return listener;
}

/* Returns a listening socket and says where it is, or returns -1. */
static int listen_for_http(const Address *named, Address *taken, Error *error)
{
    int listener = -1;
    for (int i = 0; listener < 0 && i <= (named ? 0 : PORTS_TRIED); i++) {
        *taken = named ? *named : (Address){"127.0.0.1", i < PORTS_TRIED ? USUAL_PORT + i : 0};
        listener = listen_on(taken, error);
    }
    if (listener < 0)
        fail(error, "cannot serve HTTP on %s:%u: %s; name another with --http", taken->host,
             taken->port, error->message);
    return listener;
}

static bool start_daemon(Http *http, const Address *named, Error *error)
{
    int listener = listen_for_http(named, &http->address, error);
    if (listener < 0)
        return false;
    const char *host = http->address.host;
    host = strcmp(host, "0.0.0.0") == 0 ? "127.0.0.1" : strcmp(host, "[::]") == 0 ? "[::1]" : host;
    http->url = string_format("http://%s:%u", host, http->address.port);
    /* clang-format off */
    http->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle_request, http,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)SOCKETS_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_SIZE_MAX,
        MHD_OPTION_NOTIFY_COMPLETED, forget_request, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, track_connection, http,
        MHD_OPTION_END);
    /* clang-format on */
    return http->daemon || fail(error, "cannot start the HTTP server");
}

Http *http_start(const char *folder, const Address *address, CrashStatus *crash_status,
                 Error *error)
{
    Http *http = allocate(sizeof *http);
    *http = (Http){.folder = string_copy(folder), .crash_status = crash_status};
    http->auth = auth_open(folder, error);
    if (!http->auth || !start_daemon(http, address, error)) {
        http_stop(http);
        return NULL;
    }
    return http;
}

const char *http_url(const Http *http)
{
    return http->url;
}

char *http_new_code(const Http *http)
{
    return auth_new_code(http->auth, CODE_SECONDS_MAX);
}

void http_stop(Http *http)
{
    if (!http)
        return;
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    arrfree(http->connections);
    auth_close(http->auth);
    free(http->folder);
    free(http->url);
    free(http);
}
