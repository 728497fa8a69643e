/* Moves a stopped campaign to another build, in one transaction. The master runs no script, so
 * whoever asks for the move does that. */
#pragma once

#include "master/store/store.h"

typedef enum {
    FATE_FIXED,
    FATE_REMAINS,
    FATE_CAME_BACK,
    FATE_GONE,    /* as if fixed, but it stays ignored or a duplicate */
    FATE_UNKNOWN, /* its script may not have come to the bug, or never replayed on the old build */
    FATE_NEW,     /* a program of the corpus, or the script of another crash, has run into it */
    FATE_COUNT,
} Fate;

typedef struct {
    void *context;
    /* Runs the program, and replaces its edges, its types, its time and `raises`. */
    bool (*rerun)(void *context, ProgramRecord *program, Error *error);
    /* After the last: gives the new build's descriptions, the programs' crashes, and their hits. */
    bool (*collect)(void *context, Record **found, Counters *counters, Error *error);
    /* Fills in `now`, which is empty, if the crash's script still crashes. Otherwise it writes to
     * `doubt` what the script did, if that leaves open whether the bug is fixed. */
    bool (*retest)(void *context, const CrashRecord *crash, CrashRecord *now, Buffer *doubt,
                   Error *error);
    /* Whether the two are one bug, though their buckets differ. */
    bool (*is_same_bug)(void *context, const CrashRecord *crash, const CrashRecord *now);
    /* Is told of each crash, before anything is durable. The doubt may be "". */
    void (*note)(void *context, const CrashRecord *crash, Fate fate, const char *doubt);
} Retester;

typedef struct {
    Stats stats; /* the new ones */
    uint64_t new_attributes;
    uint64_t gone_attributes;
} RetargetResult;

/* The store must be open for writing. New crashes wait there for a webhook. */
bool campaign_retarget(Store *store, const BuildFacts *build, const Retester *retester,
                       RetargetResult *result, Error *error);

/* Whether no program has run yet, so that there is nothing to move. */
bool campaign_is_unused(const Stats *stats);
/* For such a campaign. */
bool campaign_replace_build(Store *store, const BuildFacts *build, Error *error);
