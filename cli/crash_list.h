/* The entries of `crashes --json`, for the commands that list them or take an id. */
#pragma once

#include "cli/api_client.h"

/* Appends those of the campaigns, which come from read_campaigns(). */
bool gather_crashes(const Arguments *arguments, const json_t *campaigns, bool all, json_t *crashes,
                    Error *error);
/* A new array, with the hidden ones too. */
json_t *read_all_crashes(const Arguments *arguments, Error *error);
const json_t *find_crash(const json_t *crashes, const char *id, Error *error);
