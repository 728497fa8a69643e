/* An interpreter's own tests, unpacked from its pinned source into the cache. */
#pragma once

#include "worker/language/seed_config.h"
#include "worker/target/build.h"

/* Adds their paths to a growable array of strings. Returns the folder that holds them all, for the
 * caller to free. */
char *upstream_find_tests(const SeedConfig *seed_config, const Build *build, char ***paths,
                          Error *error);
