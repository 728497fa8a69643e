#include "worker/triage/screening.h"

#include "common/clock.h"
#include "common/hash.h"
#include "common/log.h"

enum {
    DUE_SIZE = 32,
    BATCH_MICROSECONDS = 50 * 1000, /* a slow oracle gets smaller batches */
    /* While the variant is compiled: of the programs that are only urgent, and of all. */
    URGENT_BACKLOG_MAX = 8 * 1024,
    BACKLOG_MAX = 32 * 1024,
    SHORT_QUEUE_MAX = 48,
    IDLE_MICROSECONDS = 2 * BATCH_MICROSECONDS, /* of credit that an oracle has not spent */
    DEBT_MICROSECONDS_MAX = 500 * 1000,
    CREDIT_MICROSECONDS_MAX = 1000 * 1000,
    FREE_TRIAGE_MICROSECONDS = 2000 * 1000,
    /* A time limit allows for this much more than the usual slowdown. */
    SPARE_SLOWDOWN = 2,
    /* If more than one program in so many ends otherwise than it did, the state is polluted. */
    DIVERGED_PARTS = 4,
    /* After a stop, what slow programs get in all; and what each gets once that is spent. */
    FLUSH_MILLISECONDS = 2000,
    HURRIED_MILLISECONDS = 30,
    DRAIN_MICROSECONDS = 10 * 1000 * 1000,
    /* An oracle's yield is reckoned as if it had found one more bug in this much more time. */
    PRIOR_MICROSECONDS = 20 * 1000 * 1000,
};

/* This part of each oracle's share is fixed, and the rest goes by yield. */
static const double FIXED_PART = 0.5;

/* Every oracle may have all of the corpus in its queue, so they share one copy. */
typedef struct {
    Program program;
    size_t users;
} SharedProgram;

typedef struct {
    SharedProgram *shared;
    uint64_t id; /* if it is kept */
    uint32_t milliseconds;
    bool returned;
    bool is_paid_for;
    uint64_t *new_crashes;
} Queued;

/* A suspect that waits for triage. */
typedef struct {
    Suspect suspect;
    Queued origin;
    Buffer script; /* the suspect's own, or else its program's */
} Held;

typedef struct {
    const Oracle *oracle;
    Screen screen;
    bool is_ready; /* its variants are there, and those that triage needs */
    double share;
    double credit; /* microseconds */
    size_t batch_size;
    bool is_polluted; /* some script has polluted the interpreter for those after it */
    Queued *queue;    /* growable; those past `count` are unused */
    size_t count;
    size_t admitted; /* programs that are not kept, since the last batch */
    Held *held;      /* growable */
    OracleCount unsent;
} ActiveOracle;

struct Oracles {
    const Build *build;
    FuzzState *state;
    Dedup *dedup;
    ActiveOracle *active; /* growable; the crash oracle is the first */
    Runner runners[VARIANT_COUNT];
    const Oracle *last_users[VARIANT_COUNT];
    Run runs[BATCH_MAX];
};

/* The crash oracle runs every kept program at once, whatever that costs. The others take their
 * time. */
static bool is_essential(const ActiveOracle *active)
{
    return active->oracle == &CRASH_ORACLE;
}

static bool check_readiness(const Oracles *oracles, ActiveOracle *active)
{
    if (!active->is_ready || !is_essential(active))
        active->is_ready = !active->screen.objection &&
                           oracle_is_ready(active->oracle, oracles->build) &&
                           dedup_can_triage(oracles->dedup);
    return active->is_ready;
}

static bool may_get_variant(const Build *build, VariantId variant)
{
    return !VARIANTS[variant].base || build->variants[variant].inputs;
}

Oracles *oracles_new(const Build *build, FuzzState *state, Dedup *dedup, bool is_plain)
{
    Oracles *oracles = allocate(sizeof *oracles);
    oracles->build = build;
    oracles->state = state;
    oracles->dedup = dedup;
    for (const Oracle *const *each = ORACLES; *each && protocol_has_runtime(build->protocol);
         each++) {
        const Oracle *oracle = *each;
        Runner *runner = &oracles->runners[oracle->screening_variant];
        if ((is_plain && oracle != &CRASH_ORACLE && oracle != &AGAINST_ORACLE) ||
            !may_get_variant(build, oracle->screening_variant))
            continue;
        if (!runner->executor)
            runner_open(runner, build, &state->language, oracle->screening_variant, state->stop);
        Screen screen = {state, runner, triage_replayer(dedup_triage(dedup))};
        arrput(oracles->active, ((ActiveOracle){oracle, screen, .batch_size = 1}));
    }
    oracles_weigh(oracles, NULL);
    return oracles;
}

static void release(SharedProgram *shared)
{
    if (--shared->users > 0)
        return;
    program_free(&shared->program);
    free(shared);
}

static void drop_newest(ActiveOracle *active, size_t count)
{
    for (; count > 0; count--)
        release(active->queue[--active->count].shared);
}

static void drop_held(ActiveOracle *active)
{
    array_each (held, active->held) {
        free(held->suspect.script);
        free(held->suspect.site);
        release(held->origin.shared);
        buffer_free(&held->script);
    }
    arrfree(active->held);
}

void oracles_free(Oracles *oracles)
{
    if (!oracles)
        return;
    array_each (active, oracles->active) {
        drop_newest(active, active->count);
        drop_held(active);
        arrfree(active->queue);
        arrfree(active->screen.suspects);
    }
    for (size_t i = 0; i < BATCH_MAX; i++)
        run_free(&oracles->runs[i]);
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++)
        runner_close(&oracles->runners[variant]);
    arrfree(oracles->active);
    free(oracles);
}

bool oracles_check(const Oracles *oracles, Error *error)
{
    return runner_check(&oracles->runners[CRASH_ORACLE.screening_variant], error);
}

static double weight_by_yield(const ActiveOracle *active, const OracleCount *totals)
{
    OracleCount total = {0};
    array_each (count, totals)
        if (strcmp(count->name, active->oracle->name) == 0)
            total = *count;
    return active->oracle->share * (double)(total.bugs + 1) /
           (double)(total.microseconds + PRIOR_MICROSECONDS);
}

void oracles_weigh(Oracles *oracles, const OracleCount *totals)
{
    double shares = 0, weights = 0;
    array_each (active, oracles->active) {
        if (!check_readiness(oracles, active) || active->oracle->has_fixed_share)
            continue;
        shares += active->oracle->share;
        weights += weight_by_yield(active, totals);
    }
    array_each (active, oracles->active)
        active->share =
            !active->is_ready || active->oracle->has_fixed_share
                ? active->oracle->share
                : FIXED_PART * active->oracle->share +
                      (1 - FIXED_PART) * shares * weight_by_yield(active, totals) / weights;
}

void oracles_credit(Oracles *oracles, uint64_t microseconds)
{
    array_each (active, oracles->active)
        active->credit =
            MIN(active->credit + active->share * (double)microseconds, CREDIT_MICROSECONDS_MAX);
}

static bool is_retired(const Oracles *oracles, const ActiveOracle *active)
{
    const Oracle *oracle = active->oracle;
    return active->screen.objection ||
           (!active->is_ready && oracle->is_needed && !oracle->is_needed(oracles->build));
}

static uint32_t bit_of(const ActiveOracle *active)
{
    int place = 0;
    while (ORACLES[place] != active->oracle)
        place++;
    return 1U << place;
}

static bool wants(const Oracles *oracles, ActiveOracle *active, const OracleInput *input, Rng *rng)
{
    if (active->oracle->spots)
        return active->count < DUE_SIZE && active->oracle->spots(&active->screen, input->run);
    if (input->is_kept)
        return !(input->judged_by & bit_of(active)) && active->count < BACKLOG_MAX &&
               !is_retired(oracles, active);
    if (input->needs_sanitizer && is_essential(active) && active->is_ready)
        return true;
    const Oracle *oracle = active->oracle;
    double urgency = input->traits & oracle->wanted_traits ? 1
                     : oracle->urgency                     ? oracle->urgency(input, rng)
                                                           : 0;
    if (!active->is_ready)
        return urgency > 0 && is_essential(active) && active->count < URGENT_BACKLOG_MAX;
    if (is_essential(active))
        return urgency >= 0 && active->credit > -urgency * DEBT_MICROSECONDS_MAX;
    /* Urgent programs leave half of each batch to a backlog, and the others only fill idle time. */
    if (urgency > 0)
        return active->count < SHORT_QUEUE_MAX ||
               (active->admitted < active->batch_size / 2 && active->count < BACKLOG_MAX);
    return urgency == 0 && active->credit > IDLE_MICROSECONDS && active->count < active->batch_size;
}

uint32_t oracles_offer(Oracles *oracles, const OracleInput *input, Rng *rng)
{
    uint32_t cost = 0;
    SharedProgram *shared = NULL;
    array_each (active, oracles->active) {
        if (!wants(oracles, active, input, rng))
            continue;
        if (active->count == arrlenu(active->queue))
            arrput(active->queue, (Queued){0});
        Queued *queued = &active->queue[active->count++];
        uint32_t slowdown = active->oracle->slowdown;
        if (!shared) {
            shared = allocate(sizeof *shared);
            program_copy(&shared->program, input->program);
        }
        shared->users++;
        queued->shared = shared;
        queued->id = input->id;
        active->admitted += !input->is_kept;
        queued->is_paid_for = input->needs_sanitizer && is_essential(active);
        queued->milliseconds = input->run->request.milliseconds * (slowdown + SPARE_SLOWDOWN);
        queued->returned = input->run->outcome == OUTCOME_RETURNED;
        queued->new_crashes = input->new_crashes;
        cost += is_essential(active) ? slowdown : 0;
    }
    return cost;
}

static bool is_stopped(const Oracles *oracles)
{
    return oracles->state->stop && *oracles->state->stop;
}

/* A stop has ended the interpreter, and would end another at once. */
static void run_after_stop(Oracles *oracles, size_t count)
{
    Runner runner;
    runner_open(&runner, oracles->build, &oracles->state->language, CRASH_ORACLE.screening_variant,
                NULL);
    for (size_t i = 0, left = FLUSH_MILLISECONDS; i < count; i++) {
        Run *run = &oracles->runs[i];
        run->request.milliseconds =
            MIN(run->request.milliseconds, MAX(left / 2, HURRIED_MILLISECONDS));
        runner_run(&runner, run, 1);
        left -= MIN(left, run->outcome == OUTCOME_TIMED_OUT ? run->request.milliseconds
                                                            : run->microseconds / 1000);
    }
    oracles->runners[CRASH_ORACLE.screening_variant].execs += runner.execs;
    runner_close(&runner);
}

static void count_bugs(ActiveOracle *active, const Queued *origin, uint32_t new_bugs)
{
    *origin->new_crashes += new_bugs;
    active->unsent.bugs += new_bugs;
}

static void hold_suspects(ActiveOracle *active, const Queued *origin, const Run *run)
{
    array_each (suspect, active->screen.suspects) {
        Held held = {*suspect, *origin};
        buffer_add_text(&held.script, suspect->script ? text_of(suspect->script)
                                                      : text_of_buffer(&run->request.script));
        origin->shared->users++;
        arrput(active->held, held);
    }
    array_clear(active->screen.suspects);
}

static void triage_held(Oracles *oracles, ActiveOracle *active)
{
    array_each (held, active->held) {
        const Program *program = held->suspect.script ? NULL : &held->origin.shared->program;
        uint64_t start = clock_microseconds();
        uint32_t new_bugs = dedup_add_suspect(oracles->dedup, active->oracle, program,
                                              text_of_buffer(&held->script), &held->suspect);
        /* As with a crash, no share pays for the triage of a new bug, unless that is slow. */
        active->credit += (double)MIN(clock_microseconds() - start,
                                      (uint64_t)new_bugs * FREE_TRIAGE_MICROSECONDS);
        count_bugs(active, &held->origin, new_bugs);
    }
    drop_held(active);
}

static void judge(Oracles *oracles, ActiveOracle *active, const Queued *queued, const Run *run)
{
    const Oracle *oracle = active->oracle;
    const Program *program = &queued->shared->program;
    Screen *screen = &active->screen;
    if (is_essential(active))
        count_bugs(active, queued,
                   dedup_add_run(oracles->dedup, oracle->screening_variant, program, run, NULL));
    else if (run->outcome != OUTCOME_LOST && !screen->objection)
        oracle->judge(screen, program, run);
    hold_suspects(active, queued, run);
    if (!screen->is_in_doubt)
        triage_held(oracles, active);
}

/* That is said once for all threads. */
static void retire(const Oracles *oracles, ActiveOracle *active)
{
    static _Atomic uint64_t last_said[32];
    uint64_t news = hash_string(hash_string(0, active->oracle->name), oracles->build->hash);
    if (atomic_exchange(&last_said[news % COUNT_OF(last_said)], news) != news)
        log_line(LOG_PROGRESS, "%s does without the %s oracle: %s", oracles->build->target,
                 active->oracle->name, active->screen.objection);
    active->is_ready = false;
    drop_newest(active, active->count);
    drop_held(active);
}

static void screen_batch(Oracles *oracles, ActiveOracle *active, const Queued *batch, size_t count)
{
    const Oracle *oracle = active->oracle;
    Runner *runner = active->screen.runner;
    const Oracle **last_user = &oracles->last_users[oracle->screening_variant];
    bool starts_afresh = active->is_polluted || *last_user != oracle;
    *last_user = oracle;
    for (size_t i = 0; i < count; i++) {
        Run *run = &oracles->runs[i];
        runner_write(runner, run, &batch[i].shared->program,
                     oracle->run_flags | (i == 0 && starts_afresh ? RUN_FRESH : 0));
        run->request.milliseconds = batch[i].milliseconds;
        run->request.experiment = oracle->experiment;
    }
    runner_run(runner, oracles->runs, count);
    if (is_stopped(oracles) && is_essential(active))
        run_after_stop(oracles, count);
    if (runner->has_failed && !is_essential(active))
        active->screen.objection = runner->error.message;
}

static bool has_time(const Oracles *oracles, const ActiveOracle *active, uint64_t start,
                     size_t judged)
{
    double spent = (double)(clock_microseconds() - start);
    return !is_stopped(oracles) && (judged == 0 || spent < active->credit + DEBT_MICROSECONDS_MAX);
}

/* The newest programs go first, so that none has to move. */
static void run_batch(Oracles *oracles, ActiveOracle *active)
{
    size_t count = MIN(active->count, is_essential(active) ? BATCH_MAX : active->batch_size);
    size_t diverged = 0, judged = 0, paid = 0;
    const Queued *batch = active->queue + active->count - count;
    uint64_t start = clock_microseconds();
    screen_batch(oracles, active, batch, count);
    uint64_t screened = clock_microseconds();
    /* The crash oracle's runs are a history, and the others may run out of time half-way. */
    for (; judged < count && (is_essential(active) || has_time(oracles, active, start, judged));
         judged++) {
        size_t at = is_essential(active) ? judged : count - 1 - judged;
        diverged += batch[at].returned && oracles->runs[at].outcome != OUTCOME_RETURNED;
        paid += batch[at].is_paid_for;
        judge(oracles, active, &batch[at], &oracles->runs[at]);
    }
    uint64_t fitting = judged * BATCH_MICROSECONDS / (clock_microseconds() - start + 1);
    active->batch_size = MAX(1, MIN(MIN(fitting, 2 * active->batch_size), BATCH_MAX / 2));
    /* Triage has a share of its own for crashes, and none for the others' suspects. */
    uint64_t time = (is_essential(active) ? screened : clock_microseconds()) - start;
    active->credit -= (double)time * (double)(count - paid) / (double)count;
    active->unsent.microseconds += time;
    active->unsent.programs += judged;
    /* Those that are left run again, and UBSan reports a place only once in a process. */
    active->is_polluted = diverged > count / DIVERGED_PARTS || judged < count;
    drop_newest(active, judged);
    active->admitted = 0;
    if (active->screen.objection)
        retire(oracles, active);
}

static bool is_due(const ActiveOracle *active)
{
    if (is_essential(active))
        return active->count >= DUE_SIZE;
    return active->count > 0 &&
           active->credit > (active->count >= active->batch_size ? 0 : BATCH_MICROSECONDS);
}

void oracles_run_if_due(Oracles *oracles)
{
    array_each (active, oracles->active)
        if (is_due(active) &&
            (is_essential(active) ? check_readiness(oracles, active) : active->is_ready))
            run_batch(oracles, active);
}

bool oracles_have_backlog(const Oracles *oracles)
{
    return oracles->active && oracles->active->count > 0;
}

void oracles_drain(Oracles *oracles)
{
    uint64_t deadline = clock_microseconds() + DRAIN_MICROSECONDS;
    while (oracles_have_backlog(oracles) && check_readiness(oracles, oracles->active) &&
           clock_microseconds() < deadline)
        run_batch(oracles, oracles->active);
}

static void add_to_backlog(Backlog **backlog, const ActiveOracle *active, const Queued *queued)
{
    uint64_t id = queued->id;
    if (id == 0)
        return;
    uint32_t waiting = hmget(*backlog, id) | bit_of(active);
    hmput(*backlog, id, waiting);
}

Backlog *oracles_unjudged(const Oracles *oracles)
{
    Backlog *backlog = NULL;
    array_each (active, oracles->active) {
        if (is_retired(oracles, active))
            continue;
        for (size_t i = 0; i < active->count; i++)
            add_to_backlog(&backlog, active, &active->queue[i]);
        array_each (held, active->held)
            add_to_backlog(&backlog, active, &held->origin);
    }
    return backlog;
}

uint64_t oracles_take_counts(Oracles *oracles, Counters *counters)
{
    uint64_t time = 0;
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++) {
        counters->execs += oracles->runners[variant].execs;
        oracles->runners[variant].execs = 0;
    }
    array_each (active, oracles->active) {
        if (active->unsent.microseconds == 0)
            continue;
        time += active->unsent.microseconds;
        active->unsent.name = string_copy(active->oracle->name);
        arrput(counters->oracles, active->unsent);
        active->unsent = (OracleCount){0};
    }
    return time;
}
