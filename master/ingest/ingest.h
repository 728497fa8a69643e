/* What the master keeps of a batch. Every call belongs to an open transaction, and updates the
 * figures along with the store. */
#pragma once

#include "master/store/corpus.h"

typedef struct {
    Store *store;
    Figures *figures;
    EdgeState *edges; /* for each edge of the build */
    uint64_t finder;
    uint64_t second; /* of campaign time */
} Intake;

/* novelty.c: keeps it for a new edge, a new type or a new `novelty` key. */
void intake_program(const Intake *intake, const ProgramRecord *program);
/* Counts a stored program's types, gives it the edges that it is the first or the cheapest to
 * reach, and passes it on to the workers. A source of a rare value never retires. */
void intake_share(const Intake *intake, const ProgramRecord *program, uint64_t number);

/* knowledge.c: what is known already, or over a bound, is dropped. */
void intake_type(const Intake *intake, const TypeRecord *type);
void intake_signature(const Intake *intake, const SignatureRecord *signature);
void intake_hint(const Intake *intake, const HintRecord *hint);
void intake_attribute_count(const Intake *intake, const AttributeCount *added);
void intake_mutator_count(const Intake *intake, const MutatorCount *added);

/* buckets.c: returns true if the sample brings its bucket into the default list. */
bool intake_crash(const Intake *intake, const CrashRecord *sample);
/* Replaces a bucket's sample with what its script does on a new build. */
void intake_retest(const Intake *intake, const CrashRecord *old, const CrashRecord *now);
void intake_hits(const Intake *intake, const CrashCount *added);
