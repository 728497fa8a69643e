/* An address as nng must be given it. Private to the transport. */
#pragma once

#include "common/address.h"
#include "common/error.h"

typedef struct {
    char *url;
    int folder; /* a descriptor that the URL goes through, or -1 for TCP */
    Address tcp;
} Endpoint;

bool endpoint_check(const char *address, Error *error);
/* Close it after the socket, even if this fails. */
bool endpoint_open(Endpoint *endpoint, const char *address, Error *error);
void endpoint_close(Endpoint *endpoint);
