/* New bugs as SARIF 2.1.0, which code review tools show beside the changed lines. */
#pragma once

#include "cli/ci/change.h"
#include "master/api/json.h"

/* `crashes` are the entries of `ci --json`. */
bool sarif_write(const char *path, const json_t *crashes, const Change *change, Error *error);
