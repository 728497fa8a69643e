/* Decides which of a fuzz thread's crashes go to triage, and publishes what comes of them. One that
 * looks new always does; the rest only within a small share of the time, so a known crash is mostly
 * just counted. Until the variants that triage needs are compiled, crashes wait at the master. */
#pragma once

#include "worker/triage/triage.h"

typedef struct Dedup Dedup;

/* All that it is given must outlive it. `stop` may be NULL. */
Dedup *dedup_new(const Build *build, FuzzState *state, const atomic_bool *stop);
void dedup_free(Dedup *dedup);
Triage *dedup_triage(const Dedup *dedup);
/* Returns false, with the reason, once a variant is there that cannot run scripts. */
bool dedup_check(Dedup *dedup, Error *error);
/* False while crashes have to wait. */
bool dedup_can_triage(Dedup *dedup);

/* Is shown every program that a variant ran, in order, since a crash may need earlier ones.
 * `last_call` is the attribute that the program added last, or NULL. Returns true if the run is a
 * new crash, and not of a hidden class. */
bool dedup_add_run(Dedup *dedup, VariantId variant, const Program *program, const Run *run,
                   const Attribute *last_call);
/* For a script in which an oracle has seen something. Returns how many new bugs came of it. */
uint32_t dedup_add_suspect(Dedup *dedup, const Oracle *oracle, const Program *program, Text script,
                           const Suspect *suspect);
/* From now on it is also shown the crashes of this fast runner's experiments and queries. */
void dedup_watch(Dedup *dedup, Runner *runner);

/* Triages one of the crashes that wait, if it can be done by now, and examines one that was stored
 * without its cause. Returns whether any are left to triage. */
bool dedup_triage_pending(Dedup *dedup, Rng *rng);

/* Adds the executions and the hits since the last call. */
void dedup_take_counts(Dedup *dedup, Counters *counters);
