/* A crash as a report for its interpreter's maintainers. Whatever a script or an interpreter wrote
 * stays text, in a terminal and on a page. */
#pragma once

#include "common/text.h"
#include "master/api/json.h"

/* The script in base64 if a report cannot show it exactly, and otherwise JSON's null. */
json_t *exact_script_copy(Text script);
/* "new", "duplicate of ID", "fixed, but came back" */
void add_crash_state(Buffer *text, const json_t *crash);
/* Of an entry of `crashes --json`, for the caller to free. */
char *crash_markdown(const json_t *crash);
