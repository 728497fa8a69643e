/* Makes a program smaller for as long as it still does what it is wanted for. */
#pragma once

#include "worker/program/program.h"

typedef bool StillHolds(void *context, const Program *candidate);

typedef enum {
    EFFORT_QUICK,    /* drops the statements whose values nothing uses */
    EFFORT_MODERATE, /* also arguments and elements */
    EFFORT_THOROUGH, /* also the calls between, control flow and long constants */
} Effort;

/* Every candidate is valid, and smaller than the last one that held. */
void minimize_program(Program *program, Effort effort, StillHolds *still_holds, void *context);
