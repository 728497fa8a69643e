/* Cuts a file into units that run alone. A unit is one test, or a run of other statements, with the
 * definitions that it mentions. */
#pragma once

#include "worker/seed/test_shims.h"

typedef struct {
    Statement statement;
    bool is_harness; /* so it is not to be mutated */
} Part;

typedef struct {
    Part *parts;
    size_t leading;      /* how many of them must come before anything else */
    uint32_t start, end; /* of its own statements, in the file */
} Unit;

typedef enum {
    CONTEXT_NEEDED, /* what defines or touches the names that the unit mentions */
    CONTEXT_ALL,    /* also every earlier statement outside a test, and what earlier tests define */
    CONTEXT_COUNT,
} Context;

typedef struct Split Split;

/* The harness and the tree must outlive the split. */
Split *split_new(TestShims *shims, const char *path, const Tree *tree);
void split_free(Split *split);

size_t split_count(const Split *split);
/* Replaces the unit. Fails if it would be too large to mutate. */
bool split_unit(Split *split, size_t index, Context context, Unit *unit);
/* Whether the file has its own meaning for a word that the harness has a shim for. */
bool split_defines(Split *split, Text word);
