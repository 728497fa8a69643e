/* Which crashes a change has brought. Scripts decide, not buckets, since a change moves stacks and
 * lines: a bug is new if a script crashes the change, and never the base. */
#pragma once

#include "cli/ci/change.h"
#include "master/store/crashes.h"
#include "worker/triage/triage.h"

/* Fill in the change, and leave the rest zero. */
typedef struct {
    Change *change;
    Triage *head, *base;
    Bucket *suspects;   /* growable: the buckets that seem new, each with only such scripts */
    uint64_t *old;      /* growable: the buckets of those that are not */
    uint64_t *old_bugs; /* growable: that those belong to */
    size_t unjudged;    /* crashes of the change for which there is no working base */
} Verdict;

/* Judges the buckets of a campaign on the change, but for those that are known to be old. */
bool verdict_judge(Verdict *verdict, const Bucket *buckets, Error *error);
/* Takes the buckets of a campaign on the base, and acquits each suspect that it has too. */
bool verdict_acquit(Verdict *verdict, const Bucket *buckets, Error *error);
void verdict_free(Verdict *verdict);
