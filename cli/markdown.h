/* A crash as a report for its interpreter's maintainers. Whatever a script or an interpreter wrote
 * stays text, in a terminal and on a page. */
#pragma once

#include <jansson.h>

#include "cli/wording.h"

/* "new", "duplicate of ID", "fixed, but came back" */
Phrase crash_state_phrase(const json_t *crash);
/* Prints an entry of `crashes --json` to standard output. */
void print_crash_report(const json_t *crash);
