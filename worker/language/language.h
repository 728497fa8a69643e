/* A language as its language.ini describes it: how to write the IR, how to query the prelude, and
 * how to read error messages. docs/reference/languages.md has the format. It owns all its texts.
 */
#pragma once

#include "common/config.h"
#include "worker/language/error_pattern.h"
#include "worker/language/idioms.h"
#include "worker/language/rewrite.h"
#include "worker/program/syntax.h"
#include "worker/target/build.h"

typedef enum {
    QUERY_GLOBALS,
    QUERY_TYPES,
    QUERY_DESCRIBE,
    QUERY_OUTLINE, /* a shallower description, for when the full one crashes */
    QUERY_STATE,   /* text that differs once a value has been changed */
    QUERY_PROBE,   /* an expression for an object that records what is called on it */
    QUERY_HOOKS,   /* what the probes have recorded */
    QUERY_STRING,  /* the bytes of a string */
    QUERY_BYTES,   /* those of a value of the type `bytes`, in hexadecimal */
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

/* Where a form parses: at the top level, inside a closure, or in both. */
enum { PLACEMENT_TOP = 1, PLACEMENT_CLOSURE = 2, PLACEMENT_ANY = 3 };

/* An operation that the language file lists: an operator, or a syntax template from [forms]. */
typedef struct {
    Opcode opcode;
    Text text;
    unsigned placements;
} Form;

typedef struct {
    char *folder;
    char **paths; /* of the files that it was merged from, as in worker/target/layers.h */
    Config config;
    Buffer prelude;
    Syntax syntax;
    Text queries[QUERY_COUNT]; /* those after QUERY_DESCRIBE may be empty */
    Form *forms;
    Idioms idioms;
    Text *words; /* those of [tokens], up to any escape */
    ErrorPattern *errors;
    Text reserved; /* words that cannot name a keyword argument, between spaces */
    Text endless;  /* a statement that never ends, or empty */
    Text ordinary; /* a script that does only what most do: define, call and raise; or empty */
    Text scope;    /* around {script}, so that it can run twice in one interpreter; or empty */
    /* Other ways to write an operation, to try in order where a dialect lacks the first. */
    Form *fallbacks;
    Rewrite *rewrites;
} Language;

/* Reads a language folder, with the dialect.ini in it if there is one. A failure leaves the
 * language empty. */
bool language_read(Language *language, const char *folder, Error *error);
bool language_read_from_build(Language *language, const Build *build, Error *error);
/* The same, with the dialect in a file elsewhere. That need not exist, and may be NULL. */
bool language_read_with_dialect(Language *language, const char *folder, const char *dialect,
                                Error *error);
void language_free(Language *language);

ErrorKind language_classify(const Language *language, Text error, Match *match);
/* Looks up a word such as "integer" in [type names]. Returns the word itself if it is not there. */
Text language_type_named(const Language *language, Text word);
bool language_allows_keyword(const Language *language, Text name);
/* Whether a form has one of the words with which the language handles exceptions. */
bool language_catches(const Language *language, Text form);
bool language_allows_hook(const Language *language, Text name);
