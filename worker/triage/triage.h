/* One script's way to a crash record: does it crash, in which bucket, how small can it get, how
 * often does it replay, and on which build. Campaigns, `repro` and `retarget` all go this way. */
#pragma once

#include "worker/triage/replay.h"

typedef struct {
    uint32_t tries;        /* on the sanitized binary; with more than one, the stock is tried too */
    uint32_t milliseconds; /* for a run, after which it is a hang */
    uint32_t seconds;      /* for reducing */
    bool has_filled_memory; /* in another run, so a hang means only that memory is slow to fill */
} Patience;

typedef struct {
    Replayer *replayer;
    Patience patience;
    uint64_t bucket;   /* that the record will have, as far as is known yet */
    CrashRecord crash; /* of the smallest script so far, as the judge shows it */
    uint32_t tries;    /* the runs that it took to open, or to fail to */

    VariantId judge;
    bool has_tried_stock;
    bool crashes_stock;
    bool is_strict; /* candidates are run on the stock binary too */
    Manner for_candidates;
    uint64_t deadline;
    struct {
        uint64_t key;
    } * rejected; /* the hashes of candidates, while a reducer runs */
} Inquest;

/* Returns false if the script does not crash, and then there is nothing to close or abandon. */
bool inquest_open(Inquest *inquest, Replayer *replayer, Text script, Patience patience);
void inquest_abandon(Inquest *inquest);
/* Replays the script, and returns the whole record for the caller to free. */
CrashRecord inquest_close(Inquest *inquest);

/* Offers ever smaller scripts to inquest_try(). It may be called a second time, and must then start
 * again from the script that the inquest has at that point. */
typedef void Reducer(Inquest *inquest, void *context);

/* What crashed the stock binary before still does so afterwards. */
void inquest_reduce(Inquest *inquest, Reducer *reducer, void *context);
/* If the script shows the same crash, it becomes the inquest's. Not to be given the inquest's own
 * bytes. Once the time for reducing is over, it returns false at once. */
bool inquest_try(Inquest *inquest, Text script);
/* The same at any time, for a last change that is only for the reader. */
bool inquest_restate(Inquest *inquest, Text script);
bool inquest_is_over(const Inquest *inquest);
