/* Requests and answers over nng, at "ipc:///PATH" (of any length) or "tcp://HOST:PORT". Nothing is
 * encrypted, so TCP is for loopback only. */
#pragma once

#include <stdatomic.h>

#include "common/buffer.h"
#include "common/error.h"
#include "proto/scanner.h"

/* The master's end. It holds many calls at once, so that one commit can answer them all. */
typedef struct Listener Listener;
typedef struct Call Call;

/* `wake` is called from another thread whenever a call has come. */
Listener *listener_open(const char *address, void (*wake)(void *), void *context, Error *error);
/* The address to dial: with the port that was chosen, if it was 0. */
const char *listener_address(const Listener *listener);
/* The calls that wait, as a growable array for the caller to free. Each must be answered. */
Call **listener_take(Listener *listener);
void listener_close(Listener *listener);

/* It lives until the call is answered. */
Scanner call_request(const Call *call);
void call_answer(Call *call, const Buffer *answer);

/* The worker's end, for one thread. It dials when it has to, and never sends anything twice. */
typedef struct Link Link;

/* Fails only if the address is malformed. */
Link *link_new(const char *address, Error *error);
/* Fails if the master is not there, goes away or stays silent, or once clock_microseconds() has
 * passed `*give_up_at`, which another thread may lower meanwhile. */
bool link_call(Link *link, const Buffer *request, Buffer *answer,
               const _Atomic uint64_t *give_up_at, Error *error);
void link_free(Link *link);
