#pragma once

#include "cli/command.h"
#include "master/api/http.h"

/* Logs where a master's dashboard is. Only a terminal gets a link that signs in. */
void announce_server(const Http *http, const Arguments *arguments);
