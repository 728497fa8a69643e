/* The tables. Private to the store. */
#pragma once

enum { SCHEMA_VERSION = 2 };

/* For store_migrate(). Once released, a step never changes: the tables change by one more. */
extern const char *const MIGRATIONS[SCHEMA_VERSION];
