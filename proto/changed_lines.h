/* Lines of source that have changed. A build from git has the recent ones in changes.tsv, a row for
 * each with the fields below, so that neither workers nor the dashboard need the repository. */
#pragma once

#include <stdint.h>

#include "common/error.h"

typedef enum {
    CHANGE_NONE,
    CHANGE_USE,      /* the line names a macro, a table or the like that has changed */
    CHANGE_DELETION, /* lines after it are gone */
    CHANGE_EDIT,     /* it is new, or differs */
} ChangeKind;

typedef struct {
    char *file;
    uint32_t line;
    uint32_t days; /* the change came at most so long before the build's commit */
    ChangeKind kind;
    uint32_t anchor; /* the nearest line of its function that has an edge; 0 outside any */
    char *text;
} ChangedLine;

/* "use", "deletion" or "edit". */
const char *change_kind_name(ChangeKind kind);

/* A growable array, in order of file and line. It is empty if the build has no such file. */
ChangedLine *changed_lines_read(const char *build_folder);
bool changed_lines_write(const ChangedLine *lines, const char *build_folder, Error *error);
void changed_lines_free(ChangedLine *lines);
