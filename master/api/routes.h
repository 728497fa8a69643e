/* The HTTP API, apart from HTTP itself: a request in, a status and JSON out. The command line
 * reads a local folder through it too, so every command reads alike with --dir and with --url. */
#pragma once

#include "master/api/json.h"

#define CAMPAIGNS_PATH "/api/v1/campaigns"

typedef struct {
    const char *folder;
    const char *method;
    const char *path;    /* decoded */
    const json_t *query; /* an object of strings, or NULL */
    bool has_token;
} Request;

typedef struct {
    unsigned status;
    json_t *body; /* a new reference; {"error": message} unless the status is 200 */
} Response;

Response routes_answer(const Request *request);
