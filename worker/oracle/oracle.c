#include "worker/oracle/oracle.h"

#include "common/clock.h"
#include "worker/exec/runner.h"

enum {
    DUE_SIZE = 32,
    QUEUE_SIZE = DUE_SIZE + SANITIZER_ADDITIONS_MAX,
    SLOWDOWN = 8,
    DIVERGED_PARTS = 4,
    /* After a stop, what slow programs get in all; and what each gets once that is spent. */
    FLUSH_MILLISECONDS = 2000,
    HURRIED_MILLISECONDS = 30,
};

/* Of the time that is spent elsewhere. */
static const double SHARE = 0.2;

typedef struct {
    Program program;
    bool returned;
    uint64_t *crashes;
} Queued;

struct Sanitizer {
    const Build *build;
    const atomic_bool *stop;
    Runner runner;
    Triage *triage;
    double credit;  /* microseconds */
    bool is_broken; /* some script has spoilt the interpreter for those after it */
    size_t count;
    Queued queue[QUEUE_SIZE];
    Run runs[QUEUE_SIZE];
};

Sanitizer *sanitizer_new(const Build *build, const Language *language, Triage *triage,
                         const atomic_bool *stop)
{
    if (build->protocol != PROTOCOL_DRIVER)
        return NULL;
    Sanitizer *sanitizer = allocate(sizeof *sanitizer);
    runner_open(&sanitizer->runner, build, language, VARIANT_SANITIZED, stop);
    sanitizer->build = build;
    sanitizer->stop = stop;
    sanitizer->triage = triage;
    return sanitizer;
}

void sanitizer_free(Sanitizer *sanitizer)
{
    if (!sanitizer)
        return;
    for (size_t i = 0; i < QUEUE_SIZE; i++) {
        program_free(&sanitizer->queue[i].program);
        run_free(&sanitizer->runs[i]);
    }
    runner_close(&sanitizer->runner);
    free(sanitizer);
}

bool sanitizer_check(const Sanitizer *sanitizer, Error *error)
{
    return !sanitizer || runner_check(&sanitizer->runner, error);
}

void sanitizer_credit(Sanitizer *sanitizer, uint64_t microseconds)
{
    if (sanitizer)
        sanitizer->credit += SHARE * (double)microseconds;
}

bool sanitizer_has_credit(const Sanitizer *sanitizer, double urgency)
{
    enum { DEBT_MICROSECONDS_MAX = 500 * 1000 };
    return sanitizer && sanitizer->credit > -urgency * DEBT_MICROSECONDS_MAX;
}

static bool is_stopped(const Sanitizer *sanitizer)
{
    return sanitizer->stop && *sanitizer->stop;
}

static void judge_queue(Sanitizer *sanitizer)
{
    size_t diverged = 0;
    for (size_t i = 0; i < sanitizer->count; i++) {
        const Queued *queued = &sanitizer->queue[i];
        const Run *run = &sanitizer->runs[i];
        diverged += queued->returned && run->outcome != OUTCOME_RETURNED;
        *queued->crashes += triage_sanitized_run(sanitizer->triage, &queued->program, run);
    }
    sanitizer->is_broken = diverged > sanitizer->count / DIVERGED_PARTS;
    sanitizer->count = 0;
}

void sanitizer_run_if_due(Sanitizer *sanitizer)
{
    if (!sanitizer || sanitizer->count < DUE_SIZE)
        return;
    uint64_t start = clock_microseconds();
    runner_run(&sanitizer->runner, sanitizer->runs, sanitizer->count);
    sanitizer->credit -= (double)(clock_microseconds() - start);
    if (!is_stopped(sanitizer))
        judge_queue(sanitizer);
}

/* A stop has ended the interpreter, and would end another at once. */
static void run_after_stop(Sanitizer *sanitizer)
{
    Runner runner;
    runner_open(&runner, sanitizer->build, sanitizer->runner.language, VARIANT_SANITIZED, NULL);
    for (size_t i = 0, left = FLUSH_MILLISECONDS; i < sanitizer->count; i++) {
        Run *run = &sanitizer->runs[i];
        run->request.milliseconds =
            MIN(run->request.milliseconds, MAX(left / 2, HURRIED_MILLISECONDS));
        runner_run(&runner, run, 1);
        left -= MIN(left, run->outcome == OUTCOME_TIMED_OUT ? run->request.milliseconds
                                                            : run->microseconds / 1000);
    }
    sanitizer->runner.execs += runner.execs;
    runner_close(&runner);
}

void sanitizer_flush(Sanitizer *sanitizer)
{
    if (!sanitizer || sanitizer->count == 0)
        return;
    if (is_stopped(sanitizer))
        run_after_stop(sanitizer);
    else
        runner_run(&sanitizer->runner, sanitizer->runs, sanitizer->count);
    judge_queue(sanitizer);
}

void sanitizer_add(Sanitizer *sanitizer, const Program *program, const Run *fast_run,
                   uint64_t *crashes)
{
    if (!sanitizer)
        return;
    Queued *queued = &sanitizer->queue[sanitizer->count];
    Run *run = &sanitizer->runs[sanitizer->count];
    program_copy(&queued->program, program);
    queued->returned = fast_run->outcome == OUTCOME_RETURNED;
    queued->crashes = crashes;
    runner_write(&sanitizer->runner, run, program,
                 sanitizer->count == 0 && sanitizer->is_broken ? RUN_FRESH : 0);
    run->request.milliseconds = fast_run->request.milliseconds * SLOWDOWN;
    sanitizer->count++;
}

uint64_t sanitizer_take_execs(Sanitizer *sanitizer)
{
    uint64_t execs = sanitizer ? sanitizer->runner.execs : 0;
    if (sanitizer)
        sanitizer->runner.execs = 0;
    return execs;
}
