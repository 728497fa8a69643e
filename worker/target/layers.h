/* A language as a stack of layers: the languages that it inherits from, itself, and its target's
 * dialect. Each layer gives only what differs from those below it. A build holds them merged into
 * one. docs/reference/languages.md has the rules. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/config.h"

/* How a language prints and compares values (worker/outcome/rules.h). */
#define OUTCOME_FILE "outcome.ini"

typedef struct {
    char **paths;  /* a string list of each layer's language.ini or dialect.ini, the lowest first */
    Config config; /* their entries, merged but not checked; its path is the language's own */
} Layers;

/* `dialect` is the path of a dialect.ini that need not exist, or NULL. Free the layers even after a
 * failure. */
bool layers_read(Layers *layers, const char *language_folder, const char *dialect, Error *error);
/* The same for a language by its name, without a dialect. */
bool layers_read_named(Layers *layers, const char *language, Error *error);
void layers_free(Layers *layers);
/* A string list of all languages, in which each comes before those that it inherits from. */
char **layers_list_languages(void);

/* The prelude, with all that [prelude] does to it. */
bool layers_read_prelude(const Layers *layers, Buffer *prelude, Error *error);
/* Merges another file, such as seeds.ini, of the layers that have it. A key adds to what is
 * inherited if it repeats among `keys`. The config has no path if no layer has the file. */
bool layers_read_file(const Layers *layers, const char *name, const ConfigKey *keys, Config *config,
                      Error *error);

/* Extends the hash by all that layers_write() writes. */
bool layers_hash(const Layers *layers, uint64_t *hash, Error *error);
/* Makes a language's folder that needs no other. The language must have an extension. */
bool layers_write(const Layers *layers, const char *folder, Error *error);
