/* The runtime knows an allocation by a hash of its stack, which holds for one binary. A reproducer
 * must outlast that, so its site is the names of the innermost functions:
 * "ary_expand_capa < mrb_ary_push < mrb_ary_push_m". Several allocations may have one name. */
#pragma once

#include "worker/oracle/replay.h"

typedef struct {
    uint64_t site; /* the runtime's */
    size_t size;
    Text stack; /* as the runtime printed it */
} Allocation;

typedef struct {
    Buffer text;
    Allocation *allocations; /* growable, in the order in which they were made */
} Survey;

/* Takes the next that a run's reports tell of. Returns false at their end. */
bool allocation_take(Text *reports, Allocation *allocation);
/* "" if none of its functions is the interpreter's. It lives until the next call. */
const char *allocation_name(Replayer *replayer, const Allocation *allocation);
/* For the caller to free. It ends where the native call does, since a stock interpreter comes to
 * that by other functions than the driver or the loop. */
char *allocation_name_in_call(Replayer *replayer, const Allocation *allocation);
void allocation_add_to_report(Replayer *replayer, const Allocation *allocation, const char *heading,
                              CrashRecord *crash);

/* Writes the run's script with an endless loop in front, so that it is compiled and no more.
 * Returns the time to give it. */
uint32_t script_halt(Buffer *halted, const Language *language, const Run *run);

/* Runs the script, and keeps the last few allocations whose names are most like the options' site,
 * or all if there is no site. */
Survey survey_take(Replayer *replayer, Text script, ReplayOptions options);
/* The same, less those that compiling the script makes. */
Survey survey_take_of_calls(Replayer *replayer, Text script, ReplayOptions options);
/* Whether what it has kept shares only the innermost of the site's functions. */
bool survey_matches_loosely(Replayer *replayer, const Survey *survey, const char *site);
void survey_free(Survey *survey);
