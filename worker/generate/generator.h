/* The context of one mutation. A generator copies a parent up to some point, lets a mutator write
 * there, and copies the rest. */
#pragma once

#include "worker/generate/mutant.h"
#include "worker/program/builder.h"
#include "worker/program/lift.h"

typedef struct Repairs Repairs;

/* Minimizing leaves the corpus with empty collections, on which most calls fail or do nothing. So
 * some calls get values that are made anew, with contents. */
typedef enum {
    FILLING_NONE,
    FILLING_OBJECTS, /* the objects of the call at hand */
    FILLING_PLAIN,   /* the same, and its numbers are harmless, since it seldom succeeds */
    FILLING_INSIDE,  /* the call at hand makes such an object */
} FillMode;

typedef struct {
    Model *model;
    Corpus *corpus;
    Rng *rng;
    Repairs *repairs; /* or NULL */

    Mutant *mutant;
    Builder builder;
    Renaming renaming; /* from the parent's instructions to the mutant's */
    Variable copied;   /* how many of the parent's instructions have been dealt with */

    int nesting;             /* of values and bodies that are being written inside each other */
    bool wants_seed;         /* the parent must be a seed */
    bool wants_failure;      /* it must raise */
    bool wants_small_values; /* the call at hand is slow on large numbers */
    bool is_reentrant;       /* a body should mutate what its call is working on */
    FillMode filling;
    const Attribute *callee; /* of the call at hand, or NULL */
    Variable first_operand;  /* the same, or NO_VARIABLE */

    Lifter lifter; /* for strings of source code */
    Buffer text;   /* of the literal being made */
} Generator;

/* Fill in the first four fields before this. */
void generator_start(Generator *generator, Mutant *mutant);
/* Copies what is left of the parent. Returns false if the result is too large, or has a form where
 * it would not parse. */
bool generator_finish(Generator *generator);
void generator_free(Generator *generator);

/* Picks a parent, and copies none of it yet. NULL if the corpus is empty. */
const Program *generator_pick_parent(Generator *generator);
void generator_copy_until(Generator *generator, Variable end);
/* Picks a parent and copies it up to a place to write at: mostly all of it. */
bool generator_enter_parent(Generator *generator);

/* Whether values and bodies must be kept simple from here on. */
bool generator_is_at_depth_limit(const Generator *generator);
bool generator_may_place(const Generator *generator, const Attribute *attribute);

static inline TypeId generator_type_of(const Generator *generator, Variable variable)
{
    return builder_type_of(&generator->builder, variable);
}

static inline Type *generator_type(const Generator *generator, Variable variable)
{
    return &generator->model->types[generator_type_of(generator, variable)];
}

static inline TypeId literal_type(const Generator *generator, Opcode opcode)
{
    return generator->model->literal_types[opcode];
}

static inline bool generator_has(const Generator *generator, Opcode opcode)
{
    return syntax_has(&generator->model->language->syntax, opcode);
}
