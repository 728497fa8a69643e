/* A master's HTTP API, from the outside. */
#pragma once

#include <curl/curl.h>

#include "common/error.h"
#include "master/api/routes.h"

/* For the caller to free, or NULL if the URL is malformed. The flags are libcurl's. */
char *url_part(const char *url, CURLUPart part, unsigned flags);
/* Whether two URLs, which may lack their "http://", name the same host and port. */
bool urls_name_one_server(const char *url, const char *other_url);
/* Sends the request's method, path, query and body. Fails unless the master answers, whatever its
 * status, with JSON or plain text. `token` may be NULL. It is never sent: if the master asks for
 * it, it signs the request. */
bool http_send(const char *url, const char *token, const Request *request, Response *response,
               Error *error);
