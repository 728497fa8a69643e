/* Cuts any script into its top-level statements by words, quotes and brackets alone, so that a
 * user's file is compared in the same way as a generated program. The cut may be wrong. Both sides
 * of a comparison then suffer alike, and at worst neither parses. */
#pragma once

#include "worker/outcome/rules.h"

typedef enum { TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_MARK, TOKEN_NEWLINE } TokenKind;

typedef struct {
    TokenKind kind;
    Text text;
} Token;

/* Takes the next token off the front, past spaces and comments. Returns false at the end. */
bool token_next(const OutcomeRules *rules, Text *rest, Token *token);

static inline bool token_is_among(Token token, const char *marks)
{
    return token.kind == TOKEN_MARK && token.text.bytes[0] && strchr(marks, token.text.bytes[0]);
}

/* 1 if it opens a bracket, and -1 if it closes one. */
static inline int token_nesting(Token token)
{
    return token_is_among(token, "([{") - token_is_among(token, ")]}");
}

typedef struct {
    Text text;        /* whole lines */
    Text *variables;  /* growable: the top-level ones that it names, those that it sets first */
    size_t set_count; /* how many it sets */
} TopStatement;

/* A growable array, which points into the script. It leaves out the language's header. */
TopStatement *statements_cut(const OutcomeRules *rules, Text script);
void statements_free(TopStatement *statements);

/* Whether a word is the name that a generated program gives a variable. */
bool word_is_generated(Text word);
/* The place of a variable among the statement's, or -1. */
ptrdiff_t statement_variable(const TopStatement *statement, Text word);
/* Whether some word of the text matches one of the patterns. */
bool text_has_word(const OutcomeRules *rules, Text text, char **patterns);
/* What comes after `NAME =` on the first line, or else all of that line. */
Text statement_value(const OutcomeRules *rules, const TopStatement *statement);
/* Whether a line is one of the language's ways to print, and then what it prints. */
bool line_prints(const OutcomeRules *rules, Text line, Text *printed);
