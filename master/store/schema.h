/* The tables, and bringing a store's up to date. Private to the store. */
#pragma once

#include "master/store/database.h"

enum { SCHEMA_VERSION = 7 };

/* For store_migrate(). Once released, a step never changes: the tables change by one more. */
extern const char *const MIGRATIONS[SCHEMA_VERSION];

/* Step N turns version N into version N + 1, and an empty file is version 0. It runs those that
 * the store lacks, all or none. */
bool store_migrate(Store *store, const char *const *steps, size_t count, Error *error);
