/* A language as its folder describes it: how to write the IR, how to ask by reflection, and how to
 * read its errors. docs/languages.md has the format. Every Text points into the language. */
#pragma once

#include "common/config.h"
#include "worker/language/error_pattern.h"
#include "worker/program/syntax.h"
#include "worker/target/build.h"

typedef enum {
    QUERY_GLOBALS,
    QUERY_TYPES,
    QUERY_DESCRIBE,
    QUERY_OUTLINE, /* a description that asks less of the interpreter */
    QUERY_STATE,   /* text that differs once a value has been changed */
    QUERY_PROBE,   /* no query, but an object that records what is called on it */
    QUERY_HOOKS,   /* what the probes have recorded */
    QUERY_COUNT,
} Query;

typedef enum {
    ERROR_SYNTAX,
    ERROR_TYPE,
    ERROR_ARITY,
    ERROR_BLOCK,   /* the call wants a block */
    ERROR_KEYWORD, /* the call wants the keyword {name} */
    ERROR_HOOK,    /* an argument lacks the method {name} */
    ERROR_UNKNOWN,
} ErrorKind;

typedef struct {
    ErrorKind kind;
    Text pattern;
} ErrorPattern;

/* Where a form parses. */
enum { PLACEMENT_TOP = 1, PLACEMENT_CLOSURE = 2, PLACEMENT_ANY = 3 };

/* An operation that needs no reflection to be known: an operator, or a template with holes. */
typedef struct {
    Opcode opcode;
    Text text;
    unsigned placements;
} Form;

typedef struct {
    char *folder;
    Config config;
    Config dialect; /* what the target adds; it may be empty */
    Buffer prelude;
    Syntax syntax;
    Text queries[QUERY_COUNT]; /* those after QUERY_DESCRIBE may be empty */
    Form *forms;
    ErrorPattern *errors;
    Text reserved; /* words that cannot name a keyword argument, between spaces */
    Text endless;  /* a statement that never ends, or empty */
    /* Other ways to write an operation, to try in order where a dialect lacks the first. */
    Form *fallbacks;
} Language;

/* Reads a language folder, and the dialect if it holds one. A failure leaves the language empty. */
bool language_read(Language *language, const char *folder, Error *error);
bool language_read_from_build(Language *language, const Build *build, Error *error);
/* The same, with the dialect in a file elsewhere. That need not exist, and may be NULL. */
bool language_read_with_dialect(Language *language, const char *folder, const char *dialect,
                                Error *error);
void language_free(Language *language);

ErrorKind language_classify(const Language *language, Text error, Match *match);
/* The type that errors mean by a word such as "integer"; or else the word itself. */
Text language_type_named(const Language *language, Text word);
bool language_allows_keyword(const Language *language, Text name);
/* Whether a form has one of the words with which the language handles exceptions. */
bool language_catches(const Language *language, Text form);
bool language_allows_hook(const Language *language, Text name);
