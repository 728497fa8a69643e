/* A language's rewrites: edits of a script's text that make it more like what a person would write.
 * None needs to keep the script's meaning, since the minimizer tests each. They point into the
 * language's config. docs/reference/rewrites.md has the format. */
#pragma once

#include "common/config.h"
#include "worker/language/code_pattern.h"

typedef enum {
    STEP_FIND,   /* the first step, which is tried at each match in turn */
    STEP_ALSO,   /* at the first match, of which there must be one */
    STEP_EVERY,  /* at every match, if any */
    STEP_UNLESS, /* there must be none */
    STEP_KINDS,
} StepKind;

typedef struct {
    StepKind kind;
    Text pattern;
    Text *choices; /* of what to write in place of a match; a growable array */
    Text above;    /* lines to put before that of the match, or empty */
} RewriteStep;

typedef struct {
    RewriteStep *steps;
    size_t choice_count;
} Rewrite;

/* Adds a line of [rewrites] to a growable array. `value` is the entry's, with
 * its escapes replaced. */
bool rewrites_read(Rewrite **rewrites, const ConfigEntry *entry, Text value, Error *error);
void rewrites_free(Rewrite *rewrites);

/* The first match of its first step that begins at `from` or later. */
bool rewrite_find(const Rewrite *rewrite, Text script, size_t from, CodeSpan *match);
/* Replaces `out` by the script with the rewrite made at such a match. Returns false if a later step
 * forbids it. */
bool rewrite_apply(const Rewrite *rewrite, Text script, CodeSpan match, size_t choice, Buffer *out);
