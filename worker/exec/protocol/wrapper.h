/* A language's [wrapper]: source that runs a script inside an interpreter which has no driver, and
 * prints what a driver would report. docs/reference/protocols.md has the format. */
#pragma once

#include "worker/exec/protocol/run.h"

typedef struct {
    Buffer definitions;
    char *call;
    unsigned calls;
    char mark[sizeof "<specular 4294967295>"]; /* of the last call */
} Wrapper;

/* Free it even after a failure. */
bool wrapper_read(Wrapper *wrapper, const Build *build, Error *error);
void wrapper_free(Wrapper *wrapper);

void wrapper_add_call(Wrapper *wrapper, Text script, Text query, Buffer *source);
/* Sets the run's outcome, line, error and answer, unless the last call did not reply. */
void wrapper_read_reply(const Wrapper *wrapper, Text printed, Run *run);

/* Appends text as printable ASCII that can stand between any language's quotes: %XX for the rest.
 */
void percent_encode(Text text, Buffer *encoded);
