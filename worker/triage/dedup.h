/* From a run that ended badly to a verified, minimized crash. A new crash is always looked into;
 * anything more is done only within a small share of the time, so a known crash is just counted. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/exec/runner.h"

typedef struct Triage Triage;

/* All that it is given must outlive it. If the target is broken, the check fails from the start. */
Triage *triage_new(const Build *build, FuzzState *state, const atomic_bool *stop);
void triage_free(Triage *triage);
bool triage_check(const Triage *triage, Error *error);

/* Is shown every program that the fast binary ran, in order, since a crash may need earlier ones.
 * `culprit` is the attribute that the program added last, or NULL. Returns true if the run is a new
 * crash, and not of a hidden class. */
bool triage_run(Triage *triage, const Program *program, const Run *run, const Attribute *culprit);
/* The same for the warm sanitized binary. */
bool triage_sanitized_run(Triage *triage, const Program *program, const Run *run);

/* From now on it is shown the crashes of the experiments and queries that this runner runs on the
 * fast binary. */
void triage_watch(Triage *triage, Runner *runner);

/* Adds the executions and the hits since the last call. */
void triage_take_counts(Triage *triage, Counters *counters);
