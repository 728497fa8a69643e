/* A campaign for reading, whether it runs or not: one unchanging picture of what is durable. The
 * master's log cannot be trimmed while a snapshot is open, so close it soon. */
#pragma once

#include "master/store/store.h"

typedef struct {
    char *name;
    bool served;  /* by a running master */
    bool failing; /* which cannot save it */
    BuildFacts build;
    Stats stats;
    Store *store; /* within a transaction */
} StoreSnapshot;

/* On failure there is nothing to close. */
bool snapshot_open(StoreSnapshot *snapshot, const char *folder, const char *campaign, Error *error);
/* Fails if any read did, and then what was read may have gaps. */
bool snapshot_close(StoreSnapshot *snapshot, Error *error);

/* Executions a second: of the last few seconds while there are workers, and otherwise overall. */
double progress_speed(const Progress *progress);
double progress_valid_rate(const Progress *progress);
/* An interpreter that counts its own edges has no known total, but has reached some. */
bool progress_has_coverage(const Progress *progress);
