/* Imports real scripts into a campaign as seeds, through the same sync port as fuzzing. */
#pragma once

#include <stdatomic.h>

#include "common/error.h"
#include "worker/corpus/sync_port.h"
#include "worker/target/build.h"

/* The files, or the programs, that were skipped for one reason. */
typedef struct {
    char *reason;
    bool is_of_files;
    size_t count;
    char **examples; /* the first few, or all if asked: a place, and any detail */
} Skipped;

typedef struct {
    size_t files, files_read;
    size_t programs, imported, nothing_new, crashed;
    size_t statements, typed_statements; /* of the imported programs */
    Skipped *skipped;
} ImportCounts;

typedef struct {
    char **paths; /* a growable array, or NULL for the target's upstream tests */
    bool lists_all;
    /* It takes only the tests in the target's source, if there are any. It is quiet, rests for half
     * of the time, and passes over as many files as `counts` says were read. */
    bool is_background;
    ImportCounts counts; /* the result, also of an import that was stopped or failed */
    bool is_complete;
} Import;

/* A seed that cannot be used is counted, and is no failure. */
bool import_run(Import *import, const Build *build, SyncPort port, const atomic_bool *stop,
                Error *error);
void import_free(Import *import);
