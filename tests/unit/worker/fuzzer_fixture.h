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
    Model *model;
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
Evaluation fixture_try(const Mutator *mutator);
/* Writes and tries this many programs, with each mutator in its usual share. */
void fixture_fuzz(size_t programs);
const Mutator *fixture_mutator(const char *name);

/* Whether a test of this target is wanted: the slow ones only with SPECULAR_TEST_ALL. */
bool fixture_wants(const char *target);

TypeId type_named(const char *name);
Attribute *attribute_named(const char *owner, const char *kind, const char *name);
/* These two write the fixture's mutant. */
void start_mutant(void);
Variable literal(Opcode opcode, const char *text);

/* The rest is for mruby. */
void open_mruby(void);
/* Starts a mutant with a string, whose methods are then known. */
Variable start_with_string(void);
Attribute *string_method(const char *name);
/* Calls a string's method with one argument, or none if `text` is NULL, and learns from it.
 */
Attribute *explore(const char *name, Opcode opcode, const char *text);
