/* What a test needs from outside its own file: the guide's shims, which stand in for assertions
 * without judging anything, and the library files that lie beside it or that it names. */
#pragma once

#include "worker/language/parser.h"
#include "worker/seed/read.h"

typedef struct {
    char *key;
    Tree *value; /* NULL if it cannot be read */
} LibraryFile;

typedef struct {
    uint64_t key; /* the hash of a word */
    size_t value;
} ShimName;

typedef struct {
    Parser *parser;
    Tree *shims;
    ShimName *names;
    LibraryFile *files; /* a hash map by path */
} Harness;

/* `header` is what a script of the language begins with. Free it even after a failure. */
bool harness_init(Harness *harness, Parser *parser, Text header, Error *error);
void harness_free(Harness *harness);

/* The shim that defines a word, or NULL. */
const Tree *harness_shim(Harness *harness, Text word);
/* Adds the statements of a script's libraries to a growable array. They last to the next call. */
void harness_libraries(Harness *harness, const char *path, Text script, Statement **statements);
/* If a statement of that script loads a file that can be found, adds the file's statements too. */
bool harness_load(Harness *harness, const char *path, const Statement *loading,
                  Statement **statements);
/* Puts what the flags in its front matter call for before the script. */
void harness_obey_flags(const Harness *harness, Script *script);
