/* A tree-sitter grammar: downloaded as seeds.ini pins it, verified, compiled into the cache,
 * and loaded for as long as the process lives. */
#pragma once

#include "worker/language/seed_config.h"

struct TSLanguage;

const struct TSLanguage *grammar_load(const SeedConfig *seeds, Error *error);
