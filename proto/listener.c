#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <pthread.h>

#include "common/containers.h"
#include "proto/endpoint.h"
#include "proto/messages.h"
#include "proto/transport.h"

enum { CALLS_MAX = 256, ANSWER_MILLISECONDS = 10 * 1000, FRAMING_SIZE = 64 };

struct Call {
    Listener *listener;
    nng_ctx context;
    nng_aio *operation;
    nng_msg *request;
    bool answering;
};

struct Listener {
    nng_socket socket;
    Endpoint endpoint;
    char *address;
    void (*wake)(void *);
    void *context;
    pthread_mutex_t lock; /* of `waiting` and `closing` */
    Call **waiting;
    bool closing;
    Call calls[CALLS_MAX];
};

static void await_request(Call *call)
{
    call->answering = false;
    nng_aio_set_timeout(call->operation, NNG_DURATION_INFINITE);
    nng_ctx_recv(call->context, call->operation);
}

static void operation_ended(void *argument)
{
    Call *call = argument;
    Listener *listener = call->listener;
    int result = nng_aio_result(call->operation);
    if (call->answering && result != 0)
        nng_msg_free(nng_aio_get_msg(call->operation));

    pthread_mutex_lock(&listener->lock);
    if (!call->answering && result == 0) {
        call->request = nng_aio_get_msg(call->operation);
        arrput(listener->waiting, call);
        listener->wake(listener->context);
    } else if (!listener->closing) {
        await_request(call);
    }
    pthread_mutex_unlock(&listener->lock);
}

static int start_listening(Listener *listener, const char *address)
{
    nng_listener handle;
    bool is_tcp = listener->endpoint.folder < 0;
    int port = 0;
    int result = nng_rep0_open(&listener->socket);
    if (result == 0)
        result = nng_socket_set_size(listener->socket, NNG_OPT_RECVMAXSZ,
                                     MESSAGE_SIZE_MAX + FRAMING_SIZE);
    if (result == 0)
        result = nng_listener_create(&handle, listener->socket, listener->endpoint.url);
    if (result == 0 && !is_tcp)
        result = nng_listener_set_int(handle, NNG_OPT_IPC_PERMISSIONS, 0600);
    if (result == 0)
        result = nng_listener_start(handle, 0);
    if (result == 0 && is_tcp)
        result = nng_listener_get_int(handle, NNG_OPT_TCP_BOUND_PORT, &port);
    listener->address = is_tcp ? string_format("tcp://%s:%d", listener->endpoint.tcp.host, port)
                               : string_copy(address);
    return result;
}

static int open_calls(Listener *listener)
{
    for (Call *call = listener->calls; call < listener->calls + CALLS_MAX; call++) {
        call->listener = listener;
        int result = nng_aio_alloc(&call->operation, operation_ended, call);
        if (result == 0)
            result = nng_ctx_open(&call->context, listener->socket);
        if (result != 0)
            return result;
        await_request(call);
    }
    return 0;
}

static bool start(Listener *listener, const char *address, Error *error)
{
    int result = start_listening(listener, address);
    if (result == 0)
        result = open_calls(listener);
    if (result == NNG_EADDRINUSE && listener->endpoint.folder < 0)
        return fail(error, "the port is in use; name another with --listen");
    return result == 0 || fail(error, "%s", nng_strerror(result));
}

Listener *listener_open(const char *address, void (*wake)(void *), void *context, Error *error)
{
    Listener *listener = allocate(sizeof *listener);
    listener->wake = wake;
    listener->context = context;
    pthread_mutex_init(&listener->lock, NULL);
    if (endpoint_open(&listener->endpoint, address, error) && start(listener, address, error))
        return listener;
    fail_within(error, "cannot listen on %s", address);
    listener_close(listener);
    return NULL;
}

const char *listener_address(const Listener *listener)
{
    return listener->address;
}

Call **listener_take(Listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    Call **calls = listener->waiting;
    listener->waiting = NULL;
    pthread_mutex_unlock(&listener->lock);
    return calls;
}

void listener_close(Listener *listener)
{
    if (!listener)
        return;
    pthread_mutex_lock(&listener->lock);
    listener->closing = true;
    pthread_mutex_unlock(&listener->lock);
    for (Call *call = listener->calls; call < listener->calls + CALLS_MAX; call++) {
        nng_aio_stop(call->operation);
        nng_aio_free(call->operation);
        nng_msg_free(call->request);
    }
    nng_close(listener->socket);
    endpoint_close(&listener->endpoint);
    pthread_mutex_destroy(&listener->lock);
    arrfree(listener->waiting);
    free(listener->address);
    free(listener);
}

Scanner call_request(const Call *call)
{
    return (Scanner){nng_msg_body(call->request), nng_msg_len(call->request)};
}

void call_answer(Call *call, const Buffer *answer)
{
    nng_msg *message = call->request;
    call->request = NULL;
    nng_msg_clear(message);
    if (nng_msg_append(message, answer->data, answer->size) != 0) {
        nng_msg_free(message);
        await_request(call);
        return;
    }
    call->answering = true;
    nng_aio_set_msg(call->operation, message);
    nng_aio_set_timeout(call->operation, ANSWER_MILLISECONDS);
    nng_ctx_send(call->context, call->operation);
}
