/* How a store of an earlier version is read without being written to: through a copy that has been
 * upgraded. The copy is a temporary file of SQLite's, which has no name and ends with the process.
 * Private to the store, and thread-safe. */
#pragma once

#include "master/store/database.h"

/* The caller still closes the original. */
Store *upgraded_open(Store *original, Error *error);
/* Readers open a store for each question, so the copy serves again until the original changes. */
void upgraded_close(Store *copy);
