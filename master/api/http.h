/* The HTTP server. It has its own thread and reads the stores as any reader does, so it never holds
 * up the sync. */
#pragma once

#include "common/address.h"

typedef struct Http Http;

/* Without an address it takes the usual loopback port, or the next that is free. */
Http *http_start(const char *folder, const Address *address, Error *error);
const Address *http_address(const Http *http);
void http_stop(Http *http);
