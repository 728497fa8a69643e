/* What a test needs from outside its own file: the shims of seeds.ini, which stand in for
 * assertions and never fail, and the library files that lie beside the test or that it names. */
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
} TestShims;

/* `header` is what a script of the language begins with. Free it even after a failure. */
bool shims_init(TestShims *shims, Parser *parser, Text header, Error *error);
void shims_free(TestShims *shims);

/* The shim that defines a word, or NULL. */
const Tree *shims_shim(TestShims *shims, Text word);
/* Adds the statements of a script's libraries to a growable array. They last to the next call. */
void shims_libraries(TestShims *shims, const char *path, Text script, Statement **statements);
/* If a statement of that script loads a file that can be found, adds the file's statements too. */
bool shims_load(TestShims *shims, const char *path, const Statement *loading,
                Statement **statements);
/* Prepends the code that a flag in the script's front matter calls for, such as "use strict". */
void shims_obey_flags(const TestShims *shims, Script *script);
