/* The parts of a fuzz thread, on a real interpreter, for a test to drive one by one. */
#pragma once

#include "tests/unit/worker/fake_sync.h"
#include "worker/learn/learn.h"
#include "worker/learn/reflect.h"

typedef struct {
    Build *build;
    FakeSync fake_sync;
    FuzzState state;
    Runner *runner; /* these two are the state's */
    Knowledge *known;
    Rng rng;
    Generator generator;
    Evaluator evaluator;
    Testcase testcase;
    Run run;
} Fixture;

extern Fixture fixture;

/* It knows the language's forms and the interpreter's globals, and has no corpus. */
void fixture_open(const char *target);
void fixture_close(void);

/* Runs the mutant that the generator has finished, learns from it, and keeps it if it is new. */
void fixture_try(const Mutator *mutator);
/* Writes and tries this many programs, with each mutator in its usual share. */
void fixture_fuzz(size_t programs);
const Mutator *fixture_mutator(const char *name);

/* Whether a test of this target is wanted: the slow ones only with SPECULAR_TEST_ALL. */
bool fixture_wants(const char *target);
