#include "worker/oracle/oracle.h"

#include "common/clock.h"

static const Oracle *const ORACLES[] = {&ASAN_ORACLE};

enum {
    DUE_SIZE = 32,
    /* While the variant is compiled: of the programs that are only urgent, and of all. */
    URGENT_BACKLOG_MAX = 8 * 1024,
    BACKLOG_MAX = 32 * 1024,
    DEBT_MICROSECONDS_MAX = 500 * 1000,
    /* A time limit allows for this much more than the usual slowdown. */
    SPARE_SLOWDOWN = 2,
    /* If more than one program in so many ends otherwise than it did, the state is polluted. */
    DIVERGED_PARTS = 4,
    /* After a stop, what slow programs get in all; and what each gets once that is spent. */
    FLUSH_MILLISECONDS = 2000,
    HURRIED_MILLISECONDS = 30,
    DRAIN_MICROSECONDS = 10 * 1000 * 1000,
};

typedef struct {
    Program program;
    uint32_t milliseconds;
    bool returned;
    uint64_t *new_crashes;
} Queued;

typedef struct {
    const Oracle *oracle;
    Runner runner;
    bool is_ready;    /* its variant is there, and those that triage needs */
    double credit;    /* microseconds */
    bool is_polluted; /* some script has polluted the interpreter for those after it */
    Queued *queue;    /* growable; those past `count` only keep their memory */
    size_t count;
    Run runs[BATCH_MAX];
} ActiveOracle;

struct Oracles {
    const Build *build;
    Dedup *dedup;
    const atomic_bool *stop;
    ActiveOracle *active; /* growable */
};

static bool check_readiness(const Oracles *oracles, ActiveOracle *active)
{
    active->is_ready =
        active->is_ready || (build_has_variant(oracles->build, active->oracle->variant) &&
                             dedup_can_triage(oracles->dedup));
    return active->is_ready;
}

Oracles *oracles_new(const Build *build, const Language *language, Dedup *dedup,
                     const atomic_bool *stop)
{
    Oracles *oracles = allocate(sizeof *oracles);
    *oracles = (Oracles){build, dedup, stop};
    /* Without the runtime, one binary serves as every variant, and has seen all that it can. */
    for (size_t i = 0; protocol_has_runtime(build->protocol) && i < COUNT_OF(ORACLES); i++) {
        VariantId variant = ORACLES[i]->variant;
        arrput(oracles->active, (ActiveOracle){ORACLES[i]});
        check_readiness(oracles, &arrlast(oracles->active));
        runner_open(&arrlast(oracles->active).runner, build, language, variant, stop);
    }
    return oracles;
}

void oracles_free(Oracles *oracles)
{
    if (!oracles)
        return;
    array_each (active, oracles->active) {
        array_each (queued, active->queue)
            program_free(&queued->program);
        arrfree(active->queue);
        for (size_t i = 0; i < BATCH_MAX; i++)
            run_free(&active->runs[i]);
        runner_close(&active->runner);
    }
    arrfree(oracles->active);
    free(oracles);
}

bool oracles_check(const Oracles *oracles, Error *error)
{
    array_each (active, oracles->active)
        if (!runner_check(&active->runner, error))
            return false;
    return true;
}

void oracles_credit(Oracles *oracles, uint64_t microseconds)
{
    array_each (active, oracles->active)
        active->credit += active->oracle->share * (double)microseconds;
}

static bool wants(const ActiveOracle *active, const OracleInput *input, Rng *rng)
{
    if (input->is_kept)
        return active->count < BACKLOG_MAX;
    double urgency = active->oracle->urgency(input, rng);
    if (!active->is_ready)
        return urgency > 0 && active->count < URGENT_BACKLOG_MAX;
    return urgency >= 0 && active->credit > -urgency * DEBT_MICROSECONDS_MAX;
}

uint32_t oracles_offer(Oracles *oracles, const OracleInput *input, Rng *rng)
{
    uint32_t cost = 0;
    array_each (active, oracles->active) {
        if (!wants(active, input, rng))
            continue;
        if (active->count == arrlenu(active->queue))
            arrput(active->queue, (Queued){0});
        Queued *queued = &active->queue[active->count++];
        uint32_t slowdown = active->oracle->slowdown;
        program_copy(&queued->program, input->program);
        queued->milliseconds = input->run->request.milliseconds * (slowdown + SPARE_SLOWDOWN);
        queued->returned = input->run->outcome == OUTCOME_RETURNED;
        queued->new_crashes = input->new_crashes;
        cost += slowdown;
    }
    return cost;
}

static bool is_stopped(const Oracles *oracles)
{
    return oracles->stop && *oracles->stop;
}

/* A stop has ended the interpreter, and would end another at once. */
static void run_after_stop(const Oracles *oracles, ActiveOracle *active, size_t count)
{
    Runner runner;
    runner_open(&runner, oracles->build, active->runner.language, active->oracle->variant, NULL);
    for (size_t i = 0, left = FLUSH_MILLISECONDS; i < count; i++) {
        Run *run = &active->runs[i];
        run->request.milliseconds =
            MIN(run->request.milliseconds, MAX(left / 2, HURRIED_MILLISECONDS));
        runner_run(&runner, run, 1);
        left -= MIN(left, run->outcome == OUTCOME_TIMED_OUT ? run->request.milliseconds
                                                            : run->microseconds / 1000);
    }
    active->runner.execs += runner.execs;
    runner_close(&runner);
}

/* The newest programs go first, so that none has to move. */
static void run_batch(const Oracles *oracles, ActiveOracle *active)
{
    if (!check_readiness(oracles, active))
        return;
    size_t count = MIN(active->count, BATCH_MAX), diverged = 0;
    const Queued *batch = active->queue + active->count - count;
    for (size_t i = 0; i < count; i++) {
        runner_write(&active->runner, &active->runs[i], &batch[i].program,
                     i == 0 && active->is_polluted ? RUN_FRESH : 0);
        active->runs[i].request.milliseconds = batch[i].milliseconds;
    }
    uint64_t start = clock_microseconds();
    runner_run(&active->runner, active->runs, count);
    if (is_stopped(oracles))
        run_after_stop(oracles, active, count);
    active->credit -= (double)(clock_microseconds() - start);
    for (size_t i = 0; i < count; i++) {
        const Run *run = &active->runs[i];
        diverged += batch[i].returned && run->outcome != OUTCOME_RETURNED;
        *batch[i].new_crashes += active->oracle->judge(oracles->dedup, &batch[i].program, run);
    }
    active->is_polluted = diverged > count / DIVERGED_PARTS;
    active->count -= count;
}

void oracles_run_if_due(Oracles *oracles)
{
    array_each (active, oracles->active)
        if (active->count >= DUE_SIZE)
            run_batch(oracles, active);
}

bool oracles_have_backlog(const Oracles *oracles)
{
    array_each (active, oracles->active)
        if (active->count > 0)
            return true;
    return false;
}

void oracles_drain(Oracles *oracles)
{
    uint64_t deadline = clock_microseconds() + DRAIN_MICROSECONDS;
    array_each (active, oracles->active)
        while (active->count > 0 && check_readiness(oracles, active) &&
               clock_microseconds() < deadline)
            run_batch(oracles, active);
}

uint64_t oracles_take_execs(Oracles *oracles)
{
    uint64_t execs = 0;
    array_each (active, oracles->active) {
        execs += active->runner.execs;
        active->runner.execs = 0;
    }
    return execs;
}
