/* The scripts whose paths are on standard input, one to a line. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "common/files.h"

/* Returns false at the end of the list, and if a script cannot be read, which clears `ok`. */
static inline bool read_listed_script(size_t size_max, Buffer *script, bool *ok, Error *error)
{
    char *path = NULL;
    size_t capacity = 0;
    bool is_listed = getline(&path, &capacity, stdin) > 0;
    if (is_listed) {
        path[strcspn(path, "\n")] = '\0';
        buffer_clear(script);
        *ok = file_read(path, size_max, script, error);
    }
    free(path);
    return is_listed && *ok;
}
