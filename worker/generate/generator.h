/* Writes drafts. An author copies a parent up to some point, writes there, and copies the rest. */
#pragma once

#include "worker/generate/mutant.h"
#include "worker/program/builder.h"
#include "worker/program/lift.h"

typedef struct Repairs Repairs;

typedef struct {
    Knowledge *known;
    Corpus *corpus;
    Rng *rng;
    Repairs *repairs; /* or NULL */

    Draft *draft;
    Builder builder;
    Renaming renaming; /* of the parent */
    Variable copied;   /* how much of it */

    int nesting;     /* of values and bodies that are being written inside each other */
    bool wants_seed; /* as its parent */
    bool is_modest;  /* the call at hand is slow on large numbers */
    bool is_hostile; /* a body should disturb what its call is working on */

    Lifter lifter; /* for strings of source code */
    Buffer text;   /* of the literal being made */
} Author;

/* Fill in the first four fields before this. */
void author_start(Author *author, Draft *draft);
/* Copies what is left of the parent. Returns false if the result is too large, or has a form where
 * it would not parse. */
bool author_finish(Author *author);
void author_free(Author *author);

/* Picks a parent, and copies none of it yet. NULL if the corpus is empty. */
const Program *author_adopt_parent(Author *author);
void author_copy_until(Author *author, Variable end);
/* Picks a parent and copies it up to a place to write at: mostly all of it. */
bool author_enter_parent(Author *author);

/* Whether values and bodies must be kept simple from here on. */
bool author_is_cramped(const Author *author);
bool author_may_place(const Author *author, const Attribute *attribute);

static inline TypeId author_type_of(const Author *author, Variable variable)
{
    return builder_type_of(&author->builder, variable);
}

static inline bool author_has(const Author *author, Opcode opcode)
{
    return syntax_has(&author->known->language->syntax, opcode);
}
