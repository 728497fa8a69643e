/* A master's HTTP API, from the outside. */
#pragma once

#include "common/error.h"
#include "master/api/routes.h"

/* Whether the URL, which may lack its "http://", names this machine. */
bool remote_is_loopback(const char *url);
/* Fails unless the master answers with JSON, whatever its status. `token` may be NULL. */
bool remote_get(const char *url, const char *token, const char *path, json_t *query,
                Response *response, Error *error);
bool remote_post(const char *url, const char *token, const char *path, const json_t *body,
                 Response *response, Error *error);
