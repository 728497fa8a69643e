#include "worker/triage/replay.h"

#include <ctype.h>

#include "common/clock.h"
#include "common/containers.h"

/* The first two count from when the stop was noticed. */
enum { HURRY_MILLISECONDS = 500, GRACE_MILLISECONDS = 15 * 1000, LAST_RUN_MILLISECONDS = 1500 };
enum { START_MILLISECONDS = 60 * 1000, OUTPUT_SHOWN_MAX = 300 };

struct Verifier {
    const Build *build;
    const atomic_bool *stop;
    uint64_t stopped_at;
    Executor *sanitized;
    Executor *stock;
    Executor *last_stock; /* which a stop does not cut short */
    ReportReader *reader;
    Run runs[BINARY_COUNT];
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
    verifier->sanitized = executor_new(&(ExecutorPlan){build, BINARY_SANITIZED, NO_TEXT});
    verifier->stock = executor_new(&(ExecutorPlan){build, BINARY_STOCK, NO_TEXT, .stop = stop});
    verifier->last_stock = executor_new(&(ExecutorPlan){build, BINARY_STOCK, NO_TEXT});
    return verifier;
}

void verifier_free(Verifier *verifier)
{
    if (!verifier)
        return;
    executor_free(verifier->sanitized);
    executor_free(verifier->stock);
    executor_free(verifier->last_stock);
    report_reader_free(verifier->reader);
    for (BinaryKind binary = 0; binary < BINARY_COUNT; binary++)
        run_free(&verifier->runs[binary]);
    free(verifier);
}

const Build *verifier_build(const Verifier *verifier)
{
    return verifier->build;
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

static bool has_been_stopped_for(Verifier *verifier, uint64_t milliseconds)
{
    if (!verifier->stop || !*verifier->stop)
        return false;
    if (verifier->stopped_at == 0)
        verifier->stopped_at = clock_microseconds();
    return clock_microseconds() >= verifier->stopped_at + milliseconds * 1000;
}

bool verifier_is_out_of_time(Verifier *verifier)
{
    return verifier->has_failed || has_been_stopped_for(verifier, GRACE_MILLISECONDS);
}

bool verifier_is_hurried(Verifier *verifier)
{
    return verifier->has_failed || has_been_stopped_for(verifier, HURRY_MILLISECONDS);
}

bool verifier_read(Verifier *verifier, const Run *run, CrashRecord *crash)
{
    Ending ending;
    *crash = (CrashRecord){0};
    return run_ending(run, &ending) && report_read(verifier->reader, &ending, crash);
}

static void execute(Verifier *verifier, Executor *executor, Run *run)
{
    run_reset(run);
    if (verifier_is_out_of_time(verifier))
        return;
    verifier->has_failed = !executor_run(executor, run, 1, &verifier->error);
    verifier->execs += run->outcome != OUTCOME_LOST;
}

static void execute_on_stock(Verifier *verifier, Run *run)
{
    execute(verifier, verifier->stock, run);
    if (run->outcome != OUTCOME_LOST || !has_been_stopped_for(verifier, 0))
        return;
    run->milliseconds = LAST_RUN_MILLISECONDS;
    execute(verifier, verifier->last_stock, run);
    if (run->outcome == OUTCOME_TIMED_OUT)
        run_reset(run);
}

bool verifier_run(Verifier *verifier, Text script, Manner manner, CrashRecord *crash)
{
    Run *run = &verifier->runs[manner.binary];
    buffer_clear(&run->script);
    buffer_add_text(&run->script, script);
    run->flags = manner.skips_shutdown ? RUN_FRESH : RUN_ALONE;
    run->milliseconds = manner.milliseconds;
    if (manner.binary == BINARY_STOCK)
        execute_on_stock(verifier, run);
    else
        execute(verifier, verifier->sanitized, run);
    return verifier_read(verifier, run, crash);
}

const Run *verifier_last_run(const Verifier *verifier, BinaryKind binary)
{
    return &verifier->runs[binary];
}

static void blame_start(Verifier *verifier, BinaryKind binary)
{
    const Run *run = &verifier->runs[binary];
    Text said = text_of_buffer(&run->error);
    while (said.size > 0 && isspace((unsigned char)said.bytes[said.size - 1]))
        said.size--;
    if (run->outcome == OUTCOME_TIMED_OUT)
        fail(&verifier->error, "it does not end");
    else if (said.size > 0)
        fail(&verifier->error, "%.*s", (int)MIN(said.size, OUTPUT_SHOWN_MAX), said.bytes);
    else
        fail(&verifier->error, "it ends with %s %d",
             run->outcome == OUTCOME_SIGNALLED ? "signal" : "status", run->code);
    fail_within(&verifier->error, "its %s binary cannot run an empty script",
                binary == BINARY_STOCK ? "stock" : "sanitized");
    verifier->has_failed = true;
}

void verifier_try_binaries(Verifier *verifier)
{
    for (BinaryKind binary = BINARY_SANITIZED; binary <= BINARY_STOCK && !verifier->has_failed;
         binary++) {
        CrashRecord crash;
        verifier_run(verifier, NO_TEXT, (Manner){binary, START_MILLISECONDS}, &crash);
        crash_record_free(&crash);
        const Run *run = &verifier->runs[binary];
        bool has_run =
            run->outcome == OUTCOME_RETURNED || (run->outcome == OUTCOME_EXITED && run->code == 0);
        if (!has_run && run->outcome != OUTCOME_LOST)
            blame_start(verifier, binary);
    }
    if (verifier->has_failed)
        fail_within(&verifier->error, "the target is broken (see 'specular target check %s')",
                    verifier->build->target);
    verifier->execs = 0;
}
