#include "worker/retarget/rerun.h"

#include "proto/record_schema.h"
#include "worker/learn/calibrate.h"
#include "worker/learn/learn.h"
#include "worker/oracle/oracle.h"
#include "worker/program/encoding.h"
#include "worker/program/verbatim.h"

enum { PROGRAM_MILLISECONDS = 500 };

struct Rerun {
    Language language;
    Runner runner;
    FuzzState state;
    Triage *triage;
    Sanitizer *sanitizer;
    Program program;
    Record *found;
    size_t read; /* of those, by the library */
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
    runner_open(&rerun->runner, build, &rerun->language, VARIANT_FAST, NULL);
    *state = (FuzzState){{rerun, publish, next},
                         knowledge_new(&rerun->language, build->deny),
                         .executor = rerun->runner.executor};
    rerun->triage = triage_new(build, state, NULL);
    rerun->sanitizer = sanitizer_new(build, &rerun->language, rerun->triage, NULL);
    triage_watch(rerun->triage, &rerun->runner);
    bool ok = triage_check(rerun->triage, error) &&
              language_calibrate(&rerun->language, &rerun->runner, state->known, NULL, error) &&
              learn_globals(state, &rerun->runner, error);
    rerun->runner.milliseconds = PROGRAM_MILLISECONDS;
    return ok;
}

Rerun *rerun_new(const Build *build, Error *error)
{
    Rerun *rerun = allocate(sizeof *rerun);
    char *folder = string_format("%s/language", build->folder);
    bool has_language = language_read(&rerun->language, folder, error);
    free(folder);
    if (has_language && start(rerun, build, error))
        return rerun;
    if (has_language)
        rerun_free(rerun);
    else
        free(rerun);
    return NULL;
}

void rerun_free(Rerun *rerun)
{
    if (!rerun)
        return;
    sanitizer_free(rerun->sanitizer);
    triage_free(rerun->triage);
    hmfree(rerun->state.crashes);
    knowledge_free(rerun->state.known);
    runner_close(&rerun->runner);
    language_free(&rerun->language);
    program_free(&rerun->program);
    records_free(rerun->found);
    free(rerun);
}

static bool is_working(const Rerun *rerun, Error *error)
{
    return runner_check(&rerun->runner, error) && sanitizer_check(rerun->sanitizer, error) &&
           triage_check(rerun->triage, error);
}

static void update(ProgramRecord *record, const Knowledge *known, const Program *program,
                   const Run *run)
{
    record->raises = run->outcome != OUTCOME_RETURNED;
    array_clear(record->edges);
    if (run->outcome <= OUTCOME_RAISED) {
        record->microseconds = run->microseconds;
        array_each (edge, run->feedback.edges)
            arrput(record->edges, *edge);
    }
    for (Variable at = 0; at < MIN(program_length(program), arrlen(record->types)); at++) {
        free(record->types[at]);
        record->types[at] = string_copy(known->types[program_type(program, at)].name);
    }
}

/* Only values at the top level can be asked for their types, so the others keep theirs. */
static void read_program(Rerun *rerun, const ProgramRecord *record)
{
    if (!corpus_decode(rerun->state.known, &rerun->program, record))
        program_from_script(&rerun->program, &rerun->language.syntax,
                            text_of_buffer(&record->source));
}

bool rerun_program(Rerun *rerun, ProgramRecord *record, Error *error)
{
    Knowledge *known = rerun->state.known;
    Program *program = &rerun->program;
    read_program(rerun, record);
    const Run *run = runner_find_types(&rerun->runner, known, program, RUN_FRESH | RUN_EDGES);
    update(record, known, program, run);
    if (run->outcome <= OUTCOME_RAISED)
        sanitizer_add(rerun->sanitizer, program, run, &rerun->crashes);
    sanitizer_run_if_due(rerun->sanitizer);
    if (!record->raises)
        each_statement (at, program)
            learn_type(&rerun->state, &rerun->runner, program, at);
    return is_working(rerun, error);
}

bool rerun_finish(Rerun *rerun, Record **found, Counters *counters, Error *error)
{
    sanitizer_flush(rerun->sanitizer);
    triage_take_counts(rerun->triage, counters);
    *found = rerun->found;
    rerun->found = NULL;
    return is_working(rerun, error);
}
