#include "worker/corpus/evaluate.h"

#include "common/hash.h"
#include "worker/learn/learn.h"
#include "worker/minimize/ir.h"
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

static void find_new_value(const FuzzState *state, const Testcase *testcase, Goal *goal)
{
    array_each (call, testcase->mutant.calls) {
        TypeId type = program_type(&testcase->mutant.program, call->at);
        if (goal->producer || type == UNKNOWN_TYPE || !testcase_was_asked(testcase, call->at))
            continue;
        goal->novelty = corpus_novelty(state->corpus, type, call->attribute);
        if (goal->novelty || state->known->types[type].programs == 0) {
            goal->producer = call->attribute;
            goal->type = type;
        }
    }
}

static bool find_goal(const Evaluator *evaluator, const Testcase *testcase, Goal *goal)
{
    const Run *run = testcase->run;
    if (run->outcome > OUTCOME_RAISED || testcase->mutant.probe.attribute)
        return false;
    goal->raises = run->outcome == OUTCOME_RAISED;
    array_each (edge, run->feedback.edges)
        if (!executor_has_seen(evaluator->runner->executor, *edge))
            arrput(goal->edges, *edge);
    if (!goal->raises && knowledge_uses(evaluator->state->known, FEATURE_TYPES))
        find_new_value(evaluator->state, testcase, goal);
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

static bool meets_goal(void *context, const Program *candidate)
{
    const Goal *goal = context;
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

ProgramRecord program_record(const Knowledge *known, const Program *program, const Run *run)
{
    ProgramRecord record = {.microseconds = run->microseconds,
                            .raises = run->outcome == OUTCOME_RAISED};
    program_encode(program, &record.encoding);
    record.id = hash_bytes(record.encoding.data, record.encoding.size);
    buffer_add_text(&record.source, text_of_buffer(&run->request.script));
    array_each (instruction, program->instructions)
        arrput(record.types, string_copy(known->types[instruction->type].name));
    array_each (edge, run->feedback.edges)
        arrput(record.edges, *edge);
    return record;
}

/* Types come before signatures, since a call's attribute is found through its receiver's type. */
static uint32_t learn_from_program(Evaluator *evaluator)
{
    const Program *program = &evaluator->program;
    Knowledge *known = evaluator->state->known;
    uint32_t new_types = 0;
    each_statement (at, program) {
        TypeId type = program_type(program, at);
        new_types += type != UNKNOWN_TYPE && !known->types[type].is_described &&
                     known->types[type].programs == 0;
        learn_type(evaluator->state, evaluator->runner, program, at);
    }
    each_statement (at, program) {
        Attribute *attribute = knowledge_attribute_at(known, program, at);
        if (attribute)
            learn_signature(evaluator->state, attribute, program, at, true);
    }
    return new_types;
}

static Gain keep(Evaluator *evaluator, Goal *goal, const Testcase *testcase)
{
    Program *program = &evaluator->program;
    Knowledge *known = evaluator->state->known;
    Error ignored;
    program_copy(program, &testcase->mutant.program);
    if (!program_validate(program, &ignored))
        return (Gain){0};
    minimize_program(program, EFFORT_MODERATE, meets_goal, goal);

    const Run *run = runner_find_types(evaluator->runner, known, program, RUN_FRESH | RUN_EDGES);
    Gain gain = {.edges = count_confirmed_edges(evaluator, goal, run)};
    bool has_value =
        goal->producer && run->outcome == OUTCOME_RETURNED && makes_value(goal, program);
    gain.is_kept = (gain.edges > 0 || has_value) && run->request.script.size <= PROGRAM_SIZE_MAX;
    if (!gain.is_kept)
        return gain;
    ProgramRecord record = program_record(known, program, run);
    /* A busy machine makes one run in many look slow. */
    record.microseconds = MIN(record.microseconds, testcase->run->microseconds);
    record.novelty = has_value ? goal->novelty : 0;
    if (!record.raises)
        gain.types = learn_from_program(evaluator);
    state_publish(evaluator->state, (Record){RECORD_PROGRAM, .program = record});
    return gain;
}

Gain evaluate_testcase(Evaluator *evaluator, const Testcase *testcase)
{
    Goal goal = {evaluator};
    Gain gain =
        find_goal(evaluator, testcase, &goal) ? keep(evaluator, &goal, testcase) : (Gain){0};
    arrfree(goal.edges);
    return gain;
}

void evaluator_free(Evaluator *evaluator)
{
    program_free(&evaluator->program);
    program_free(&evaluator->candidate);
    hmfree(evaluator->misses);
}
