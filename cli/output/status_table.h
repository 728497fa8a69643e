/* A campaign's stats as `status` and a closing summary print them. */
#pragma once

#include <jansson.h>

/* `campaign` is an entry of `status --json`. */
void print_status_table(const json_t *campaign);
