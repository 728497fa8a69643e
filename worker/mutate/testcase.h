/* A mutant, its run, and what is needed to interpret the result. {0} is a testcase, and it may
 * be used many times. */
#pragma once

#include "worker/exec/runner.h"
#include "worker/mutate/mutators.h"

typedef struct {
    Mutant mutant;
    const Mutator *mutator;
    Run *run;          /* the owner's, since a batch of them must be an array */
    uint32_t *lines;   /* of the mutant's statements */
    Variable *queried; /* the results whose types the run queries */
    /* The statement that raised. Past the end if none did, and 0 if there is no telling which. */
    Variable stopped_at;
} Testcase;

/* Makes the run of a mutant that has been written. */
void testcase_prepare(Testcase *testcase, Runner *runner, Rng *rng);
/* After the run: finds where it stopped, and gives the mutant the types that the query returned. */
void testcase_conclude(Testcase *testcase, Model *model);
void testcase_free(Testcase *testcase);

bool testcase_knows_type(const Testcase *testcase, Variable variable);
/* The call that raised, or NULL. */
const Call *testcase_failed_call(const Testcase *testcase);

typedef enum { CALL_UNREACHED, CALL_SUCCEEDED, CALL_RAISED, CALL_WAS_COSTLY } CallResult;

/* After a hang or a crash there is no telling how far the program got, so all its calls share the
 * blame. */
CallResult testcase_call_result(const Testcase *testcase, const Call *call);
