/* From a run that ended badly to a verified, minimized crash. A crash that has been seen many times
 * is only counted. */
#pragma once

#include "worker/fuzz/library.h"

typedef struct Triage Triage;

/* All that it is given must outlive it. */
Triage *triage_new(const Build *build, Library *library, const atomic_bool *stop);
void triage_free(Triage *triage);
bool triage_check(const Triage *triage, Error *error);

/* Looks into a run that crashed, exited or damaged the heap. `culprit` is the attribute that the
 * program added last, or NULL. Returns true if the crash is a new one, and not of a hidden class.
 */
bool triage_run(Triage *triage, const Program *program, const Run *run, const Attribute *culprit);

/* Adds the executions and the hits since the last call. */
void triage_take_counts(Triage *triage, Counters *counters);
