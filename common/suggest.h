/* "Did you mean": offer each known word in turn, then read `nearest`. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *typed;
    const char *nearest; /* NULL until a word is offered; not a copy */
    size_t distance;     /* edits from `typed` to `nearest`, letter case aside */
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *word);
