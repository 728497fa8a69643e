/* A campaign's figures as `status` and a closing summary print them. */
#pragma once

#include <jansson.h>

/* `campaign` is an entry of `status --json`. */
void print_overview(const json_t *campaign);
