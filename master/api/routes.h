/* The HTTP API, apart from HTTP itself: a request in, a status and JSON out. The command line
 * reads a local folder through it too, so every command reads alike with --dir and with --url.
 * openapi.json describes every route. */
#pragma once

#include "master/api/json.h"
#include "master/campaign/crash_status.h"

#define API_PATH "/api/v1"
#define CAMPAIGNS_PATH API_PATH "/campaigns"

typedef struct Auth Auth;

typedef struct {
    const char *folder;
    const char *method;
    const char *path;    /* decoded */
    const json_t *query; /* an object of strings, or NULL */
    bool has_token;
    bool is_exposed;           /* it may come from another machine */
    const json_t *body;        /* or NULL */
    CrashStatus *crash_status; /* the master's, if this is the master */
    Auth *auth;                /* NULL outside a server */
    const char *bearer;        /* what its Authorization header has, or NULL */
} Request;

typedef struct {
    unsigned status;
    json_t *body; /* a new reference; {"error": message} unless the status is 200 */
    /* What is not JSON has a content type, and its bytes in place of a body. */
    const char *type;
    Buffer bytes;
} Response;

Response routes_dispatch(const Request *request);

Response response_error(unsigned status, const char *message);
void response_free(Response *response);
