#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <semaphore.h>
#include <time.h>

#include "common/clock.h"
#include "common/memory.h"
#include "proto/endpoint.h"
#include "proto/messages.h"
#include "proto/transport.h"

enum {
    SILENCE_MICROSECONDS = 30 * 1000 * 1000,
    DIAL_MICROSECONDS = 700 * 1000,
    GLANCE_NANOSECONDS = 50 * 1000 * 1000,
    FRAMING_SIZE = 64,
};

struct Link {
    char *address;
    Endpoint endpoint;
    nng_socket socket;
    bool dialled;
    atomic_bool connected, broken;
    nng_aio *operation;
    sem_t ended;
};

static void operation_ended(void *argument)
{
    sem_post(&((Link *)argument)->ended);
}

static void connection_changed(nng_pipe pipe, nng_pipe_ev event, void *argument)
{
    (void)pipe;
    Link *link = argument;
    atomic_store(event == NNG_PIPE_EV_ADD_POST ? &link->connected : &link->broken, true);
}

Link *link_new(const char *address, Error *error)
{
    if (!endpoint_check(address, error))
        return NULL;
    Link *link = allocate(sizeof *link);
    int result = nng_aio_alloc(&link->operation, operation_ended, link);
    if (result != 0) {
        fail(error, "cannot start nng: %s", nng_strerror(result));
        free(link);
        return NULL;
    }
    link->address = string_copy(address);
    sem_init(&link->ended, 0, 0);
    return link;
}

static void hang_up(Link *link)
{
    if (!link->dialled)
        return;
    nng_close(link->socket);
    endpoint_close(&link->endpoint);
    link->socket = (nng_socket)NNG_SOCKET_INITIALIZER;
    link->dialled = false;
}

static bool dial(Link *link, Error *error)
{
    link->dialled = true;
    link->connected = link->broken = false;
    if (!endpoint_open(&link->endpoint, link->address, error))
        return false;
    int result = nng_req0_open(&link->socket);
    if (result == 0)
        result = nng_socket_set_ms(link->socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
    if (result == 0)
        result =
            nng_socket_set_size(link->socket, NNG_OPT_RECVMAXSZ, MESSAGE_SIZE_MAX + FRAMING_SIZE);
    if (result == 0)
        result = nng_pipe_notify(link->socket, NNG_PIPE_EV_ADD_POST, connection_changed, link);
    if (result == 0)
        result = nng_pipe_notify(link->socket, NNG_PIPE_EV_REM_POST, connection_changed, link);
    /* A dial that blocks could not be given up. */
    if (result == 0)
        result = nng_dial(link->socket, link->endpoint.url, NULL, NNG_FLAG_NONBLOCK);
    return result == 0 || fail(error, "%s", nng_strerror(result));
}

static bool ends_soon(Link *link)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += GLANCE_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    return sem_clockwait(&link->ended, CLOCK_MONOTONIC, &until) == 0;
}

static const char *reason_to_give_up(const Link *link, uint64_t start, uint64_t give_up_at)
{
    uint64_t now = clock_microseconds();
    if (link->broken)
        return "the connection was closed";
    if (!link->connected && now > MIN(start + DIAL_MICROSECONDS, give_up_at))
        return "nothing listens there";
    return now > MIN(start + SILENCE_MICROSECONDS, give_up_at) ? "it does not answer" : NULL;
}

static bool await_operation(Link *link, const _Atomic uint64_t *give_up_at, Error *error)
{
    uint64_t start = clock_microseconds();
    const char *reason = NULL;
    while (!ends_soon(link))
        if (!reason && (reason = reason_to_give_up(link, start, *give_up_at)))
            nng_aio_cancel(link->operation);
    nng_aio_wait(link->operation);
    int result = nng_aio_result(link->operation);
    return result == 0 || fail(error, "%s", reason ? reason : nng_strerror(result));
}

static bool send_request(Link *link, const Buffer *request, const _Atomic uint64_t *give_up_at,
                         Error *error)
{
    nng_msg *message;
    if (nng_msg_alloc(&message, request->size) != 0)
        return fail(error, "out of memory");
    memcpy(nng_msg_body(message), buffer_string(request), request->size);
    nng_aio_set_msg(link->operation, message);
    nng_send_aio(link->socket, link->operation);
    if (await_operation(link, give_up_at, error))
        return true;
    nng_msg_free(nng_aio_get_msg(link->operation));
    return false;
}

static bool receive_answer(Link *link, Buffer *answer, const _Atomic uint64_t *give_up_at,
                           Error *error)
{
    nng_recv_aio(link->socket, link->operation);
    if (!await_operation(link, give_up_at, error))
        return false;
    nng_msg *message = nng_aio_get_msg(link->operation);
    buffer_clear(answer);
    buffer_add(answer, nng_msg_body(message), nng_msg_len(message));
    nng_msg_free(message);
    return true;
}

bool link_call(Link *link, const Buffer *request, Buffer *answer,
               const _Atomic uint64_t *give_up_at, Error *error)
{
    if (link->broken)
        hang_up(link);
    if ((link->dialled || dial(link, error)) && send_request(link, request, give_up_at, error) &&
        receive_answer(link, answer, give_up_at, error))
        return true;
    /* nng would never redial a peer that has merely fallen silent. */
    hang_up(link);
    return fail_within(error, "cannot reach the master at %s", link->address);
}

void link_free(Link *link)
{
    if (!link)
        return;
    hang_up(link);
    nng_aio_free(link->operation);
    sem_destroy(&link->ended);
    free(link->address);
    free(link);
}
