/* An entry of `crashes --json` on a terminal. */
#pragma once

#include <jansson.h>

#include "cli/output/format.h"

Phrase crash_state_phrase(const json_t *crash);
/* Prints its Markdown to standard output. */
void print_crash_report(const json_t *crash);
