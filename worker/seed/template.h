/* Turns a stretch of a script into a template, piece by piece from its start. Its lines become
 * relative to its statement's indentation, so that it can be written at any depth. */
#pragma once

#include "worker/program/program.h"

typedef struct {
    Text source;
    size_t copied; /* up to here */
    size_t indentation;
    bool follows_body;
    Buffer template;
    Variable *holes;
} Quote;

void quote_copy(Quote *quote, size_t end);
/* The same, where white space is part of a value. */
void quote_copy_exactly(Quote *quote, size_t end);
/* These pass over the source from `start` to `end`. */
void quote_skip(Quote *quote, size_t start, size_t end);
void quote_hole(Quote *quote, size_t start, size_t end, Variable value);
void quote_body(Quote *quote, size_t start, size_t end, Variable body);
void quote_free(Quote *quote);
