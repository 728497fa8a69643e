#include "worker/corpus/evaluate.h"

#include "common/hash.h"
#include "worker/minimize/minimizer.h"
#include "worker/program/encoding.h"

/* An edge that depends on a clock or on chance counts as seen once it has failed to show this
 * often. */
enum { FLAKY_RUNS_MAX = 3 };

enum { RATION_MAX = 1000 };
/* In runs that have a restore to themselves. */
static const double RATION_PER_PROGRAM = 0.15;
static const double SHARED_RUN_COST = 0.15;

/* What is new about a program, and so has to survive its minimization. */
typedef struct {
    Evaluator *evaluator;
    uint32_t *edges;
    const Attribute *producer; /* it makes a new type, or a rare type in a new way */
    TypeId type;
    uint64_t novelty;
    bool raises;
    unsigned run_flags; /* of the candidates */
} Aspects;

static void find_new_value(Aspects *aspects, const Program *program, const Variable *new_results)
{
    const FuzzState *state = aspects->evaluator->state;
    array_each (at, new_results) {
        TypeId type = program_type(program, *at);
        const Attribute *producer = model_attribute_at(state->model, program, *at);
        if (aspects->producer || type == UNKNOWN_TYPE || !producer)
            continue;
        aspects->novelty = corpus_novelty(state->corpus, type, producer);
        if (aspects->novelty || state->model->types[type].programs == 0) {
            aspects->producer = producer;
            aspects->type = type;
        }
    }
}

static bool find_new_aspects(Aspects *aspects, const Program *program, const Run *run,
                             const Variable *new_results)
{
    const Evaluator *evaluator = aspects->evaluator;
    if (run->outcome > OUTCOME_RAISED)
        return false;
    aspects->raises = run->outcome == OUTCOME_RAISED;
    runner_new_edges(&evaluator->state->runner, run, &aspects->edges);
    if (!aspects->raises && model_uses(evaluator->state->model, FEATURE_TYPES))
        find_new_value(aspects, program, new_results);
    return aspects->edges || aspects->producer;
}

static bool ends_as_before(const Aspects *aspects, const Run *run)
{
    return run->outcome == OUTCOME_RETURNED || (aspects->raises && run->outcome == OUTCOME_RAISED);
}

static bool makes_value(const Aspects *aspects, const Program *program)
{
    Model *model = aspects->evaluator->state->model;
    each_statement (at, program)
        if (program_type(program, at) == aspects->type &&
            model_attribute_at(model, program, at) == aspects->producer)
            return true;
    return false;
}

static bool shows_aspects(const Aspects *aspects, const Program *program, const Run *run)
{
    if (aspects->producer && !makes_value(aspects, program))
        return false;
    array_each (edge, aspects->edges)
        if (!run_reaches(run, *edge))
            return false;
    return ends_as_before(aspects, run);
}

static bool keeps_aspects(const Aspects *aspects, const Program *candidate)
{
    Evaluator *evaluator = aspects->evaluator;
    if (aspects->producer && !makes_value(aspects, candidate))
        return false;
    FuzzState *state = evaluator->state;
    program_copy(&evaluator->candidate, candidate);
    /* With an argument less, a call may return another type. */
    const Run *run = aspects->producer
                         ? runner_find_types(&state->runner, state->model, &evaluator->candidate,
                                             aspects->run_flags)
                         : runner_try(&state->runner, candidate, aspects->run_flags);
    if (evaluator->is_rationed)
        evaluator->ration -= run->age == 0 ? 1 : SHARED_RUN_COST;
    return shows_aspects(aspects, &evaluator->candidate, run);
}

/* Not if some edge is reached only the first time. */
static bool may_share_restores(Aspects *aspects, const Program *program)
{
    aspects->run_flags = RUN_TOLERANT;
    return aspects->evaluator->is_rationed && aspects->evaluator->ration >= 0 &&
           keeps_aspects(aspects, program) && keeps_aspects(aspects, program);
}

static TestResult test_candidate(void *aspects, Candidate candidate)
{
    return keeps_aspects(aspects, candidate.program) ? TEST_PASSES : TEST_FAILS;
}

static uint32_t count_confirmed_edges(Evaluator *evaluator, const Aspects *aspects, const Run *run)
{
    uint32_t confirmed = 0;
    array_each (edge, aspects->edges) {
        if (run_reaches(run, *edge) && ends_as_before(aspects, run)) {
            confirmed++;
            continue;
        }
        uint32_t misses = hmget(evaluator->flaky_edges, *edge) + 1;
        hmput(evaluator->flaky_edges, *edge, misses);
        if (misses >= FLAKY_RUNS_MAX)
            executor_mark_seen(evaluator->state->runner.executor, *edge);
    }
    return confirmed;
}

ProgramRecord program_record(const Model *model, const Program *program)
{
    ProgramRecord record = {0};
    program_encode(program, &record.encoding);
    record.id = hash_bytes(record.encoding.data, record.encoding.size);
    array_each (instruction, program->instructions)
        arrput(record.types, string_copy(model->types[instruction->type].name));
    return record;
}

void program_record_add_run(ProgramRecord *record, const Run *run)
{
    record->microseconds = run->microseconds;
    record->raises = run->outcome == OUTCOME_RAISED;
    buffer_add_text(&record->source, text_of_buffer(&run->request.script));
    array_each (edge, run->feedback.edges)
        arrput(record->edges, *edge);
}

/* Leaves the result in the evaluator, and returns its run in a fresh interpreter. */
static const Run *minimize(Aspects *aspects, const Program *found)
{
    Evaluator *evaluator = aspects->evaluator;
    FuzzState *state = evaluator->state;
    Minimizer minimizer = {test_candidate, aspects};
    program_copy(&evaluator->program, found);
    if (evaluator->ration >= 0)
        minimize_by_ir(&minimizer, &evaluator->program, &state->language.syntax, EFFORT_MODERATE);
    minimizer_free(&minimizer);
    return runner_find_types(&state->runner, state->model, &evaluator->program,
                             RUN_FRESH | RUN_EDGES);
}

static Evaluation minimize_and_confirm(Aspects *aspects, const Program *found, const Run *first_run,
                                       ProgramRecord *record)
{
    Evaluator *evaluator = aspects->evaluator;
    Program *program = &evaluator->program;
    Model *model = evaluator->state->model;
    aspects->run_flags = may_share_restores(aspects, found) ? RUN_TOLERANT : 0;
    const Run *run = minimize(aspects, found);
    /* A statement looks needless if an earlier candidate has left its effect behind. */
    if (aspects->run_flags && !shows_aspects(aspects, program, run)) {
        aspects->run_flags = 0;
        run = minimize(aspects, found);
    }
    Evaluation result = {.new_edges = count_confirmed_edges(evaluator, aspects, run)};
    bool has_value =
        aspects->producer && run->outcome == OUTCOME_RETURNED && makes_value(aspects, program);
    result.is_kept =
        (result.new_edges > 0 || has_value) && run->request.script.size <= PROGRAM_SIZE_MAX;
    if (!result.is_kept)
        return result;
    *record = program_record(model, program);
    result.kept_id = record->id;
    program_record_add_run(record, run);
    /* A busy machine makes one run in many look slow. */
    record->microseconds = MIN(run->microseconds, first_run->microseconds);
    record->novelty = has_value ? aspects->novelty : 0;
    return result;
}

Evaluation evaluate_program(Evaluator *evaluator, const Program *program, const Run *run,
                            const Variable *new_results, ProgramRecord *record)
{
    Aspects aspects = {evaluator};
    Evaluation result = {0};
    Error invalid;
    evaluator->is_rationed |= run->age > 0;
    evaluator->ration = MIN(evaluator->ration + RATION_PER_PROGRAM, RATION_MAX);
    if (find_new_aspects(&aspects, program, run, new_results) &&
        program_validate(program, &invalid))
        result = minimize_and_confirm(&aspects, program, run, record);
    arrfree(aspects.edges);
    return result;
}

void evaluator_free(Evaluator *evaluator)
{
    program_free(&evaluator->program);
    program_free(&evaluator->candidate);
    hmfree(evaluator->flaky_edges);
}
