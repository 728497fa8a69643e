/* Requests and answers over nng's streams, at "ipc:///PATH" (of any length) or
 * "tls+tcp://HOST:PORT". Each is its size, in four bytes with the highest first, and its bytes.
 *
 * nng's REQ and REP would hide what a public port has to control: why a handshake failed, how much
 * a stranger may send, and for how long a peer may be silent. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "proto/msgpack_reader.h"
#include "proto/transport/certificate.h"

/* The master's end. It holds many calls at once, so that one commit can answer them all. A peer
 * is a stranger, who may send only a greeting, until a call of its own is answered. */
typedef struct Listener Listener;
typedef struct Call Call;

/* `wake` is called from another thread whenever listener_take() has work. Only TCP needs the
 * identity. */
Listener *listener_open(const char *address, const Certificate *identity, void (*wake)(void *),
                        void *context, Error *error);
/* The TCP port, which the system chose if the address had 0. */
uint16_t listener_port(const Listener *listener);
/* Calls that wait, as a growable array for the caller to free. Each must be answered. */
Call **listener_take(Listener *listener);
/* The bytes of the answers that are still on their way. */
size_t listener_unsent(const Listener *listener);
void listener_close(Listener *listener);

/* It lives until the call is answered. */
MsgpackReader call_request(const Call *call);
void call_answer(Call *call, const Buffer *answer);
/* Answers, logs the reason, and hangs up. */
void call_dismiss(Call *call, const Buffer *answer, const char *reason);

/* The worker's end, for one thread. It dials when it has to, each of the host's addresses in turn,
 * and sends nothing twice but a greeting. */
typedef struct Link Link;

typedef enum { LINK_ANSWERED, LINK_BROKEN, LINK_IMPOSTOR } LinkOutcome;

/* Asked many times a second while a call is under way. */
typedef bool LinkPatience(void *context, uint64_t waited_microseconds);

/* Over TCP it talks only to the holder of the certificate. Fails only if one of the two is
 * malformed. */
Link *link_new(const char *address, const char *certificate, LinkPatience *keeps_waiting,
               void *context, Error *error);
/* If not, the next request must be a greeting. */
bool link_is_open(Link *link);
/* It breaks if the master is not there, goes away or stays silent, or the patience ends. */
LinkOutcome link_call(Link *link, const Buffer *request, Buffer *answer, Error *error);
void link_hang_up(Link *link);
void link_free(Link *link);
