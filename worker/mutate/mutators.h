/* The ways to write a mutant. Each is given a generator that has just been started, and returns
 * false if it found nothing to do. */
#pragma once

#include "worker/generate/generator.h"

typedef struct {
    const char *name;
    bool (*write)(Generator *generator);
    double share; /* of all programs, before the scheduler has measured anything */
    /* Its programs seldom reach new edges, and their bugs may show only under the sanitizer. */
    bool targets_memory_bugs;
    Features needs;
} Mutator;

enum { MUTATOR_GENERATE, MUTATOR_COUNT = 26 };

extern const Mutator mutators[MUTATOR_COUNT];

/* Returns false if the mutant is not to be run. */
bool mutator_write(const Mutator *mutator, Generator *generator, Mutant *mutant);

/* grow.c: new statements. */
bool mutate_generate(Generator *generator);
bool mutate_add_call(Generator *generator);
bool mutate_add_rare_attribute(Generator *generator);
bool mutate_add_never_succeeded(Generator *generator);
bool mutate_add_form(Generator *generator);
bool mutate_add_consumer(Generator *generator);
bool mutate_add_chain(Generator *generator);
bool mutate_add_source(Generator *generator);

/* alter.c: other versions of the statements that a parent has. */
bool mutate_constant(Generator *generator);
bool mutate_operand(Generator *generator);
bool mutate_arguments(Generator *generator);
bool mutate_splice(Generator *generator);
bool mutate_wrap(Generator *generator);

/* probe.c and hooks.c: native code that calls back into the script. */
bool mutate_probe(Generator *generator);
bool mutate_hook(Generator *generator);
bool mutate_reentrant_body(Generator *generator);
bool mutate_stored_hook(Generator *generator);

/* life_cycle.c: objects in states that their methods do not expect. */
bool mutate_subclass(Generator *generator);
bool mutate_stale_view(Generator *generator);
bool mutate_borrow(Generator *generator);

/* seeds.c: SoFi's mutations, which find nothing to do until seeds have been imported. */
bool mutate_seed_constant(Generator *generator);
bool mutate_seed_expression(Generator *generator);
bool mutate_seed_member(Generator *generator);
bool mutate_seed_statement(Generator *generator);
bool mutate_seed_function(Generator *generator);

/* ../repair.c: another version of a program that raised. */
bool mutate_repair(Generator *generator);

/* A value to work on: a rare variable of a parent, or a new one of a type that has rare attributes.
 * NO_VARIABLE if there is none. */
Variable make_subject(Generator *generator);
