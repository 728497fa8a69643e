/* Finds the files under the paths that a user names, in the order of their names. Links are
 * followed, and a folder is entered only once. */
#pragma once

#include "worker/language/seed_config.h"
#include "worker/target/build.h"

typedef struct {
    char *path;
    const char *problem; /* why it cannot be a seed, or NULL */
} FoundFile;

/* Returns a growable array. */
FoundFile *walk_paths(char **paths);
void found_files_free(FoundFile *files);

/* Adds their paths to a growable array of strings. Returns the folder that holds them all, for the
 * caller to free. */
char *upstream_find_tests(const SeedConfig *seed_config, const Build *build, char ***paths,
                          Error *error);
