/* Runs a campaign's programs on another build, and learns what a fresh campaign would from them:
 * their edges and types, what reflection says of those types, and which of them crash. */
#pragma once

#include "common/error.h"
#include "proto/records.h"
#include "worker/target/build.h"

typedef struct Rerun Rerun;

/* The build must outlive it. */
Rerun *rerun_new(const Build *build, Error *error);
void rerun_free(Rerun *rerun);

/* Replaces the program's edges, types, time and `raises`. One that does not end is left without
 * edges, and one that has only its source without types. */
bool rerun_program(Rerun *rerun, ProgramRecord *program, Error *error);
/* Gives the caller a growable array of the descriptions and the crashes, and the crashes' hits. */
bool rerun_finish(Rerun *rerun, Record **found, Counters *counters, Error *error);
