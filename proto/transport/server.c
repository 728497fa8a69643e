#include <pthread.h>
#include <sys/resource.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "proto/transport/connection.h"

enum {
    REQUESTS_MAX = 256, /* in one take */
    CONNECTIONS_MAX = 16 * 1024,
    UNAUTHENTICATED_MAX = 2048,
    SPARE_DESCRIPTORS = 512, /* for the stores and HTTP */
    ACCEPT_PAUSE_MILLISECONDS = 100,
    /* nng computes a handshake, 6 to 9 ms, on the threads that also carry every batch. */
    HANDSHAKE_PAUSE_MILLISECONDS = 20,
    /* Less than a worker waits, or a long queue would serve only those that have given up. */
    QUEUE_MICROSECONDS = 25 * 1000 * 1000,
    SWEEP_MILLISECONDS = 1000,
    WARNINGS_MAX = 20,
    WARNING_MICROSECONDS = 60 * 1000 * 1000,
};

/* A socket that listens. A host name gets one for each of its addresses. */
typedef struct {
    Server *server;
    nng_stream_listener *socket;
    nng_aio *accepting;
    bool pausing;
} Acceptor;

struct Server {
    Endpoint endpoint;
    Acceptor **acceptors;
    nng_aio *pacing, *sweeping;
    uint16_t port;
    size_t connections_max;
    MemoryUse memory;
    void (*wake)(void *);
    void *context;

    pthread_mutex_t lock;     /* of the rest */
    Connection **connections; /* the oldest first */
    Connection **waiting;
    uint64_t round; /* of the last handshake that started */
    bool is_pacing, closing;
    unsigned warnings;
    uint64_t warnings_end;
};

void server_warn(Server *server, const char *verb, const Connection *connection, const char *reason)
{
    pthread_mutex_lock(&server->lock);
    if (clock_microseconds() >= server->warnings_end) {
        server->warnings_end = clock_microseconds() + WARNING_MICROSECONDS;
        server->warnings = 0;
    }
    if (!server->closing && ++server->warnings <= WARNINGS_MAX)
        log_line(LOG_WARNING, "%s a connection from %s: %s%s", verb, connection->origin, reason,
                 server->warnings == WARNINGS_MAX ? " (more are not shown this minute)" : "");
    pthread_mutex_unlock(&server->lock);
}

void server_hand_over(Server *server, Connection *connection)
{
    pthread_mutex_lock(&server->lock);
    arrput(server->waiting, connection);
    if (!server->closing)
        server->wake(server->context);
    pthread_mutex_unlock(&server->lock);
}

static void start_handshake(Connection *connection)
{
    connection->is_queued = false;
    connection_start(connection);
}

static void evict(Connection *connection, const char *reason)
{
    connection->close_reason = connection->close_reason ? connection->close_reason : reason;
    nng_stream_close(connection->stream);
    /* Only a read that fails ends it. */
    if (connection->is_queued)
        start_handshake(connection);
}

static void sweep(void *argument)
{
    Server *server = argument;
    uint64_t now = clock_microseconds();
    pthread_mutex_lock(&server->lock);
    if (!server->closing) {
        array_each (connection, server->connections) {
            if (now > (*connection)->deadline)
                evict(*connection, (*connection)->is_queued ? "too many wait for a handshake"
                                                            : "it fell silent");
            else if ((*connection)->close_reason || stream_is_lost((*connection)->stream))
                evict(*connection, NULL);
        }
        nng_sleep_aio(SWEEP_MILLISECONDS, server->sweeping);
    }
    pthread_mutex_unlock(&server->lock);
}

/* Evicts the oldest unauthenticated connection, so that idle ones keep no worker out. */
static void make_room(Server *server)
{
    Connection *oldest = NULL;
    size_t unauthenticated = 0, staying = 0;
    array_each (connection, server->connections) {
        bool is_unauthenticated = !(*connection)->is_authenticated && !(*connection)->close_reason;
        staying += !(*connection)->close_reason;
        unauthenticated += is_unauthenticated;
        oldest = !oldest && is_unauthenticated ? *connection : oldest;
    }
    if (oldest && (unauthenticated > UNAUTHENTICATED_MAX || staying > server->connections_max))
        evict(oldest, "too many connections have not shown a token");
}

/* Addresses take turns, so that many connections from one keep no other waiting. */
static void start_next_handshake(Server *server)
{
    Connection *next = NULL;
    array_each (connection, server->connections)
        if ((*connection)->is_queued && (!next || (*connection)->round < next->round))
            next = *connection;
    server->is_pacing = next && !server->closing;
    if (!server->is_pacing)
        return;
    server->round = next->round;
    start_handshake(next);
    nng_sleep_aio(HANDSHAKE_PAUSE_MILLISECONDS, server->pacing);
}

static void pace(void *argument)
{
    Server *server = argument;
    pthread_mutex_lock(&server->lock);
    start_next_handshake(server);
    pthread_mutex_unlock(&server->lock);
}

static void enqueue(Server *server, Connection *connection)
{
    connection->round = server->round + 1;
    array_each (other, server->connections)
        if ((*other)->is_queued && strcmp((*other)->origin, connection->origin) == 0)
            connection->round = (*other)->round + 1;
    connection->is_queued = true;
    connection->deadline = clock_microseconds() + QUEUE_MICROSECONDS;
    if (!server->is_pacing)
        start_next_handshake(server);
}

static void admit(Server *server, nng_stream *stream)
{
    Connection *connection = connection_new(server, &server->memory, stream);
    pthread_mutex_lock(&server->lock);
    arrput(server->connections, connection);
    if (connection->over_tls)
        enqueue(server, connection);
    else
        connection_start(connection);
    make_room(server);
    pthread_mutex_unlock(&server->lock);
}

static void accepted(void *argument)
{
    Acceptor *acceptor = argument;
    Server *server = acceptor->server;
    bool failed = nng_aio_result(acceptor->accepting) != 0;
    if (!failed && !acceptor->pausing)
        admit(server, nng_aio_get_output(acceptor->accepting, 0));
    pthread_mutex_lock(&server->lock);
    acceptor->pausing = failed;
    if (!server->closing && failed)
        nng_sleep_aio(ACCEPT_PAUSE_MILLISECONDS, acceptor->accepting);
    else if (!server->closing)
        nng_stream_listener_accept(acceptor->socket, acceptor->accepting);
    pthread_mutex_unlock(&server->lock);
}

static void acceptor_free(Acceptor *acceptor)
{
    nng_aio_free(acceptor->accepting);
    if (acceptor->socket)
        nng_stream_listener_free(acceptor->socket);
    free(acceptor);
}

static int listen_at(Server *server, const char *url, nng_tls_config *tls)
{
    int port = 0;
    Acceptor *acceptor = allocate(sizeof *acceptor);
    acceptor->server = server;
    int result = nng_stream_listener_alloc(&acceptor->socket, url);
    if (result == 0)
        result = tls ? nng_stream_listener_set_ptr(acceptor->socket, NNG_OPT_TLS_CONFIG, tls)
                     : nng_stream_listener_set_int(acceptor->socket, NNG_OPT_IPC_PERMISSIONS, 0600);
    if (result == 0 && tls)
        result = nng_stream_listener_set_bool(acceptor->socket, NNG_OPT_TCP_NODELAY, true);
    if (result == 0)
        result = nng_stream_listener_listen(acceptor->socket);
    if (result == 0 && tls)
        result = nng_stream_listener_get_int(acceptor->socket, NNG_OPT_TCP_BOUND_PORT, &port);
    if (result == 0)
        result = nng_aio_alloc(&acceptor->accepting, accepted, acceptor);
    if (result != 0) {
        acceptor_free(acceptor);
        return result;
    }
    server->port = (uint16_t)port;
    arrput(server->acceptors, acceptor);
    return 0;
}

/* On one port, at all of the addresses that this machine has. */
static bool listen_at_all(Server *server, const Address *addresses, nng_tls_config *tls,
                          Error *error)
{
    array_each (address, addresses) {
        Address place = *address;
        place.port = server->acceptors ? server->port : place.port;
        AUTO_FREE char *url = tcp_url(&place);
        int result = listen_at(server, url, tls);
        if (result == NNG_EADDRINUSE)
            return fail(error, "the port is in use; name another with --listen");
        if (result != 0 && result != NNG_EADDRINVAL && result != NNG_ENOTSUP)
            return fail(error, "%s", nng_strerror(result));
    }
    return server->acceptors ||
           fail(error, "this machine has no such address; name another with --listen");
}

static bool listen_on_tcp(Server *server, const Certificate *certificate, Error *error)
{
    nng_tls_config *tls = tls_config_new(certificate->certificate, certificate->key, error);
    if (!tls)
        return false;
    AUTO_ARRAY Address *addresses = address_resolve(&server->endpoint.tcp, error);
    bool ok = addresses && listen_at_all(server, addresses, tls, error);
    nng_tls_config_free(tls);
    return ok;
}

static bool start(Server *server, const Certificate *certificate, Error *error)
{
    if (nng_aio_alloc(&server->sweeping, sweep, server) != 0 ||
        nng_aio_alloc(&server->pacing, pace, server) != 0)
        return fail(error, "cannot start nng");
    const char *local_url = server->endpoint.local_url;
    int result = local_url ? listen_at(server, local_url, NULL) : 0;
    if (result != 0)
        return fail(error, "%s", nng_strerror(result));
    if (!local_url && !listen_on_tcp(server, certificate, error))
        return false;
    array_each (acceptor, server->acceptors)
        nng_stream_listener_accept((*acceptor)->socket, (*acceptor)->accepting);
    nng_sleep_aio(SWEEP_MILLISECONDS, server->sweeping);
    return true;
}

static size_t connection_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return MIN(limit.rlim_cur - MIN(limit.rlim_cur / 2, SPARE_DESCRIPTORS), CONNECTIONS_MAX);
}

Server *server_open(const char *address, const Certificate *certificate, void (*wake)(void *),
                    void *context, Error *error)
{
    Server *server = allocate(sizeof *server);
    *server = (Server){.connections_max = connection_limit(), .wake = wake, .context = context};
    pthread_mutex_init(&server->lock, NULL);
    if (endpoint_open(&server->endpoint, address, error) && start(server, certificate, error))
        return server;
    fail_within(error, "cannot listen on %s", address);
    server_close(server);
    return NULL;
}

uint16_t server_port(const Server *server)
{
    return server->port;
}

size_t server_unsent(const Server *server)
{
    return server->memory.replies;
}

static void forget(Server *server, const Connection *connection)
{
    size_t place = 0;
    while (server->connections[place] != connection)
        place++;
    arrdel(server->connections, place);
}

Connection **server_take(Server *server)
{
    Connection **requests = NULL, **ended = NULL;
    pthread_mutex_lock(&server->lock);
    size_t count = MIN(arrlenu(server->waiting), REQUESTS_MAX);
    for (size_t i = 0; i < count; i++) {
        Connection *connection = server->waiting[i];
        if (connection->ended) {
            forget(server, connection);
            arrput(ended, connection);
        } else {
            arrput(requests, connection);
        }
    }
    if (count > 0)
        arrdeln(server->waiting, 0, count);
    if (arrlen(server->waiting) > 0)
        server->wake(server->context);
    pthread_mutex_unlock(&server->lock);
    array_each (connection, ended)
        connection_free(*connection);
    arrfree(ended);
    return requests;
}

void server_close(Server *server)
{
    if (!server)
        return;
    pthread_mutex_lock(&server->lock);
    server->closing = true;
    pthread_mutex_unlock(&server->lock);
    array_each (acceptor, server->acceptors) {
        nng_stream_listener_close((*acceptor)->socket);
        nng_aio_stop((*acceptor)->accepting);
    }
    nng_aio_stop(server->sweeping);
    nng_aio_free(server->sweeping);
    nng_aio_stop(server->pacing);
    nng_aio_free(server->pacing);
    array_each (connection, server->connections)
        connection_free(*connection);
    array_each (acceptor, server->acceptors)
        acceptor_free(*acceptor);
    arrfree(server->acceptors);
    endpoint_close(&server->endpoint);
    pthread_mutex_destroy(&server->lock);
    arrfree(server->connections);
    arrfree(server->waiting);
    free(server);
}
