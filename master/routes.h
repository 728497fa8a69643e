/* The HTTP API, apart from HTTP itself: a request in, a status and JSON out. */
#pragma once

#include "master/json.h"

typedef struct {
    const char *folder;
    const char *method;
    const char *path; /* decoded */
    bool has_token;
} Request;

typedef struct {
    unsigned status;
    json_t *body; /* a new reference */
} Response;

Response routes_answer(const Request *request);
