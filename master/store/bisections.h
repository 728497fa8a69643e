/* For each listed crash of a build from git, the search for the commit that brought it; and once it
 * has gone, for the one that fixed it. A search keeps the script that it began with and its verdict
 * on each commit, so it goes on after a restart. A commit is a full hash. */
#pragma once

#include "master/store/store.h"

/* Both are "" until the search has ended. */
typedef struct {
    char *commit; /* "" if none can be named */
    char *note;   /* its subject, or else why */
} Bisected;

typedef struct {
    char *commit;
    uint32_t verdict; /* the store does not read it */
} StoredVerdict;

typedef struct {
    uint64_t id; /* never given again */
    bool is_fix;
    CrashRecord crash;
    char *crashing; /* the commit on which the script crashed */
    char *clean;    /* the one on which it no longer did; for a cause, only a guess or "" */
    uint32_t runs;  /* that a verdict takes; 0 until that has been measured */
    StoredVerdict *verdicts; /* growable */
} Bisection;

/* These start a search with the crash's best reproducer, unless it has one. */
void store_start_cause_bisection(Store *store, uint64_t bucket);
void store_start_fix_bisection(Store *store, uint64_t bucket);
/* For a crash that happens on the present build. If it had gone, both searches are void, and one
 * starts for the commit that brought it back. */
void store_restart_bisections(Store *store, uint64_t bucket);

/* The first of those that go on, the most urgent first, as a growable array. */
Bisection *store_read_bisections(Store *store, uint32_t limit);
void bisections_free(Bisection *bisections);
uint64_t store_count_bisections(Store *store);

/* These do nothing if the search has ended or become void meanwhile. */
void store_set_bisection_runs(Store *store, uint64_t id, uint32_t runs);
void store_add_verdict(Store *store, uint64_t id, const StoredVerdict *verdict);
bool store_end_bisection(Store *store, uint64_t id, const Bisected *result);

/* What a search outside the campaign found. */
void store_set_bisected(Store *store, uint64_t bucket, bool is_fix, const Bisected *result);
Bisected store_read_bisected(Store *store, uint64_t bucket, bool is_fix);
void bisected_free(Bisected *bisected);
