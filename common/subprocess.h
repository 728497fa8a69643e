/* Runs compilers, recipes and other programs. Each gets a fixed environment, so that a build does
 * not depend on who asks for it. All that a subprocess starts is killed when it ends, or we do. */
#pragma once

#include <stdatomic.h>

#include "common/buffer.h"
#include "common/error.h"

typedef struct {
    char **arguments;     /* a string list */
    char **environment;   /* a string list, beyond the fixed settings */
    const char *folder;   /* to run in */
    const char *activity; /* "compiling mruby", for errors and for the log while it takes long */
    const atomic_bool *cancelled; /* once another thread sets it, the run fails; may be NULL */
} Subprocess;

/* Output goes to the file `log_path`, and an error quotes its end. The descriptor `lock` stays open
 * until all that the subprocess started has ended. Frees the two lists. */
bool subprocess_run(Subprocess *subprocess, const char *log_path, int lock, Error *error);

/* Adds what it prints to `output`. An error quotes its standard error. Frees the two lists. */
bool subprocess_output(Subprocess *subprocess, Buffer *output, Error *error);

/* What a line of shell prints, less the last newline, or NULL if it fails. It finds `argument`,
 * which may be NULL, in $1. `environment` is as above. */
char *shell_output(const char *script, const char *argument, char **environment);
