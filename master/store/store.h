/* One campaign's SQLite file: how it is opened, and the campaign as a whole. The headers beside
 * this one have the rest. A Store is for one thread at a time; a file has one writer and any number
 * of readers.
 *
 * All other calls go between store_begin() and store_commit(). They report no errors: after a
 * failure they do nothing and find nothing, and the commit says what it was. */
#pragma once

#include "common/error.h"
#include "common/text.h"
#include "proto/messages.h"

typedef struct Store Store;

/* All that the master knows of a build. */
typedef struct {
    char *target;
    char *version;
    char *hash;
    char *extension;
    uint32_t edge_count;
    char *command; /* these two are for bug reports */
    char *recipe;
    char *commit; /* of its source in git; "" or NULL if it has none */
} BuildFacts;

typedef struct {
    Progress progress;
    uint64_t identity; /* for life */
    uint64_t epoch;
    uint64_t timeouts;
    uint64_t culled; /* of the corpus */
    uint64_t attributes;
    uint64_t signatures;
    uint64_t hints;
    uint64_t mutators;
    uint64_t buckets;         /* with those of which only hits are known */
    uint64_t hidden_crashes;  /* flaky, or of a hidden class */
    uint64_t pending_crashes; /* that wait for triage */
    uint64_t revision;        /* of the attribute count that changed last */
    uint64_t next_point;      /* the second at which the timeline gets one */
} Stats;

typedef enum {
    STORE_READ,  /* an older store is read as if it had been upgraded */
    STORE_WRITE, /* it is upgraded */
    STORE_COPY,  /* it stays as it is, for store_copy() alone */
} StoreAccess;

/* The file appears whole or not at all. */
bool store_create(const char *path, const BuildFacts *build, Error *error);
/* Refuses, and leaves untouched, a file that is no store, or a newer or a damaged one. */
Store *store_open(const char *path, StoreAccess access, Error *error);
void store_close(Store *store);
const char *store_file(const Store *store);
/* Makes a store whole without its log, unless it is too damaged for that. */
bool store_fold_log(const char *path, Error *error);
/* Whether a failure so far has shown that the file is. */
bool store_is_damaged(const Store *store);

void store_begin(Store *store);
/* True once all is on the disk. Otherwise nothing is. */
bool store_commit(Store *store, Error *error);
void store_roll_back(Store *store);

void store_write_build(Store *store, const BuildFacts *build);
/* Replaces the build, and forgets the edges and the types of the old one. */
void store_change_build(Store *store, const BuildFacts *build);
void store_read_build(Store *store, BuildFacts *build);
void build_facts_free(BuildFacts *build);
void store_read_stats(Store *store, Stats *stats);
void store_write_stats(Store *store, const Stats *stats);

/* The totals at one second of campaign time. */
typedef struct {
    uint64_t second, workers, execs, programs, valid, timeouts;
    uint64_t edges, corpus, types, signatures, crashes;
} TimelinePoint;

/* A growable array, in order of time. */
TimelinePoint *store_read_timeline(Store *store);
void store_add_timeline_point(Store *store, uint64_t second, const Stats *stats);

/* The number of the worker's last stored batch, or 0. */
uint64_t store_high_water(Store *store, uint64_t worker);
/* Times are the master's clock_microseconds(). */
void store_note_batch(Store *store, const Batch *batch, uint64_t now);
/* Marks as gone those not heard since then, and returns how many are left. */
uint64_t store_expire_workers(Store *store, uint64_t since);
