#include "worker/retarget/rerun.h"

#include "proto/record_schema.h"
#include "worker/learn/learn.h"
#include "worker/learn/reflect.h"
#include "worker/program/verbatim.h"
#include "worker/retarget/retest.h"
#include "worker/triage/screening.h"

enum { PROGRAM_MILLISECONDS = 500 };

struct Rerun {
    FuzzState state;
    Dedup *dedup;
    Oracles *oracles;
    Program program;
    Record *found;
    size_t read; /* of those, by the state */
    uint64_t crashes;
};

static void publish(void *context, Record *record)
{
    arrput(((Rerun *)context)->found, *record);
}

static const Record *next(void *context)
{
    Rerun *rerun = context;
    return rerun->read < arrlenu(rerun->found) ? &rerun->found[rerun->read++] : NULL;
}

static bool start(Rerun *rerun, const Build *build, Error *error)
{
    FuzzState *state = &rerun->state;
    rerun->dedup = dedup_new(build, state, state->stop);
    rerun->oracles = oracles_new(build, state, rerun->dedup, true);
    dedup_watch(rerun->dedup, &state->runner);
    bool ok = dedup_check(rerun->dedup, error) && learn_interpreter(state, error);
    state->runner.milliseconds = PROGRAM_MILLISECONDS;
    return ok;
}

Rerun *rerun_new(const Build *build, const atomic_bool *stop, Error *error)
{
    Rerun *rerun = allocate(sizeof *rerun);
    if (state_open(&rerun->state, build, (SyncPort){rerun, publish, next}, stop, error) &&
        start(rerun, build, error))
        return rerun;
    rerun_free(rerun);
    return NULL;
}

void rerun_free(Rerun *rerun)
{
    if (!rerun)
        return;
    oracles_free(rerun->oracles);
    dedup_free(rerun->dedup);
    state_close(&rerun->state);
    program_free(&rerun->program);
    records_free(rerun->found);
    free(rerun);
}

static bool is_working(const Rerun *rerun, Error *error)
{
    if (rerun->state.stop && *rerun->state.stop)
        return fail(error, "it was stopped");
    return runner_check(&rerun->state.runner, error) && oracles_check(rerun->oracles, error) &&
           dedup_check(rerun->dedup, error);
}

static void update(ProgramRecord *record, const Model *model, const Program *program,
                   const Run *run)
{
    record->raises = run->outcome != OUTCOME_RETURNED;
    record->is_unjudged = false;
    array_clear(record->edges);
    if (run->outcome <= OUTCOME_RAISED) {
        record->microseconds = run->microseconds;
        array_each (edge, run->feedback.edges)
            arrput(record->edges, *edge);
    }
    for (Variable at = 0; at < program_length(program) && at < arrlen(record->types); at++) {
        free(record->types[at]);
        record->types[at] = string_copy(model->types[program_type(program, at)].name);
    }
}

/* Only values at the top level can be asked for their types, so the others keep theirs. */
static void read_program(Rerun *rerun, const ProgramRecord *record)
{
    if (!corpus_decode(rerun->state.model, &rerun->program, record))
        program_from_script(&rerun->program, &rerun->state.language.syntax,
                            text_of_buffer(&record->source));
}

bool rerun_program(Rerun *rerun, ProgramRecord *record, Error *error)
{
    Model *model = rerun->state.model;
    Program *program = &rerun->program;
    read_program(rerun, record);
    const Run *run = runner_find_types(&rerun->state.runner, model, program, RUN_FRESH | RUN_EDGES);
    update(record, model, program, run);
    if (run->outcome <= OUTCOME_RAISED)
        oracles_offer(rerun->oracles,
                      &(OracleInput){program, run, true, .new_crashes = &rerun->crashes}, NULL);
    oracles_run_if_due(rerun->oracles);
    if (!record->raises)
        each_statement (at, program)
            reflect_type(&rerun->state, program, at);
    return is_working(rerun, error);
}

bool rerun_crash(Rerun *rerun, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                 Error *error)
{
    *now = retest_crash(dedup_triage(rerun->dedup), &rerun->state.runner, old, doubt);
    if (is_working(rerun, error))
        return true;
    crash_record_free(now);
    return false;
}

bool rerun_collect(Rerun *rerun, Record **found, Counters *counters, Error *error)
{
    while (oracles_have_backlog(rerun->oracles) && is_working(rerun, error))
        oracles_drain(rerun->oracles);
    dedup_take_counts(rerun->dedup, counters);
    *found = rerun->found;
    rerun->found = NULL;
    rerun->read = 0;
    return is_working(rerun, error);
}
