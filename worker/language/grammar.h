/* A tree-sitter grammar: downloaded as seeds.ini pins it, verified, compiled into the cache,
 * and loaded for as long as the process lives. */
#pragma once

#include "worker/language/seed_config.h"

struct TSLanguage;

const struct TSLanguage *grammar_load(const SeedConfig *seeds, Error *error);

/* These two take a folder with a seeds.ini. The second reads the grammar's grammar.json, and
 * downloads it if need be. */
bool grammar_is_downloaded(const char *language_folder);
bool grammar_read_rules(const char *language_folder, Buffer *json, Error *error);
