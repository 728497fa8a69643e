/* The mutators, which mutators.c lists with their names and shares. */
#pragma once

#include "worker/generate/generate.h"

/* Gets a generator that has just been started. Returns false if it finds nothing to do. */
typedef bool Mutation(Generator *generator);

typedef struct {
    const char *name; /* public: in the API and the exports */
    Mutation *write;  /* NULL for a stage (worker/stage/stage.h), which is only counted here */
    double share;     /* its weight before the scheduler has measured anything */
    /* Its programs seldom reach new edges, and their bugs may show only under the sanitizer. */
    bool targets_memory_bugs;
    Features needs;
    bool is_bound_to_fail; /* mostly, so it is held back little for that */
} Mutator;

enum { MUTATOR_GENERATE, MUTATOR_COUNT = 45 };

extern const Mutator mutators[MUTATOR_COUNT];

/* Returns false if the mutant is not to be run. */
bool mutator_write(const Mutator *mutator, Generator *generator, Mutant *mutant);

/* insert.c: new statements. */
Mutation mutate_generate, mutate_add_call, mutate_add_rare_attribute, mutate_add_never_succeeded,
    mutate_add_form, mutate_add_consumer, mutate_add_chain, mutate_add_source;
/* modify.c: changes to the statements that a parent has. */
Mutation mutate_constant, mutate_failure, mutate_operand, mutate_arguments, mutate_splice,
    mutate_wrap;
/* numbers.c and strings.c: extreme values in calls that work. */
Mutation mutate_boundary, mutate_format, mutate_stretch, mutate_round_trip;
/* callbacks.c: native code that calls back into the script. */
Mutation mutate_probe, mutate_hook, mutate_reentrant_body, mutate_stored_hook;
/* object_state.c: objects in states that their methods do not expect. */
Mutation mutate_subclass, mutate_stale_view, mutate_wrapper, mutate_borrow, mutate_uninitialized;
/* seeds.c: SoFi's mutations, which find nothing to do until seeds have been imported. */
Mutation mutate_seed_constant, mutate_seed_expression, mutate_seed_member, mutate_seed_statement,
    mutate_seed_function;
/* fusion.c: one seed after another, with a value flowing between them. */
Mutation mutate_seed_fusion;
/* repair.c: another version of a program that raised. */
Mutation mutate_repair;

/* A value to work on: a rare variable of a parent, or a new value of a type that has rare
 * attributes. NO_VARIABLE if there is none. */
Variable make_subject(Generator *generator);

typedef bool InstructionFilter(const Program *program, Variable at);
/* A random instruction that suits, or the last one if `rng` is NULL. NO_VARIABLE if there is none,
 * or no program. */
Variable pick_instruction(const Program *program, InstructionFilter *suits, Rng *rng);
