/* Reduces a script in any language by its text alone: lines, blocks, and statements between
 * semicolons. */
#pragma once

#include "worker/triage/triage.h"

/* A Reducer, which takes no context. */
void reduce_by_lines(Inquest *inquest, void *context);
