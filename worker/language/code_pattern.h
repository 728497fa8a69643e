/* Patterns for source text, such as "import {module:name} as {alias:name}". They know only what all
 * languages share: words, quotes, brackets and indentation. docs/reference/rewrites.md has the
 * kinds of hole. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/* What a hole has matched. The label points into its pattern. */
typedef struct {
    Text label;
    Buffer value;
} Binding;

/* Unbinds all but the first `kept` of a growable array, and frees that if none are kept. */
void bindings_truncate(Binding **bindings, size_t kept);

typedef struct {
    size_t start, end;
} CodeSpan;

typedef enum {
    SEARCH_IN_CODE,  /* a match begins neither in a string nor in the middle of an expression */
    SEARCH_ANYWHERE, /* but for the middle of a word */
} SearchScope;

/* Finds the first match that begins at `from` or later, and adds its holes to the bindings. A hole
 * that is bound already matches only the same text. A search that takes too long finds nothing. */
bool code_pattern_find(Text pattern, Text script, size_t from, SearchScope scope,
                       Binding **bindings, CodeSpan *match);
/* Appends the text with its holes filled, and its further lines indented by `indent`. A hole of the
 * kind `new` is bound to a name that `script` lacks. Returns false if there is none. */
bool code_pattern_fill(Text text, Text script, size_t indent, Binding **bindings, Buffer *out);

/* These check the holes of a pattern, or of a text to fill, and bind their labels to nothing. */
bool code_pattern_check(Text pattern, Binding **bindings, Error *error);
bool code_pattern_check_filling(Text text, Binding **bindings, Error *error);

/* The end of the word, the string or else the one byte at an offset within the script. */
size_t code_token_end(Text script, size_t at);
bool code_has_word(Text script, Text word);
size_t code_line_start(Text script, size_t at);
