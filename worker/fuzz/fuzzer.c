/* The loop: write a batch of mutants, run them, and learn from each. */
#include "worker/fuzz/fuzzer.h"

#include <unistd.h>

#include "common/clock.h"
#include "worker/learn/learn.h"
#include "worker/mutate/repair.h"
#include "worker/mutate/scheduler.h"
#include "worker/stage/stages.h"
#include "worker/triage/screening.h"

enum {
    BATCH_SIZE = 64,
    BATCH_MICROSECONDS = 50 * 1000, /* a slow interpreter gets smaller batches */
    COUNT_MICROSECONDS = 250 * 1000,
    COUNTS_PER_ATTRIBUTE_COUNT = 12,
    /* The time limit, as a multiple of the usual program's time and of the parent's. */
    USUAL_TIMES = 10,
    PARENT_TIMES = 3,
    MILLISECONDS_MIN = 2,
    RERUN_TIMES = 3,
    STAGE_TIMES = 3, /* their programs have loops and large operands */
    /* Stages build on signatures, and until then small programs find the same edges for less. */
    PROGRAMS_BEFORE_STAGES = 20 * 1000,
    UNJUDGED_MILLISECONDS = 20,
    /* What the fuzzer spends on a program besides its run, and what a crash costs. */
    OVERHEAD_MICROSECONDS = 15,
    RESTART_MICROSECONDS = 2000,
    AIMED_ATTEMPTS = 16, /* to write a mutant that follows its lead */
    WIND_DOWN_NAP_MICROSECONDS = 10 * 1000,
};

_Static_assert((int)BATCH_SIZE < BATCH_MAX, "an oracle must be able to catch up");

static const double USUAL_TIME_INERTIA = 0.995;

struct Fuzzer {
    const atomic_bool *stop;
    const atomic_bool *wind_down;
    Rng rng;
    FuzzState state;
    Generator generator;
    Evaluator evaluator;
    Scheduler scheduler;
    Repairs *repairs;
    Dedup *dedup;
    Oracles *oracles;
    Stages *stages;

    double usual_microseconds;
    uint64_t *judging;         /* the ids of the unjudged programs that the oracles have queued */
    uint64_t unjudged_crashes; /* which no mutator is credited with */
    Counters unsent;
    uint64_t unsent_bugs; /* that the fast variant has shown */
    uint64_t counted_at;  /* by clock_microseconds() */
    size_t counts_sent;
    Testcase testcases[BATCH_SIZE];
    Run runs[BATCH_SIZE];
};

static bool start(Fuzzer *fuzzer, const Build *build, FuzzOptions options, Error *error)
{
    FuzzState *state = &fuzzer->state;
    state->model->without = fuzzer->scheduler.without = options.without;
    state->focus = focus_new(build, state->model, options.focus);
    if (!(options.without & FEATURE_DICTIONARY))
        dictionary_read_binary(&state->model->dictionary, build);
    if (!(options.without & FEATURE_COMPARISONS))
        state->model->comparisons = comparisons_new(build);
    fuzzer->repairs = repairs_new(&state->language, error);
    fuzzer->generator = (Generator){state->model, state->corpus, &fuzzer->rng, fuzzer->repairs};
    fuzzer->evaluator = (Evaluator){state};
    fuzzer->stages = stages_new(state, &fuzzer->rng);
    fuzzer->dedup = dedup_new(build, state, fuzzer->stop);
    fuzzer->oracles = oracles_new(build, state, fuzzer->dedup, options.without & FEATURE_ORACLES);
    for (size_t i = 0; i < BATCH_SIZE; i++)
        fuzzer->testcases[i].run = &fuzzer->runs[i];
    dedup_watch(fuzzer->dedup, &state->runner);
    bool ok =
        fuzzer->repairs && dedup_check(fuzzer->dedup, error) && learn_interpreter(state, error);
    fuzzer->usual_microseconds = state->trivial_microseconds;
    return ok;
}

Fuzzer *fuzzer_new(const Build *build, SyncPort port, FuzzOptions options, const atomic_bool *stop,
                   Error *error)
{
    Fuzzer *fuzzer = allocate(sizeof *fuzzer);
    fuzzer->stop = stop;
    fuzzer->wind_down = options.wind_down;
    fuzzer->rng.state = options.seed;
    if (state_open(&fuzzer->state, build, port, stop, error) &&
        start(fuzzer, build, options, error))
        return fuzzer;
    fuzzer_free(fuzzer);
    return NULL;
}

void fuzzer_free(Fuzzer *fuzzer)
{
    if (!fuzzer)
        return;
    for (size_t i = 0; i < BATCH_SIZE; i++) {
        testcase_free(&fuzzer->testcases[i]);
        run_free(&fuzzer->runs[i]);
    }
    stages_free(fuzzer->stages);
    oracles_free(fuzzer->oracles);
    dedup_free(fuzzer->dedup);
    evaluator_free(&fuzzer->evaluator);
    repairs_free(fuzzer->repairs);
    generator_free(&fuzzer->generator);
    state_close(&fuzzer->state);
    counters_free(&fuzzer->unsent);
    arrfree(fuzzer->judging);
    free(fuzzer);
}

const Model *fuzzer_model(const Fuzzer *fuzzer)
{
    return fuzzer->state.model;
}

static uint32_t time_limit(const Fuzzer *fuzzer, const CorpusEntry *parent)
{
    double microseconds = MAX(USUAL_TIMES * fuzzer->usual_microseconds,
                              parent ? PARENT_TIMES * parent->microseconds : 0);
    return MAX(MILLISECONDS_MIN, (uint32_t)(microseconds / 1000) + 1);
}

static void write_testcase(Fuzzer *fuzzer, Testcase *testcase)
{
    Lead *lead = &testcase->mutant.lead;
    *lead = focus_pick(fuzzer->state.focus, &fuzzer->rng);
    for (int attempts = 1;; attempts++) {
        testcase->mutator = scheduler_pick(&fuzzer->scheduler, &fuzzer->rng);
        if (mutator_write(testcase->mutator, &fuzzer->generator, &testcase->mutant) &&
            !known_causes_skip(&fuzzer->state.crashes.causes, &testcase->mutant.program,
                               &fuzzer->rng))
            break;
        if (attempts == AIMED_ATTEMPTS) {
            focus_charge(*lead, 1);
            *lead = (Lead){0};
        }
    }
    testcase_prepare(testcase, &fuzzer->state.runner, &fuzzer->rng);
    testcase->run->request.milliseconds =
        time_limit(fuzzer, testcase->mutant.parent) + testcase->mutant.milliseconds;
}

static uint64_t cost_of(const Run *run)
{
    if (run->outcome == OUTCOME_TIMED_OUT)
        return (run->request.milliseconds + 1) * 1000ULL;
    if (run->outcome > OUTCOME_RAISED)
        return RESTART_MICROSECONDS;
    return OVERHEAD_MICROSECONDS + MIN(run->microseconds, run->request.milliseconds * 1000);
}

static void count_known_calls(const Testcase *testcase, MutatorCount *count)
{
    array_each (call, testcase->mutant.calls) {
        CallResult result = call->signature ? testcase_call_result(testcase, call) : CALL_UNREACHED;
        count->known_calls += result != CALL_UNREACHED;
        count->known_successes += result == CALL_SUCCEEDED;
    }
}

/* `reruns` is the further work that the testcase caused, counted in runs of an average program. */
static void count_testcase(Fuzzer *fuzzer, const Testcase *testcase, Evaluation evaluation,
                           bool is_new_crash, uint64_t reruns)
{
    const Run *run = testcase->run;
    bool is_valid = run->outcome == OUTCOME_RETURNED && !testcase->mutant.may_catch;
    uint64_t cost = cost_of(run) + (uint64_t)((double)reruns * fuzzer->usual_microseconds);
    /* A stage's programs catch their exceptions, or are meant to raise. */
    bool is_mutant = testcase->mutator->write;
    fuzzer->unsent.programs += is_mutant;
    fuzzer->unsent_bugs += is_new_crash;
    fuzzer->unsent.valid += is_valid && is_mutant;
    fuzzer->unsent.timeouts += run->outcome == OUTCOME_TIMED_OUT;
    MutatorCount count = {
        NULL, 1, is_valid, cost, evaluation.new_edges, evaluation.new_types, is_new_crash};
    count_known_calls(testcase, &count);
    scheduler_note(&fuzzer->scheduler, testcase->mutator, count);
    /* Reducing a find is no reason to turn away from what led to it. */
    focus_charge(testcase->mutant.lead,
                 (double)cost_of(run) / (OVERHEAD_MICROSECONDS + fuzzer->usual_microseconds));
    if (is_valid && is_mutant)
        fuzzer->usual_microseconds =
            USUAL_TIME_INERTIA * fuzzer->usual_microseconds +
            (1 - USUAL_TIME_INERTIA) * MIN(run->microseconds, 3 * fuzzer->usual_microseconds + 1);
    CorpusEntry *parent = testcase->mutant.parent;
    if (parent) {
        parent->children++;
        parent->valid_children += is_valid;
        parent->costly_children += run->outcome > OUTCOME_RAISED;
        parent->kept_children += evaluation.is_kept;
    }
}

/* Returns whether its program is kept. */
static bool judge_testcase(Fuzzer *fuzzer, Testcase *testcase, bool needs_sanitizer)
{
    const Mutant *mutant = &testcase->mutant;
    Outcome outcome = testcase->run->outcome;
    if (outcome == OUTCOME_LOST)
        return false;
    uint64_t execs_before = fuzzer->state.runner.execs;
    fuzzer->state.runner.milliseconds = RERUN_TIMES * testcase->run->request.milliseconds;
    Evaluation evaluation = learn_from_testcase(&fuzzer->evaluator, testcase, &fuzzer->rng);
    repairs_offer(fuzzer->repairs, testcase);
    stages_observe(fuzzer->stages, testcase);
    known_causes_count(&fuzzer->state.crashes.causes, &mutant->program,
                       runner_may_have_crashed(testcase->run));
    /* A program with a probe runs only beside the prelude, so it matters only if it crashed. */
    bool is_plain = !mutant->probe.attribute;
    bool is_new_crash =
        (is_plain || runner_may_have_crashed(testcase->run)) &&
        dedup_add_run(fuzzer->dedup, VARIANT_FAST, &mutant->program, testcase->run,
                      arrlen(mutant->calls) > 0 ? arrlast(mutant->calls).attribute : NULL);
    uint64_t reruns = fuzzer->state.runner.execs - execs_before;
    if (is_plain && outcome <= OUTCOME_RAISED) {
        const Mutator *mutator = testcase->mutator;
        OracleInput input = {&mutant->program,
                             testcase->run,
                             evaluation.is_kept,
                             mutator->targets_memory_bugs,
                             &fuzzer->scheduler.stats[mutator - mutators].late_crashes,
                             evaluation.kept_id,
                             .needs_sanitizer = needs_sanitizer,
                             .traits = mutant->traits};
        reruns += oracles_offer(fuzzer->oracles, &input, &fuzzer->rng);
    }
    count_testcase(fuzzer, testcase, evaluation, is_new_crash, reruns);
    return evaluation.is_kept;
}

static void run_batch(Fuzzer *fuzzer)
{
    size_t count =
        MIN(BATCH_SIZE, 1 + (size_t)(BATCH_MICROSECONDS / (fuzzer->usual_microseconds + 1)));
    uint64_t start_time = clock_microseconds();
    for (size_t i = 0; i < count; i++)
        write_testcase(fuzzer, &fuzzer->testcases[i]);
    runner_run(&fuzzer->state.runner, fuzzer->runs, count);
    oracles_credit(fuzzer->oracles, clock_microseconds() - start_time);
    for (size_t i = 0; i < count; i++)
        judge_testcase(fuzzer, &fuzzer->testcases[i], false);
    oracles_run_if_due(fuzzer->oracles);
    if (fuzzer->scheduler.programs >= PROGRAMS_BEFORE_STAGES)
        stages_credit(fuzzer->stages, clock_microseconds() - start_time);
}

/* Returns the time of their runs, with an estimate of those under the sanitizer. */
static uint64_t run_planned(Fuzzer *fuzzer, const Mutator *mutator, PlannedProgram *planned,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Testcase *testcase = &fuzzer->testcases[i];
        generator_start(&fuzzer->generator, &testcase->mutant);
        program_copy(&testcase->mutant.program, &planned[i].program);
        testcase->mutant.traits = planned[i].traits;
        testcase->mutant.lead = (Lead){0};
        testcase->mutator = mutator;
        testcase_prepare(testcase, &fuzzer->state.runner, &fuzzer->rng);
        testcase->run->request.milliseconds = planned[i].milliseconds;
    }
    uint64_t start_time = clock_microseconds();
    runner_run(&fuzzer->state.runner, fuzzer->runs, count);
    uint64_t microseconds = clock_microseconds() - start_time;
    oracles_credit(fuzzer->oracles, microseconds);
    for (size_t i = 0; i < count; i++) {
        const Run *run = &fuzzer->runs[i];
        Match match;
        planned[i].outcome = run->outcome;
        planned[i].parses = language_classify(&fuzzer->state.language, text_of_buffer(&run->error),
                                              &match) != ERROR_SYNTAX;
        bool needs_sanitizer = planned[i].needs_sanitizer && planned[i].parses;
        planned[i].is_kept = judge_testcase(fuzzer, &fuzzer->testcases[i], needs_sanitizer);
        if (needs_sanitizer && run->outcome <= OUTCOME_RAISED)
            microseconds += CRASH_ORACLE.slowdown * cost_of(run);
    }
    oracles_run_if_due(fuzzer->oracles);
    return microseconds;
}

/* Returns false if none is due. */
static bool run_stage(Fuzzer *fuzzer)
{
    Plan plan = stages_plan(fuzzer->stages, STAGE_TIMES * time_limit(fuzzer, NULL));
    if (!plan.mutator)
        return false;
    size_t count = arrlenu(plan.programs);
    uint64_t microseconds = 0;
    for (size_t first = 0; first < count; first += BATCH_SIZE)
        microseconds += run_planned(fuzzer, plan.mutator, plan.programs + first,
                                    MIN(count - first, BATCH_SIZE));
    stages_review(fuzzer->stages, microseconds);
    return true;
}

/* All that the oracles leave of the time goes to the fast variant, and is shown beside theirs. */
static void count_time(Fuzzer *fuzzer)
{
    uint64_t now = clock_microseconds(), time = now - fuzzer->counted_at;
    uint64_t screening = oracles_take_counts(fuzzer->oracles, &fuzzer->unsent);
    OracleCount fast = {string_copy(variant_name(VARIANT_FAST)), fuzzer->unsent.programs,
                        time - MIN(time, screening), fuzzer->unsent_bugs};
    arrput(fuzzer->unsent.oracles, fast);
    fuzzer->counted_at = now;
    fuzzer->unsent_bugs = 0;
}

static void sync_counts(Fuzzer *fuzzer, bool is_last)
{
    const SyncPort *port = &fuzzer->state.port;
    Counters *unsent = &fuzzer->unsent;
    unsent->execs = fuzzer->state.runner.execs;
    count_time(fuzzer);
    fuzzer->state.runner.execs = 0;
    dedup_take_counts(fuzzer->dedup, unsent);
    scheduler_take_unsent(&fuzzer->scheduler, &unsent->mutators);
    if (++fuzzer->counts_sent % COUNTS_PER_ATTRIBUTE_COUNT == 0 || is_last)
        counts_take_unsent(fuzzer->state.model, &unsent->attributes);
    port->count(port->context, unsent);
    *unsent = (Counters){0};

    Counters totals;
    if (port->totals(port->context, &totals)) {
        counts_pull(fuzzer->state.model, totals.attributes);
        oracles_weigh(fuzzer->oracles, totals.oracles);
        counters_free(&totals);
    }
}

static bool is_working(Fuzzer *fuzzer, Error *error)
{
    return runner_check(&fuzzer->state.runner, error) && oracles_check(fuzzer->oracles, error) &&
           dedup_check(fuzzer->dedup, error);
}

static void pull(Fuzzer *fuzzer)
{
    FuzzState *state = &fuzzer->state;
    Run run = {.request.milliseconds = UNJUDGED_MILLISECONDS, .outcome = OUTCOME_RAISED};
    state_pull(state);
    array_each (unjudged, state->unjudged) {
        OracleInput input = {&unjudged->program,
                             &run,
                             true,
                             .new_crashes = &fuzzer->unjudged_crashes,
                             unjudged->id,
                             .judged_by = unjudged->judged_by};
        if (oracles_offer(fuzzer->oracles, &input, &fuzzer->rng) > 0 || unjudged->judged_by)
            arrput(fuzzer->judging, unjudged->id);
        program_free(&unjudged->program);
    }
    array_clear(state->unjudged);
}

/* So that no later worker judges them again. */
static void report_judged(Fuzzer *fuzzer)
{
    if (oracles_have_backlog(fuzzer->oracles))
        return;
    array_each (id, fuzzer->judging)
        state_publish(&fuzzer->state, (Record){RECORD_PROGRAM, .program = {*id}});
    array_clear(fuzzer->judging);
}

/* So that the next worker shows them to the oracles that have not got round to them. */
static void report_unjudged(Fuzzer *fuzzer)
{
    const SyncPort *port = &fuzzer->state.port;
    Backlog *backlog = oracles_unjudged(fuzzer->oracles);
    for (ptrdiff_t i = 0; i < hmlen(backlog); i++) {
        ProgramRecord news = {backlog[i].key, .is_unjudged = true, .judged_by = ~backlog[i].value};
        port->publish(port->context, &(Record){RECORD_PROGRAM, .program = news});
    }
    hmfree(backlog);
}

/* Returns whether anything is left. The variants are awaited even with no crash to verify, since
 * the next run or `repro` would have to compile them anew. */
static bool work_off_backlog(Fuzzer *fuzzer)
{
    oracles_drain(fuzzer->oracles);
    bool has_crashes = dedup_triage_pending(fuzzer->dedup, &fuzzer->rng);
    usleep(WIND_DOWN_NAP_MICROSECONDS);
    return has_crashes || oracles_have_backlog(fuzzer->oracles) ||
           !build_is_complete(fuzzer->state.build);
}

bool fuzzer_run(Fuzzer *fuzzer, Error *error)
{
    fuzzer->counted_at = clock_microseconds();
    for (uint64_t next_count = 0; is_working(fuzzer, error) && !*fuzzer->stop;) {
        if (clock_microseconds() >= next_count) {
            sync_counts(fuzzer, false);
            next_count = clock_microseconds() + COUNT_MICROSECONDS;
        }
        report_judged(fuzzer);
        pull(fuzzer);
        if (!fuzzer->wind_down || !*fuzzer->wind_down) {
            if (!run_stage(fuzzer))
                run_batch(fuzzer);
            dedup_triage_pending(fuzzer->dedup, &fuzzer->rng);
        } else if (!work_off_backlog(fuzzer)) {
            break;
        }
    }
    oracles_drain(fuzzer->oracles);
    report_judged(fuzzer);
    report_unjudged(fuzzer);
    sync_counts(fuzzer, true);
    return is_working(fuzzer, error);
}
