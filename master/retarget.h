/* Moves a stopped campaign to another build, in one transaction. The master runs no script, so
 * whoever asks for the move does that. */
#pragma once

#include "master/store/store.h"

typedef enum {
    FATE_FIXED,
    FATE_REMAINS,
    FATE_CAME_BACK,
    FATE_GONE,    /* as if fixed, but it stays ignored or a duplicate */
    FATE_UNKNOWN, /* it met a limit, or never replayed on the old build either */
    FATE_NEW,     /* of a crash that the script of another has run into */
    FATE_COUNT,
} Fate;

typedef struct {
    void *context;
    /* Runs the program's source, and replaces its edges, its time and `raises`. */
    bool (*rerun)(void *context, ProgramRecord *program, Error *error);
    /* Fills in `now`, which is empty, if the sample's script still crashes. */
    bool (*retest)(void *context, const CrashRecord *sample, CrashRecord *now, Error *error);
    /* Whether the two are one bug, though their buckets differ. */
    bool (*is_same_bug)(void *context, const CrashRecord *sample, const CrashRecord *now);
    /* Is told of each crash, before anything is durable. */
    void (*note)(void *context, const CrashRecord *sample, Fate fate);
} Retester;

/* The store must be open for writing. On success, the figures are the new ones. */
bool campaign_retarget(Store *store, const BuildFacts *build, const Retester *retester,
                       Figures *figures, Error *error);
