/* What joins the corpus (Reflecta 4.3): a program that reaches a new edge, or that ends cleanly
 * with a value of a new type. It is minimized, and confirmed from a clean state. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/mutate/testcase.h"

typedef struct {
    uint32_t key; /* an edge */
    uint32_t value;
} EdgeMisses;

/* {0} but for the first two fields is a keeper. */
typedef struct {
    Library *library;
    Lab *lab;
    Program candidate;
    Program program;    /* the one that was last kept */
    EdgeMisses *misses; /* a hash map: how often an edge did not come again */
} Keeper;

typedef struct {
    bool is_kept;
    uint32_t edges;
    uint32_t types;
} Gain;

Gain keeper_consider(Keeper *keeper, const Trial *trial);
/* Of a program and its run, for the caller to publish. */
ProgramRecord keeper_record(const Knowledge *known, const Program *program, const Run *run);
void keeper_free(Keeper *keeper);
