/* Runs some of the programs again in a warm interpreter with ASan and assertions, which sees bugs
 * that neither crash the fast binary nor bring a new edge. It gets a fixed share of the time. */
#pragma once

#include "worker/triage/dedup.h"

typedef struct Sanitizer Sanitizer;

/* All that it is given must outlive it. NULL if the build has no such binary of its own. */
Sanitizer *sanitizer_new(const Build *build, const Language *language, Triage *triage,
                         const atomic_bool *stop);
void sanitizer_free(Sanitizer *sanitizer);
bool sanitizer_check(const Sanitizer *sanitizer, Error *error);

/* Earns it its share of time that was spent elsewhere. */
void sanitizer_credit(Sanitizer *sanitizer, uint64_t microseconds);
/* The more urgent a program is, from 0 to 1, the further it may run the sanitizer into debt. */
bool sanitizer_has_credit(const Sanitizer *sanitizer, double urgency);

/* Queues a program that the fast binary ran. The counter is raised if the program turns out to be a
 * new crash. */
void sanitizer_add(Sanitizer *sanitizer, const Program *program, const Run *fast_run,
                   uint64_t *crashes);
/* Runs the queue if it is long enough. Call it after at most this many additions. */
enum { SANITIZER_ADDITIONS_MAX = 64 };
void sanitizer_run_if_due(Sanitizer *sanitizer);
/* Runs what is left in the queue, even after a stop. Nothing may be added afterwards. */
void sanitizer_flush(Sanitizer *sanitizer);
/* The executions since the last call. */
uint64_t sanitizer_take_execs(Sanitizer *sanitizer);
