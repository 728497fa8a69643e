/* Finds the files under the paths that a user names, in the order of their names. Links are
 * followed, and a folder is entered only once. */
#pragma once

#include <stdbool.h>

typedef struct {
    char *path;
    const char *problem; /* why it cannot be a seed, or NULL */
} FoundFile;

/* Returns a growable array. */
FoundFile *walk_paths(char **paths);
void found_files_free(FoundFile *files);
