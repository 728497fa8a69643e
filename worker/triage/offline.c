#include "worker/triage/offline.h"

#include "worker/minimize/lines.h"
#include "worker/retarget/retest.h"

enum { TRIES = 3, REDUCING_SECONDS = 600, EXCEPTION_SHOWN_MAX = 200 };

struct Bench {
    Language language;
    Runner runner;
    Replayer *replayer;
    Patience patience;
    Reducer *reducer;
    void *context;
};

Bench *bench_open(const Build *build, uint32_t seconds, Error *error)
{
    Bench *bench = allocate(sizeof *bench);
    char *folder = string_format("%s/language", build->folder);
    bool ok = language_read(&bench->language, folder, error);
    free(folder);
    if (!ok) {
        free(bench);
        return NULL;
    }
    runner_open(&bench->runner, build, &bench->language, VARIANT_FAST, NULL);
    bench->replayer = replayer_new(build, NULL);
    bench->patience = (Patience){TRIES, seconds * 1000, REDUCING_SECONDS};
    bench->reducer = reduce_by_lines;
    replayer_try_binaries(bench->replayer);
    if (replayer_check(bench->replayer, error))
        return bench;
    bench_close(bench);
    return NULL;
}

void bench_close(Bench *bench)
{
    if (!bench)
        return;
    replayer_free(bench->replayer);
    runner_close(&bench->runner);
    language_free(&bench->language);
    free(bench);
}

void bench_reduce_with(Bench *bench, Reducer *reducer, void *context)
{
    bench->reducer = reducer;
    bench->context = context;
}

bool bench_examine(Bench *bench, Text script, bool minimizes, CrashRecord *crash, Error *error)
{
    Inquest inquest;
    *crash = (CrashRecord){0};
    if (inquest_open(&inquest, bench->replayer, script, bench->patience)) {
        if (minimizes)
            inquest_reduce(&inquest, bench->reducer, bench->context);
        *crash = inquest_close(&inquest);
    }
    if (replayer_check(bench->replayer, error))
        return true;
    crash_record_free(crash);
    return false;
}

const char *bench_exception(const Bench *bench)
{
    const Run *run = replayer_last_run(bench->replayer, VARIANT_SANITIZED);
    return run->outcome == OUTCOME_RAISED ? buffer_string(&run->error) : "";
}

bool bench_found_syntax_error(const Bench *bench)
{
    Match match;
    return language_classify(&bench->language, text_of(bench_exception(bench)), &match) ==
           ERROR_SYNTAX;
}

bool bench_retest(Bench *bench, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                  Error *error)
{
    if (!bench_examine(bench, text_of_buffer(&old->reproducer.script), false, now, error))
        return false;
    Outcome outcome = replayer_last_run(bench->replayer, VARIANT_SANITIZED)->outcome;
    if (now->kind || outcome == OUTCOME_RETURNED)
        return true;
    Text exception = text_of(bench_exception(bench));
    exception = text_split(&exception, '\n');
    if (outcome != OUTCOME_RAISED)
        buffer_add_string(doubt, "exits, and was not seen to reach the faulty call");
    else if (!retest_reaches_fault(&bench->runner, replayer_build(bench->replayer), old))
        buffer_printf(doubt, "raises, and was not seen to reach the faulty call: %.*s",
                      (int)MIN(exception.size, EXCEPTION_SHOWN_MAX), exception.bytes);
    return runner_check(&bench->runner, error);
}
