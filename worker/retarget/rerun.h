/* Runs a campaign's programs on another build, and learns what a fresh campaign would from them:
 * their edges and types, what reflection says of those types, and which of them crash. */
#pragma once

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

/* Fills in `now`, for the caller to free, if a crash of the old build still happens. If it does
 * not, and yet its script may not have come to the faulty call, `doubt` gets what it did: "raises
 * ...". */
bool rerun_crash(Rerun *rerun, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                 Error *error);
