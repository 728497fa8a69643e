#include <pthread.h>
#include <sys/resource.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "proto/transport/connection.h"

enum {
    CALLS_MAX = 256, /* in one take */
    PEERS_MAX = 16 * 1024,
    STRANGERS_MAX = 2048,
    SPARE_DESCRIPTORS = 512, /* for the stores and HTTP */
    ACCEPT_PAUSE_MILLISECONDS = 100,
    /* nng computes a handshake, 6 to 9 ms, on the threads that also carry every batch. */
    HANDSHAKE_PAUSE_MILLISECONDS = 20,
    /* Less than a worker's patience, or a long queue would serve only those that have given up. */
    QUEUE_MICROSECONDS = 25 * 1000 * 1000,
    SWEEP_MILLISECONDS = 1000,
    COMPLAINTS_MAX = 20,
    COMPLAINT_MICROSECONDS = 60 * 1000 * 1000,
};

/* A socket that listens. A host name gets one for each of its addresses. */
typedef struct {
    Listener *listener;
    nng_stream_listener *socket;
    nng_aio *accepting;
    bool pausing;
} Door;

struct Listener {
    Endpoint endpoint;
    Door **doors;
    nng_aio *pacing, *sweeping;
    uint16_t port;
    size_t peers_max;
    Load load;
    void (*wake)(void *);
    void *context;

    pthread_mutex_t lock; /* of the rest */
    Call **peers;         /* the oldest first */
    Call **waiting;
    uint64_t round; /* of the last handshake that started */
    bool is_pacing, closing;
    unsigned complaints;
    uint64_t complaints_end;
};

void listener_complain(Listener *listener, const char *verb, const Call *peer, const char *reason)
{
    pthread_mutex_lock(&listener->lock);
    if (clock_microseconds() >= listener->complaints_end) {
        listener->complaints_end = clock_microseconds() + COMPLAINT_MICROSECONDS;
        listener->complaints = 0;
    }
    if (!listener->closing && ++listener->complaints <= COMPLAINTS_MAX)
        log_line(LOG_WARNING, "%s a connection from %s: %s%s", verb, peer->origin, reason,
                 listener->complaints == COMPLAINTS_MAX ? " (more are not shown this minute)" : "");
    pthread_mutex_unlock(&listener->lock);
}

void listener_hand_over(Listener *listener, Call *peer)
{
    pthread_mutex_lock(&listener->lock);
    arrput(listener->waiting, peer);
    if (!listener->closing)
        listener->wake(listener->context);
    pthread_mutex_unlock(&listener->lock);
}

static void call_up(Call *peer)
{
    peer->is_queued = false;
    peer_start(peer);
}

static void evict(Call *peer, const char *reason)
{
    peer->verdict = peer->verdict ? peer->verdict : reason;
    nng_stream_close(peer->stream);
    /* Only a read that fails ends it. */
    if (peer->is_queued)
        call_up(peer);
}

static void sweep(void *argument)
{
    Listener *listener = argument;
    uint64_t now = clock_microseconds();
    pthread_mutex_lock(&listener->lock);
    if (!listener->closing) {
        array_each (peer, listener->peers) {
            if (now > (*peer)->deadline)
                evict(*peer,
                      (*peer)->is_queued ? "too many wait for a handshake" : "it fell silent");
            else if ((*peer)->verdict || stream_is_lost((*peer)->stream))
                evict(*peer, NULL);
        }
        nng_sleep_aio(SWEEP_MILLISECONDS, listener->sweeping);
    }
    pthread_mutex_unlock(&listener->lock);
}

/* The stranger who has had the most time makes way, so idle connections keep no worker out. */
static void make_room(Listener *listener)
{
    Call *oldest = NULL;
    size_t strangers = 0, staying = 0;
    array_each (peer, listener->peers) {
        bool is_stranger = !(*peer)->trusted && !(*peer)->verdict;
        staying += !(*peer)->verdict;
        strangers += is_stranger;
        oldest = !oldest && is_stranger ? *peer : oldest;
    }
    if (oldest && (strangers > STRANGERS_MAX || staying > listener->peers_max))
        evict(oldest, "too many connections have not shown a token");
}

/* Addresses take turns, so that many connections from one keep no other waiting. */
static void start_next_handshake(Listener *listener)
{
    Call *next = NULL;
    array_each (peer, listener->peers)
        if ((*peer)->is_queued && (!next || (*peer)->round < next->round))
            next = *peer;
    listener->is_pacing = next && !listener->closing;
    if (!listener->is_pacing)
        return;
    listener->round = next->round;
    call_up(next);
    nng_sleep_aio(HANDSHAKE_PAUSE_MILLISECONDS, listener->pacing);
}

static void pace(void *argument)
{
    Listener *listener = argument;
    pthread_mutex_lock(&listener->lock);
    start_next_handshake(listener);
    pthread_mutex_unlock(&listener->lock);
}

static void enqueue(Listener *listener, Call *peer)
{
    peer->round = listener->round + 1;
    array_each (other, listener->peers)
        if ((*other)->is_queued && strcmp((*other)->origin, peer->origin) == 0)
            peer->round = (*other)->round + 1;
    peer->is_queued = true;
    peer->deadline = clock_microseconds() + QUEUE_MICROSECONDS;
    if (!listener->is_pacing)
        start_next_handshake(listener);
}

static void admit(Listener *listener, nng_stream *stream)
{
    Call *peer = peer_new(listener, &listener->load, stream);
    pthread_mutex_lock(&listener->lock);
    arrput(listener->peers, peer);
    if (peer->over_tls)
        enqueue(listener, peer);
    else
        peer_start(peer);
    make_room(listener);
    pthread_mutex_unlock(&listener->lock);
}

static void accepted(void *argument)
{
    Door *door = argument;
    Listener *listener = door->listener;
    bool failed = nng_aio_result(door->accepting) != 0;
    if (!failed && !door->pausing)
        admit(listener, nng_aio_get_output(door->accepting, 0));
    pthread_mutex_lock(&listener->lock);
    door->pausing = failed;
    if (!listener->closing && failed)
        nng_sleep_aio(ACCEPT_PAUSE_MILLISECONDS, door->accepting);
    else if (!listener->closing)
        nng_stream_listener_accept(door->socket, door->accepting);
    pthread_mutex_unlock(&listener->lock);
}

static void door_free(Door *door)
{
    nng_aio_free(door->accepting);
    if (door->socket)
        nng_stream_listener_free(door->socket);
    free(door);
}

static int open_door(Listener *listener, const char *url, nng_tls_config *tls)
{
    int port = 0;
    Door *door = allocate(sizeof *door);
    door->listener = listener;
    int result = nng_stream_listener_alloc(&door->socket, url);
    if (result == 0)
        result = tls ? nng_stream_listener_set_ptr(door->socket, NNG_OPT_TLS_CONFIG, tls)
                     : nng_stream_listener_set_int(door->socket, NNG_OPT_IPC_PERMISSIONS, 0600);
    if (result == 0 && tls)
        result = nng_stream_listener_set_bool(door->socket, NNG_OPT_TCP_NODELAY, true);
    if (result == 0)
        result = nng_stream_listener_listen(door->socket);
    if (result == 0 && tls)
        result = nng_stream_listener_get_int(door->socket, NNG_OPT_TCP_BOUND_PORT, &port);
    if (result == 0)
        result = nng_aio_alloc(&door->accepting, accepted, door);
    if (result != 0) {
        door_free(door);
        return result;
    }
    listener->port = (uint16_t)port;
    arrput(listener->doors, door);
    return 0;
}

static bool open_local_door(Listener *listener, Error *error)
{
    int result = open_door(listener, listener->endpoint.local_url, NULL);
    return result == 0 || fail(error, "%s", nng_strerror(result));
}

/* On one port, at all of the addresses that this machine has. */
static bool open_doors_at(Listener *listener, const Address *addresses, nng_tls_config *tls,
                          Error *error)
{
    array_each (address, addresses) {
        Address place = *address;
        place.port = listener->doors ? listener->port : place.port;
        char *url = tcp_url(&place);
        int result = open_door(listener, url, tls);
        free(url);
        if (result == NNG_EADDRINUSE)
            return fail(error, "the port is in use; name another with --listen");
        if (result != 0 && result != NNG_EADDRINVAL && result != NNG_ENOTSUP)
            return fail(error, "%s", nng_strerror(result));
    }
    return listener->doors ||
           fail(error, "this machine has no such address; name another with --listen");
}

static bool open_tcp_doors(Listener *listener, const Certificate *identity, Error *error)
{
    nng_tls_config *tls = tls_settings(identity->certificate, identity->key, error);
    if (!tls)
        return false;
    Address *addresses = address_resolve(&listener->endpoint.tcp, error);
    bool ok = addresses && open_doors_at(listener, addresses, tls, error);
    arrfree(addresses);
    nng_tls_config_free(tls);
    return ok;
}

static bool start(Listener *listener, const Certificate *identity, Error *error)
{
    if (nng_aio_alloc(&listener->sweeping, sweep, listener) != 0 ||
        nng_aio_alloc(&listener->pacing, pace, listener) != 0)
        return fail(error, "cannot start nng");
    if (!(listener->endpoint.local_url ? open_local_door(listener, error)
                                       : open_tcp_doors(listener, identity, error)))
        return false;
    array_each (door, listener->doors)
        nng_stream_listener_accept((*door)->socket, (*door)->accepting);
    nng_sleep_aio(SWEEP_MILLISECONDS, listener->sweeping);
    return true;
}

static size_t count_places(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return MIN(limit.rlim_cur - MIN(limit.rlim_cur / 2, SPARE_DESCRIPTORS), PEERS_MAX);
}

Listener *listener_open(const char *address, const Certificate *identity, void (*wake)(void *),
                        void *context, Error *error)
{
    Listener *listener = allocate(sizeof *listener);
    *listener = (Listener){.peers_max = count_places(), .wake = wake, .context = context};
    pthread_mutex_init(&listener->lock, NULL);
    if (endpoint_open(&listener->endpoint, address, error) && start(listener, identity, error))
        return listener;
    fail_within(error, "cannot listen on %s", address);
    listener_close(listener);
    return NULL;
}

uint16_t listener_port(const Listener *listener)
{
    return listener->port;
}

size_t listener_unsent(const Listener *listener)
{
    return listener->load.answers;
}

static void forget(Listener *listener, const Call *peer)
{
    size_t place = 0;
    while (listener->peers[place] != peer)
        place++;
    arrdel(listener->peers, place);
}

Call **listener_take(Listener *listener)
{
    Call **calls = NULL, **ended = NULL;
    pthread_mutex_lock(&listener->lock);
    size_t count = MIN(arrlenu(listener->waiting), CALLS_MAX);
    for (size_t i = 0; i < count; i++) {
        Call *peer = listener->waiting[i];
        if (peer->ended) {
            forget(listener, peer);
            arrput(ended, peer);
        } else {
            arrput(calls, peer);
        }
    }
    if (count > 0)
        arrdeln(listener->waiting, 0, count);
    if (arrlen(listener->waiting) > 0)
        listener->wake(listener->context);
    pthread_mutex_unlock(&listener->lock);
    array_each (peer, ended)
        peer_free(*peer);
    arrfree(ended);
    return calls;
}

void listener_close(Listener *listener)
{
    if (!listener)
        return;
    pthread_mutex_lock(&listener->lock);
    listener->closing = true;
    pthread_mutex_unlock(&listener->lock);
    array_each (door, listener->doors) {
        nng_stream_listener_close((*door)->socket);
        nng_aio_stop((*door)->accepting);
    }
    nng_aio_stop(listener->sweeping);
    nng_aio_free(listener->sweeping);
    nng_aio_stop(listener->pacing);
    nng_aio_free(listener->pacing);
    array_each (peer, listener->peers)
        peer_free(*peer);
    array_each (door, listener->doors)
        door_free(*door);
    arrfree(listener->doors);
    endpoint_close(&listener->endpoint);
    pthread_mutex_destroy(&listener->lock);
    arrfree(listener->peers);
    arrfree(listener->waiting);
    free(listener);
}
