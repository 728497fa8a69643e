#include "cli/rerunner.h"

#include "worker/triage/compare.h"

static bool rerun(void *rerunner, ProgramRecord *program, Error *error)
{
    return rerun_program(((Rerunner *)rerunner)->rerun, program, error);
}

static bool collect(void *rerunner, Record **found, Counters *counters, Error *error)
{
    return rerun_collect(((Rerunner *)rerunner)->rerun, found, counters, error);
}

static bool retest(void *rerunner, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                   Error *error)
{
    return rerun_crash(((Rerunner *)rerunner)->rerun, old, now, doubt, error);
}

static bool is_same_bug(void *rerunner, const CrashRecord *old, const CrashRecord *now)
{
    return crashes_are_one_bug(((Rerunner *)rerunner)->build, old, now);
}

static void note_nothing(void *rerunner, const CrashRecord *old, Fate fate, const char *doubt)
{
    (void)rerunner, (void)old, (void)fate, (void)doubt;
}

Retester rerunner_retester(Rerunner *rerunner)
{
    return (Retester){rerunner, rerun, collect, retest, is_same_bug, note_nothing};
}
