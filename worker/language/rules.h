/* The rules of a tree-sitter grammar, for writing programs from. What its grammar.json leaves to a
 * scanner or a regular expression comes from [tokens] in language.ini. A part that can come from
 * neither is never written. */
#pragma once

#include "worker/language/language.h"

typedef enum { RULE_TEXT, RULE_SEQUENCE, RULE_CHOICE, RULE_REPEAT, RULE_SYMBOL } RuleKind;

/* What stands in a token's text for the escapes of [tokens]. */
enum { TOKEN_JOIN = 1, TOKEN_INDENT, TOKEN_DEDENT, TOKEN_SERIAL };

enum { NEVER_ENDS = 1000 };

typedef struct {
    RuleKind kind;
    uint32_t *parts; /* growable; a repeat and a symbol have one */
    char *text;      /* of a token; or a symbol's name */
    bool is_tight;   /* no space goes between its tokens */
    bool needs_one;  /* a repeat that may not be empty */
    uint32_t height; /* of its lowest tree, in symbols; or NEVER_ENDS */
} Rule;

typedef struct {
    Rule *all; /* growable */
    uint32_t start;
} Rules;

/* Whether the language says how to write from its grammar. */
bool rules_are_wanted(const Language *language);
/* Takes the text of grammar.json. Free the rules even after a failure. */
bool rules_read(Rules *rules, Text json, const Language *language, Error *error);
void rules_free(Rules *rules);
