/* Finds the files to import: under the paths that a user names, or among an interpreter's own
 * tests. */
#pragma once

#include "worker/language/seed_config.h"
#include "worker/target/build.h"

typedef struct {
    char *path;
    const char *problem; /* why it cannot be a seed, or NULL */
} FoundFile;

/* Returns a growable array, in the order of the names. Links are followed, and a folder is entered
 * only once. */
FoundFile *walk_paths(char **paths);
void found_files_free(FoundFile *files);

/* Unpacks the target's tests into the cache, and adds their paths to a growable array. Returns the
 * folder that holds them all, for the caller to free. */
char *upstream_find_tests(const SeedConfig *seeds, const Build *build, char ***paths, Error *error);
/* The same, but it never takes a suite from elsewhere, and finding none is no failure. */
char *source_find_tests(const SeedConfig *seeds, const Build *build, char ***paths, Error *error);
