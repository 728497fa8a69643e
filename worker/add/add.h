/* Makes a target of an interpreter's binary, or of its source and its build command. The target is
 * an ordinary folder in the cache's custom/, which the user may edit. */
#pragma once

#include "common/error.h"

typedef struct {
    const char *name;
    const char *binary;    /* a path on this machine; with a source, a path in that */
    const char *source;    /* a folder, a tarball or a git repository; or NULL */
    const char *command;   /* builds the source */
    const char *language;  /* NULL to detect it */
    const char *extension; /* a module to test: a path like the binary's; or NULL */
    const char *ref;       /* in a git repository; or NULL */
    char **arguments;      /* a string list of what comes before a script */
} AddOptions;

/* Finds the mistakes that take no work to find. */
bool add_options_check(const AddOptions *options, Error *error);
/* Compiles the fast variant if there is a source, probes the interpreter, and writes the target's
 * folder. A target that was added under this name is replaced, or with the same options only gets
 * the new version and source. */
bool add_target(const AddOptions *options, Error *error);

/* The name of the target of this binary, for the caller to free. The first call adds it. */
char *add_target_for_path(const char *path, Error *error);
