/* Links to a master's dashboard. Returned strings are for the caller to free. */
#pragma once

#include "cli/command.h"
#include "master/api/http.h"

char *sign_in_link(const char *url, const char *code);
/* Only a terminal gets a link that signs in. Anything else is a log, which other users may read. */
char *link_for_stream(const Http *http, int descriptor);
/* Logs where the dashboard is. */
void announce_server(const Http *http, const Arguments *arguments);
