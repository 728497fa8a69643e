/* Who may ask what over HTTP.
 *
 * A client shows the folder's token in a header, and never in a cookie: a browser would send a
 * cookie to every other port of the host, and along with what other sites ask for. A link carries a
 * sign-in code instead of the token, since links end up in logs. A code is made from the token,
 * expires, and is exchanged for the token once. */
#pragma once

#include "common/address.h"

/* For one thread at a time. */
typedef struct Access Access;

/* Reads the folder's token, and makes one if there is none. */
Access *access_open(const char *folder, Error *error);
void access_close(Access *access);
const char *access_token(const Access *access);

/* A code that lasts for so many seconds, for the caller to free. */
char *sign_in_code(const char *token, uint64_t seconds);
/* True the first time that it is shown a good code. One from before access_open() is not good,
 * since an earlier server may have taken it. */
bool access_redeem(Access *access, const char *code);

/* Whether a Host header names the server at this address. A page whose own name has been pointed
 * at the server sends that name. The port is free, as a tunnel changes it. */
bool host_is_ours(const char *header, const Address *served);
/* Whether a browser sent the request for a page of another site. Any header may be NULL. */
bool is_cross_site(const char *fetch_site, const char *origin, const char *host);
