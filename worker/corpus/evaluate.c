#include "worker/corpus/evaluate.h"

#include "common/hash.h"
#include "worker/minimize/minimizer.h"
#include "worker/program/encoding.h"

/* An edge that depends on a clock or on chance is given up after this many. */
enum { MISSES_MAX = 3 };

/* What a program is wanted for. */
typedef struct {
    Evaluator *evaluator;
    uint32_t *edges;
    const Attribute *producer; /* of a new type, or of a rare one in a new way */
    TypeId type;
    uint64_t novelty;
    bool raises;
} Goal;

static void find_new_value(Goal *goal, const Program *program, const Variable *typed)
{
    const FuzzState *state = goal->evaluator->state;
    array_each (at, typed) {
        TypeId type = program_type(program, *at);
        const Attribute *producer = knowledge_attribute_at(state->known, program, *at);
        if (goal->producer || type == UNKNOWN_TYPE || !producer)
            continue;
        goal->novelty = corpus_novelty(state->corpus, type, producer);
        if (goal->novelty || state->known->types[type].programs == 0) {
            goal->producer = producer;
            goal->type = type;
        }
    }
}

static bool find_goal(Goal *goal, const Program *program, const Run *run, const Variable *typed)
{
    const Evaluator *evaluator = goal->evaluator;
    if (run->outcome > OUTCOME_RAISED)
        return false;
    goal->raises = run->outcome == OUTCOME_RAISED;
    array_each (edge, run->feedback.edges)
        if (!executor_has_seen(evaluator->runner->executor, *edge))
            arrput(goal->edges, *edge);
    if (!goal->raises && knowledge_uses(evaluator->state->known, FEATURE_TYPES))
        find_new_value(goal, program, typed);
    return goal->edges || goal->producer;
}

static int compare_edges(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static bool reaches(const Run *run, uint32_t edge)
{
    return run->feedback.edges && bsearch(&edge, run->feedback.edges, arrlenu(run->feedback.edges),
                                          sizeof edge, compare_edges);
}

static bool ends_well(const Goal *goal, const Run *run)
{
    return run->outcome == OUTCOME_RETURNED || (goal->raises && run->outcome == OUTCOME_RAISED);
}

static bool makes_value(const Goal *goal, const Program *program)
{
    Knowledge *known = goal->evaluator->state->known;
    each_statement (at, program)
        if (program_type(program, at) == goal->type &&
            knowledge_attribute_at(known, program, at) == goal->producer)
            return true;
    return false;
}

static bool meets_goal(const Goal *goal, const Program *candidate)
{
    Evaluator *evaluator = goal->evaluator;
    if (goal->producer && !makes_value(goal, candidate))
        return false;
    program_copy(&evaluator->candidate, candidate);
    /* With an argument less, a call may return another type. */
    const Run *run = goal->producer ? runner_find_types(evaluator->runner, evaluator->state->known,
                                                        &evaluator->candidate, 0)
                                    : runner_try(evaluator->runner, candidate, 0);
    if (goal->producer && !makes_value(goal, &evaluator->candidate))
        return false;
    array_each (edge, goal->edges)
        if (!reaches(run, *edge))
            return false;
    return ends_well(goal, run);
}

static TestResult test_goal(void *goal, Candidate candidate)
{
    return meets_goal(goal, candidate.program) ? TEST_PASSES : TEST_FAILS;
}

static uint32_t count_confirmed_edges(Evaluator *evaluator, const Goal *goal, const Run *run)
{
    uint32_t confirmed = 0;
    array_each (edge, goal->edges) {
        if (reaches(run, *edge) && ends_well(goal, run)) {
            confirmed++;
            continue;
        }
        uint32_t misses = hmget(evaluator->misses, *edge) + 1;
        hmput(evaluator->misses, *edge, misses);
        if (misses >= MISSES_MAX)
            executor_mark_seen(evaluator->runner->executor, *edge);
    }
    return confirmed;
}

ProgramRecord program_record(const Knowledge *known, const Program *program)
{
    ProgramRecord record = {0};
    program_encode(program, &record.encoding);
    record.id = hash_bytes(record.encoding.data, record.encoding.size);
    array_each (instruction, program->instructions)
        arrput(record.types, string_copy(known->types[instruction->type].name));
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

static Evaluation minimize_and_confirm(Goal *goal, const Program *found, const Run *first_run)
{
    Evaluator *evaluator = goal->evaluator;
    Program *program = &evaluator->program;
    Knowledge *known = evaluator->state->known;
    Minimizer minimizer = {test_goal, goal};
    program_copy(program, found);
    minimize_by_ir(&minimizer, program, &known->language->syntax, EFFORT_MODERATE);
    minimizer_free(&minimizer);

    const Run *run = runner_find_types(evaluator->runner, known, program, RUN_FRESH | RUN_EDGES);
    Evaluation result = {.new_edges = count_confirmed_edges(evaluator, goal, run)};
    bool has_value =
        goal->producer && run->outcome == OUTCOME_RETURNED && makes_value(goal, program);
    result.is_kept =
        (result.new_edges > 0 || has_value) && run->request.script.size <= PROGRAM_SIZE_MAX;
    if (!result.is_kept)
        return result;
    result.record = program_record(known, program);
    program_record_add_run(&result.record, run);
    /* A busy machine makes one run in many look slow. */
    result.record.microseconds = MIN(run->microseconds, first_run->microseconds);
    result.record.novelty = has_value ? goal->novelty : 0;
    return result;
}

Evaluation evaluate_program(Evaluator *evaluator, const Program *program, const Run *run,
                            const Variable *typed)
{
    Goal goal = {evaluator};
    Evaluation result = {0};
    Error invalid;
    if (find_goal(&goal, program, run, typed) && program_validate(program, &invalid))
        result = minimize_and_confirm(&goal, program, run);
    arrfree(goal.edges);
    return result;
}

void evaluator_free(Evaluator *evaluator)
{
    program_free(&evaluator->program);
    program_free(&evaluator->candidate);
    hmfree(evaluator->misses);
}
