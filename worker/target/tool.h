/* Runs compilers, recipes and other tools. Each gets a fixed environment, so that a build does not
 * depend on who asks for it. All that a tool starts is killed when it ends, or when we do. */
#pragma once

#include "common/error.h"
#include "worker/target/cache.h"

typedef struct {
    char **arguments;     /* words */
    char **environment;   /* words, beyond the fixed ones */
    const char *folder;   /* to run in; NULL for the draft's scratch folder */
    const char *activity; /* "compiling mruby", for errors and for the log while it takes long */
} Tool;

/* Output goes to the draft's log, and an error quotes its end. Frees the tool's words. */
bool tool_run(Tool *tool, const Staging *staging, Error *error);

/* What a line of shell prints, less the last newline, or NULL if it fails. It finds `argument`,
 * which may be NULL, in $1. `environment` is as above. */
char *tool_ask(const char *script, const char *argument, char **environment);
