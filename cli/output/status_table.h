/* A campaign's stats as `status` and a closing summary print them. */
#pragma once

#include <jansson.h>

#include "cli/output/format.h"

/* `campaign` is an entry of `status --json`. */
void print_status_table(const json_t *campaign);
/* "3 crashes wait to be verified; resume the campaign", or "" if none does. */
Phrase pending_crashes_phrase(const json_t *campaign);
