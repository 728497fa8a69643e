/* The parts of a fuzz thread, on a real interpreter, for a test to drive one by one. */
#pragma once

#include "tests/unit/worker/fake_sync.h"
#include "worker/corpus/evaluate.h"

typedef struct {
    Build *build;
    Language language;
    Notebook notebook;
    Lab lab;
    Library library;
    Knowledge *known;
    Rng rng;
    Author author;
    Keeper keeper;
    Trial trial;
    Run run;
} Workshop;

extern Workshop shop;

/* It knows the language's forms and the interpreter's globals, and has no corpus. */
void workshop_open(const char *target);
void workshop_close(void);

/* Runs the draft that the author has finished, learns from it, and keeps it if it is new. */
void workshop_try(const Mutator *mutator);
/* Writes and tries this many programs, with each mutator in its usual share. */
void workshop_fuzz(size_t programs);
const Mutator *workshop_mutator(const char *name);

/* Whether a test of this target is wanted: the slow ones only with SPECULAR_TEST_ALL. */
bool workshop_wants(const char *target);
