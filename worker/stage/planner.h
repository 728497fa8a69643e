/* What one fuzz thread's stages write and try programs with. A stage finds its way by trial runs,
 * and then plans the programs that the fuzzer is to run and judge. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/generate/generate.h"

typedef struct {
    Program program;
    uint32_t milliseconds;
    unsigned traits;
    bool needs_sanitizer; /* it runs under the crash oracle, whatever that has to spare */
    /* How it went, once the fuzzer has run it: */
    Outcome outcome;
    bool parses;
    bool is_kept;
} PlannedProgram;

/* A program that calls back into the script, with a hole for what the script does then. */
typedef struct {
    Program program;
    Variable hole;   /* the instruction before which to write */
    Variable victim; /* an operand that the native code is using meanwhile */
} Harness;

typedef struct Victims Victims;

typedef struct {
    FuzzState *state;
    Generator generator;
    Mutant mutant; /* the program being written */
    Run run;       /* the last trial */
    uint32_t milliseconds;
    Attribute *aim;          /* what the focus wants next, or NULL */
    PlannedProgram *planned; /* growable */
    Victims *victims;
    Harness *harnesses; /* growable: a sample of those that have been seen to call back */
} Planner;

void planner_free(Planner *planner);
/* Whether the language has what it takes to write a harness. */
bool planner_has_basics(const Planner *planner);

/* Starts a new program. */
Generator *planner_start(Planner *planner);
/* Runs the program and asks the query, about the value unless that is NO_VARIABLE. A crash goes to
 * triage, and a program with a new edge is planned too. One that is too large counts as
 * OUTCOME_LOST. */
const Run *planner_try(Planner *planner, Query query, Variable value, unsigned flags);
/* Plans the program, unless it is too large. */
bool planner_submit(Planner *planner, bool needs_sanitizer);
void planner_clear(Planner *planner);

/* Copies a harness up to its hole, and then the rest of it. */
void harness_enter(Generator *generator, const Harness *harness, Renaming renaming);
void harness_leave(Generator *generator, const Harness *harness, Renaming renaming);
