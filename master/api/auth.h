/* Who may ask what over HTTP.
 *
 * The folder's token outlasts the server, whose port may then go to another user. So our own
 * clients do not send it. A browser holds a session, which it gets for the code of a sign-in link,
 * and a command signs each request. Sessions, codes and signatures all end with the server.
 *
 * Each goes in the Authorization header, and never in a cookie: a browser would send a cookie to
 * every other port of the host, and along with what other sites ask for.
 *
 * Thread-safe. Returned strings are for the caller to free. */
#pragma once

#include "common/address.h"
#include "master/api/routes.h"

enum { CODE_SECONDS_MAX = 7 * 24 * 3600 };

/* Reads the folder's token, and makes one if there is none. */
Auth *auth_open(const char *folder, Error *error);
void auth_close(Auth *auth);

/* Whether the request's bearer is the token, a session or the request's signature. Replacing the
 * token's file ends all that the old token has given. */
bool auth_admits(Auth *auth, const Request *request);

/* What a client has to sign. It is good for a minute or two, at this server alone. */
char *auth_challenge(const Auth *auth);
/* It is good only for this method, path and body. */
char *request_signature(const Request *request, const char *token, const char *challenge);

/* A sign-in code that lasts for so many seconds. */
char *auth_new_code(Auth *auth, uint64_t seconds);
/* True the first time that it is shown a good code. */
bool auth_redeem(Auth *auth, const char *code);

/* Whether a Host header names the server at this address. A page whose own name has been pointed
 * at the server sends that name. The port is free, as a tunnel changes it. */
bool host_is_ours(const char *header, const Address *served);
/* Whether a browser sent the request for a page of another site. Any header may be NULL. */
bool is_cross_site(const char *fetch_site, const char *origin, const char *host);
