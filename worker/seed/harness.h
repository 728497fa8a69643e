/* What a test needs from outside its own file: the guide's shims, which stand in for assertions
 * without judging anything, and the library files that lie beside it or that it names. */
#pragma once

#include "worker/seed/parser.h"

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

/* `header` is what a script of the language begins with. */
void harness_init(Harness *harness, Parser *parser, Text header);
void harness_free(Harness *harness);

/* The shim that defines a word, or NULL. */
const Tree *harness_shim(Harness *harness, Text word);
/* Adds to a growable array the statements of a script's libraries. They last until the next call.
 */
void harness_libraries(Harness *harness, const char *path, Text script, Statement **statements);
/* Puts what the flags in its front matter call for before the script. */
void harness_obey_flags(const Harness *harness, Buffer *script);
