/* Moves a campaign's store to another build, in one transaction. The master runs no script, so
 * whoever asks for the move does that. live_retarget.h does the same to a campaign that runs. */
#pragma once

#include "master/store/crashes.h"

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
    /* Gives the new build's descriptions, the programs' crashes and their hits, as far as an
     * earlier call has not. */
    bool (*collect)(void *context, Record **found, Counters *counters, Error *error);
    /* Fills in `now`, which is empty, if the crash's script still crashes. Otherwise it writes to
     * `doubt` what the script did, if that leaves open whether the bug is fixed. */
    bool (*retest)(void *context, const CrashRecord *crash, CrashRecord *now, Buffer *doubt,
                   Error *error);
    /* Whether the two are one bug, though their buckets differ. */
    bool (*is_same_bug)(void *context, const CrashRecord *crash, const CrashRecord *now);
    /* Is told of each crash, before anything is durable. The doubt may be "". */
    void (*note)(void *context, const CrashRecord *crash, Fate fate, const char *doubt);
    /* The build is the next commit of a branch, and fuzzing goes on. So the hidden classes are not
     * retested, only changes are noted, and a crash whose scripts no longer crash is fixed even if
     * there is doubt, other than DOUBT_NOT_JUDGED: fuzzing brings it back if need be. */
    bool follows;
} Retester;

/* Those whose scripts a retarget runs, for buckets_free(). */
Bucket *read_retested_buckets(Store *store, const Retester *retester, bool only_late);
/* How often to run a crash's script until it crashes. */
int retest_tries(const CrashRecord *crash);

typedef struct {
    Stats stats;      /* the new ones */
    BuildFacts build; /* for the caller to free, if the retester follows */
    uint64_t new_attributes;
    uint64_t gone_attributes;
} RetargetResult;

/* The store must be open for writing. Without a build, it stays on its own, and only the crashes
 * that arrived late from an earlier one are retested. */
bool campaign_retarget(Store *store, const BuildFacts *build, const Retester *retester,
                       RetargetResult *result, Error *error);

/* Whether no program has run yet, so that there is nothing to move. */
bool campaign_is_unused(const Stats *stats);
/* For such a campaign. */
bool campaign_replace_build(Store *store, const BuildFacts *build, Error *error);
