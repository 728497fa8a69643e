/* What both ends of the transport share, and nobody else sees: addresses, TLS and framing. */
#pragma once

#include <nng/nng.h>
#include <nng/supplemental/tls/tls.h>

#include "common/address.h"
#include "common/error.h"

enum { FRAME_HEAD_SIZE = 4 };

typedef struct {
    char *local_url; /* as nng must be given it, or NULL for TCP */
    int folder;      /* a descriptor that this URL goes through, or -1 for TCP */
    Address tcp;
} Endpoint;

bool endpoint_is_local(const char *address);
bool endpoint_check(const char *address, Error *error);
/* Close it after the socket, even if this fails. */
bool endpoint_open(Endpoint *endpoint, const char *address, Error *error);
void endpoint_close(Endpoint *endpoint);
/* For the caller to free. nng would use only a name's first address, so it is given numeric ones.
 */
char *tcp_url(const Address *numeric);

/* With a key, a server's settings; without, those of a client that trusts only this certificate. */
nng_tls_config *tls_config_new(const char *certificate, const char *key, Error *error);

/* nng's TLS tells of a lost connection only those operations that are under way at that moment. A
 * later write counts as done if it fits nng's buffer. Any other operation waits, past its time-out,
 * until the stream is closed. So whoever waits must ask this now and then, and close the stream. */
bool stream_is_lost(nng_stream *stream);

void frame_write_head(uint8_t head[FRAME_HEAD_SIZE], size_t size);
size_t frame_read_head(const uint8_t head[FRAME_HEAD_SIZE]);
