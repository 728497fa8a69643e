/* The HTTP server. It has its own thread and reads the stores as any reader does, so it never holds
 * up the sync. */
#pragma once

#include "common/address.h"
#include "master/campaign/crash_status.h"

typedef struct Http Http;

/* Without an address it takes the usual loopback port, or the next that is free. A master passes
 * its states, which must outlive the server. */
Http *http_start(const char *folder, const Address *address, CrashStatus *crash_status,
                 Error *error);
/* "http://HOST:PORT", as this machine reaches it. */
const char *http_url(const Http *http);
/* For a sign-in link; the caller frees it. */
char *http_new_code(const Http *http);
void http_stop(Http *http);
