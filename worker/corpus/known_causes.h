/* Keeps a fuzz thread from writing the same bug again and again. A crash's pattern is the
 * instructions that its minimized program needs. A program that has them all is mostly skipped, if
 * such programs have often crashed on this build. The others still run, so a pattern that turns out
 * harmless, or a bug that is fixed, soon stops costing anything. {0} knows none. */
#pragma once

#include "common/rng.h"
#include "proto/records.h"
#include "worker/program/program.h"

typedef struct {
    uint64_t key; /* of the parts */
    uint64_t *parts;
    uint64_t bucket;      /* of a crash that has it */
    bool spreads;         /* its cause crashes many calls */
    double runs, crashes; /* of the programs that match it; the older, the less they count */
} Pattern;

typedef struct {
    Pattern *patterns; /* a hash map */
    uint64_t *parts;   /* of the program that is being matched */
} KnownCauses;

/* A growable array for the crash's cause, or NULL. The crash must have been examined. */
uint64_t *pattern_of(const Program *minimized, const Cause *cause);

void known_causes_add(KnownCauses *causes, const CrashRecord *crash);
void known_causes_free(KnownCauses *causes);

/* Whether to write another program instead. */
bool known_causes_skip(KnownCauses *causes, const Program *program, Rng *rng);
/* Is told of each program that has run. */
void known_causes_count(KnownCauses *causes, const Program *program, bool has_crashed);
/* The pattern of a cause that spreads, and probably explains this program's crash; or NULL. It
 * lives until the next is added. */
const Pattern *known_causes_explain(KnownCauses *causes, const Program *program);
