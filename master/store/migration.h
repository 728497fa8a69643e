/* Bringing a store's tables up to date. Private to the store. */
#pragma once

#include "master/store/database.h"

/* Step N turns version N into version N + 1, and an empty file is version 0. It runs those that
 * the store lacks, all or none. */
bool store_migrate(Store *store, const char *const *steps, size_t count, Error *error);
