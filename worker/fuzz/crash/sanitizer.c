#include "worker/fuzz/crash/sanitizer.h"

#include "common/clock.h"
#include "worker/fuzz/lab.h"

enum { QUEUE_SIZE = 32, SLOWDOWN = 8, DIVERGED_MAX = QUEUE_SIZE / 4 };

/* Of the time that is spent elsewhere. */
static const double SHARE = 0.2;

typedef struct {
    Program program;
    bool returned;
    uint64_t *crashes;
} Queued;

struct Sanitizer {
    Lab lab;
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
    lab_open(&sanitizer->lab, build, language, BINARY_SANITIZED, stop);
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
    lab_close(&sanitizer->lab);
    free(sanitizer);
}

bool sanitizer_check(const Sanitizer *sanitizer, Error *error)
{
    return !sanitizer || lab_check(&sanitizer->lab, error);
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

static void run_queue(Sanitizer *sanitizer)
{
    uint64_t start = clock_microseconds();
    lab_run(&sanitizer->lab, sanitizer->runs, sanitizer->count);
    sanitizer->credit -= (double)(clock_microseconds() - start);
    size_t diverged = 0;
    for (size_t i = 0; i < sanitizer->count; i++) {
        const Queued *queued = &sanitizer->queue[i];
        const Run *run = &sanitizer->runs[i];
        diverged += queued->returned && run->outcome != OUTCOME_RETURNED;
        *queued->crashes += triage_sanitized_run(sanitizer->triage, &queued->program, run);
    }
    sanitizer->is_broken = diverged > DIVERGED_MAX;
    sanitizer->count = 0;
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
    lab_write(&sanitizer->lab, run, program,
              sanitizer->count == 0 && sanitizer->is_broken ? RUN_FRESH : 0);
    run->milliseconds = fast_run->milliseconds * SLOWDOWN;
    if (++sanitizer->count == QUEUE_SIZE)
        run_queue(sanitizer);
}

uint64_t sanitizer_take_execs(Sanitizer *sanitizer)
{
    uint64_t execs = sanitizer ? sanitizer->lab.execs : 0;
    if (sanitizer)
        sanitizer->lab.execs = 0;
    return execs;
}
