/* A crash's script as a test for its interpreter's own suite, in the form that the target's [test]
 * section gives. */
#pragma once

#include "common/error.h"
#include "master/api/json.h"

/* `crash` is an entry of `crashes --json`. */
bool print_crash_test(const json_t *crash, Error *error);
