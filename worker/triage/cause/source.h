/* The parts of a script, found by brackets, quotes and indentation alone, since a worker has no
 * grammar. They are guesses, which running the script then confirms. Each points into the text. */
#pragma once

#include "common/containers.h"
#include "common/text.h"

/* These return growable arrays. */

/* Without their newlines. */
Text *source_lines(Text source);
/* Every name, literal and bracket, alone and with each call, member or index that follows it:
 * `a.b(c)` gives `a`, `c` and `a.b(c)`. A part comes before what contains it. */
Text *source_expressions(Text source);
/* What follows each place where a statement may begin: a line that is not indented, or a semicolon
 * on such a line. */
Text *source_tails(Text source);
/* The arguments in the round brackets that the text begins with. */
Text *source_arguments(Text source);
/* Outside of strings. A number has its sign. */
Text *source_words(Text source);

size_t line_indentation(Text line);
bool word_is_number(Text word);
/* Whether it is a number or a string. */
bool expression_is_literal(Text expression);
bool source_has_word(Text source, Text word);
Text source_trim(Text text);

typedef struct {
    Text receiver; /* empty for a function */
    Text name;     /* empty if there is no call */
} Call;

/* The call that an expression ends in. */
Call expression_call(Text expression);
/* The expression that a statement computes, or assigns to a variable; empty if it has operators. */
Text statement_expression(Text statement);
/* The last word that is in no brackets; it may be empty. */
Text line_last_word(Text line);

/* Sets `out` to the source with one of its parts replaced. */
void source_replace(Buffer *out, Text source, Text part, Text replacement);

static inline const char *text_end(Text text)
{
    return text.bytes + text.size;
}

static inline Text text_between(const char *start, const char *end)
{
    return (Text){start, (size_t)(end - start)};
}
