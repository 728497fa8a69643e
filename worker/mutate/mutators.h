/* The ways to write a draft. Each is given an author that has just been started, and returns false
 * if it found nothing to do. */
#pragma once

#include "worker/generate/generator.h"

typedef struct {
    const char *name;
    bool (*write)(Author *author);
    double share; /* of all programs, before the schedule has measured anything */
    /* Its programs seldom reach new edges, and their bugs may show only under the sanitizer. */
    bool hunts;
    Techniques needs;
} Mutator;

enum { MUTATOR_GENERATE, MUTATOR_COUNT = 26 };

extern const Mutator mutators[MUTATOR_COUNT];

/* Returns false if the draft is not to be run. */
bool mutator_write(const Mutator *mutator, Author *author, Draft *draft);

/* grow.c: new statements. */
bool mutate_generate(Author *author);
bool mutate_add_call(Author *author);
bool mutate_add_rare_attribute(Author *author);
bool mutate_add_unsolved(Author *author);
bool mutate_add_form(Author *author);
bool mutate_add_consumer(Author *author);
bool mutate_add_chain(Author *author);
bool mutate_add_source(Author *author);

/* alter.c: other versions of the statements that a parent has. */
bool mutate_constant(Author *author);
bool mutate_operand(Author *author);
bool mutate_arguments(Author *author);
bool mutate_splice(Author *author);
bool mutate_wrap(Author *author);

/* probe.c and hooks.c: native code that calls back into the script. */
bool mutate_probe(Author *author);
bool mutate_hook(Author *author);
bool mutate_hostile_body(Author *author);
bool mutate_plant(Author *author);

/* life_cycle.c: objects in states that their methods do not expect. */
bool mutate_subclass(Author *author);
bool mutate_stale_view(Author *author);
bool mutate_borrow(Author *author);

/* seeds.c: SoFi's mutations, which find nothing to do until seeds have been imported. */
bool mutate_seed_constant(Author *author);
bool mutate_seed_expression(Author *author);
bool mutate_seed_member(Author *author);
bool mutate_seed_statement(Author *author);
bool mutate_seed_function(Author *author);

/* ../repair.c: another version of a program that raised. */
bool mutate_repair(Author *author);

/* A value to work on: a rare variable of a parent, or a new one of a type that has rare attributes.
 * NO_VARIABLE if there is none. */
Variable make_subject(Author *author);
