/* Runs a campaign's programs on another build, and learns what a fresh campaign would from them:
 * their edges and types, what reflection says of those types, and which of them crash. */
#pragma once

#include <stdatomic.h>

#include "proto/records.h"
#include "worker/target/build.h"

typedef struct Rerun Rerun;

/* The build and `stop`, which may be NULL, must outlive it. Once that is set, every call fails. */
Rerun *rerun_new(const Build *build, const atomic_bool *stop, Error *error);
void rerun_free(Rerun *rerun);

/* Replaces the program's edges, types, time and `raises`. One that does not end is left without
 * edges, and one that has only its source without types. */
bool rerun_program(Rerun *rerun, ProgramRecord *program, Error *error);
/* Gives the caller a growable array of the descriptions and the crashes, and the crashes' hits,
 * as far as an earlier call has not. */
bool rerun_collect(Rerun *rerun, Record **found, Counters *counters, Error *error);

/* Fills in `now`, for the caller to free, if a crash of the old build still happens. If it does
 * not, and yet its script may not have come to the faulty call, `doubt` gets what it did: "raises
 * ...". */
bool rerun_crash(Rerun *rerun, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                 Error *error);
