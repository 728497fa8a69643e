/* A program that has been written and not yet run, with what its run may teach. {0} is a mutant,
 * and it may be written many times. */
#pragma once

#include "worker/corpus/focus.h"
#include "worker/generate/trait.h"

/* A call that the mutant adds to its parent, or alters. */
typedef struct {
    Variable at;
    Attribute *attribute;
    Signature *signature; /* that it follows, or NULL */
    bool explores;        /* its argument types are a guess, so there is something to learn */
    bool is_top_level;    /* so it ran, if the program got that far */
} Call;

/* An argument that records the hooks that are called on it. */
typedef struct {
    Attribute *attribute; /* NULL if there is no probe */
    int position;
    HookContainer container;
} Probe;

enum { HOOKS_OF_AN_OBJECT_MAX = 4 };

/* The hooks that one operand was given. The first is the one that mutates another operand. */
typedef struct {
    Attribute *attribute; /* NULL if there are none */
    size_t count;
    size_t indexes[HOOKS_OF_AN_OBJECT_MAX]; /* among the attribute's hooks */
    TypeId results[HOOKS_OF_AN_OBJECT_MAX];
} HookUse;

typedef struct {
    Program program;
    CorpusEntry *parent;
    Lead lead; /* which its owner sets before it is written */
    Call *calls;
    Probe probe;
    HookUse hook;
    Attribute *extreme_call; /* that it gives extreme values, or NULL */
    uint32_t milliseconds;   /* that it needs, if it is bound to be slow */
    unsigned repairs;        /* that it has been through */
    unsigned traits;
    bool may_catch; /* it has a form that handles exceptions */
} Mutant;

static inline void mutant_free(Mutant *mutant)
{
    program_free(&mutant->program);
    arrfree(mutant->calls);
}
