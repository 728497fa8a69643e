#include "worker/fuzz/crash/verifier.h"

#include "common/containers.h"

enum { SANITIZED_MILLISECONDS = 500, STOCK_MILLISECONDS = 10 * 1000, ATTEMPTS = 3 };

struct Verifier {
    const Build *build;
    const atomic_bool *stop;
    Executor *executors[BINARY_COUNT]; /* but for the fast one */
    ReportReader *reader;
    Run run;
    uint64_t execs;
    bool has_failed;
    Error error;
};

Verifier *verifier_new(const Build *build, const atomic_bool *stop)
{
    Verifier *verifier = allocate(sizeof *verifier);
    verifier->build = build;
    verifier->stop = stop;
    verifier->reader = report_reader_new(build);
    for (BinaryKind binary = BINARY_SANITIZED; binary < BINARY_COUNT; binary++)
        verifier->executors[binary] =
            executor_new(&(ExecutorPlan){build, binary, NO_TEXT, .stop = stop});
    return verifier;
}

void verifier_free(Verifier *verifier)
{
    if (!verifier)
        return;
    for (BinaryKind binary = 0; binary < BINARY_COUNT; binary++)
        executor_free(verifier->executors[binary]);
    report_reader_free(verifier->reader);
    run_free(&verifier->run);
    free(verifier);
}

bool verifier_check(const Verifier *verifier, Error *error)
{
    if (verifier->has_failed)
        *error = verifier->error;
    return !verifier->has_failed;
}

uint64_t verifier_take_execs(Verifier *verifier)
{
    uint64_t execs = verifier->execs;
    verifier->execs = 0;
    return execs;
}

bool verifier_read(Verifier *verifier, const Run *run, CrashRecord *crash)
{
    Ending ending;
    *crash = (CrashRecord){0};
    return run_ending(run, &ending) && report_read(verifier->reader, &ending, crash);
}

bool verifier_run(Verifier *verifier, BinaryKind binary, Text script, CrashRecord *crash)
{
    Run *run = &verifier->run;
    run_reset(run);
    buffer_clear(&run->script);
    buffer_add_text(&run->script, script);
    run->flags = RUN_ALONE;
    run->milliseconds = binary == BINARY_STOCK ? STOCK_MILLISECONDS : SANITIZED_MILLISECONDS;
    verifier->has_failed = verifier->has_failed ||
                           !executor_run(verifier->executors[binary], run, 1, &verifier->error);
    verifier->execs += run->outcome != OUTCOME_LOST;
    return verifier_read(verifier, run, crash);
}

/* A stock build may show the same bug later, and so in another bucket. */
static uint32_t count_crashes(Verifier *verifier, BinaryKind binary, const CrashRecord *crash)
{
    uint32_t reproduced = 0;
    for (int i = 0; i < ATTEMPTS; i++) {
        CrashRecord again;
        if (verifier_run(verifier, binary, text_of_buffer(&crash->script), &again))
            reproduced += again.bucket == crash->bucket || !crash_class_is_hidden(again.class);
        crash_record_free(&again);
    }
    return reproduced;
}

void verifier_confirm(Verifier *verifier, CrashRecord *crash)
{
    crash->attempts = ATTEMPTS;
    crash->reproduced = count_crashes(verifier, BINARY_STOCK, crash);
    if (crash->reproduced > 0)
        return;
    crash->reproduced = count_crashes(verifier, BINARY_SANITIZED, crash);
    if (verifier->stop && *verifier->stop) {
        crash->reproduced = crash->attempts = 1;
        arrput(crash->needs, string_copy("unknown: not yet tried on a stock build"));
        return;
    }
    array_each (need, verifier->build->needs)
        arrput(crash->needs, string_copy(*need));
    if (!crash->needs)
        arrput(crash->needs, string_copy("the sanitized build"));
}
