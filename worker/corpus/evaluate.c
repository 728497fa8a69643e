#include "worker/corpus/evaluate.h"

#include "common/hash.h"
#include "worker/learn/learn.h"
#include "worker/minimize/ir.h"
#include "worker/program/encoding.h"

/* An edge that depends on a clock or on chance is given up after this many. */
enum { MISSES_MAX = 3 };

/* What a program is wanted for. */
typedef struct {
    Keeper *keeper;
    uint32_t *edges;
    const Attribute *maker; /* of a new type, or of a rare one in a new way */
    TypeId type;
    uint64_t novelty;
    bool raises;
} Goal;

static void find_new_value(const Library *library, const Trial *trial, Goal *goal)
{
    array_each (call, trial->draft.calls) {
        TypeId type = program_type(&trial->draft.program, call->at);
        if (goal->maker || type == UNKNOWN_TYPE || !trial_was_asked(trial, call->at))
            continue;
        goal->novelty = corpus_novelty(library->corpus, type, call->attribute);
        if (goal->novelty || library->known->types[type].programs == 0) {
            goal->maker = call->attribute;
            goal->type = type;
        }
    }
}

static bool find_goal(const Keeper *keeper, const Trial *trial, Goal *goal)
{
    const Run *run = trial->run;
    if (run->outcome > OUTCOME_RAISED || trial->draft.probe.attribute)
        return false;
    goal->raises = run->outcome == OUTCOME_RAISED;
    array_each (edge, run->edges)
        if (!executor_has_seen(keeper->lab->executor, *edge))
            arrput(goal->edges, *edge);
    if (!goal->raises && knowledge_uses(keeper->library->known, TECHNIQUE_TYPES))
        find_new_value(keeper->library, trial, goal);
    return goal->edges || goal->maker;
}

static int compare_edges(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static bool reaches(const Run *run, uint32_t edge)
{
    return run->edges &&
           bsearch(&edge, run->edges, arrlenu(run->edges), sizeof edge, compare_edges);
}

static bool ends_well(const Goal *goal, const Run *run)
{
    return run->outcome == OUTCOME_RETURNED || (goal->raises && run->outcome == OUTCOME_RAISED);
}

static bool makes_value(const Goal *goal, const Program *program)
{
    Knowledge *known = goal->keeper->library->known;
    each_statement (at, program)
        if (program_type(program, at) == goal->type &&
            knowledge_attribute_at(known, program, at) == goal->maker)
            return true;
    return false;
}

static bool meets_goal(void *context, const Program *candidate)
{
    const Goal *goal = context;
    Keeper *keeper = goal->keeper;
    if (goal->maker && !makes_value(goal, candidate))
        return false;
    program_copy(&keeper->candidate, candidate);
    /* With an argument less, a call may return another type. */
    const Run *run =
        goal->maker ? lab_find_types(keeper->lab, keeper->library->known, &keeper->candidate, 0)
                    : lab_try(keeper->lab, candidate, 0);
    if (goal->maker && !makes_value(goal, &keeper->candidate))
        return false;
    array_each (edge, goal->edges)
        if (!reaches(run, *edge))
            return false;
    return ends_well(goal, run);
}

static uint32_t count_confirmed_edges(Keeper *keeper, const Goal *goal, const Run *run)
{
    uint32_t confirmed = 0;
    array_each (edge, goal->edges) {
        if (reaches(run, *edge) && ends_well(goal, run)) {
            confirmed++;
            continue;
        }
        uint32_t misses = hmget(keeper->misses, *edge) + 1;
        hmput(keeper->misses, *edge, misses);
        if (misses >= MISSES_MAX)
            executor_mark_seen(keeper->lab->executor, *edge);
    }
    return confirmed;
}

ProgramRecord keeper_record(const Knowledge *known, const Program *program, const Run *run)
{
    ProgramRecord record = {.microseconds = run->microseconds,
                            .raises = run->outcome == OUTCOME_RAISED};
    program_encode(program, &record.encoding);
    record.id = hash_bytes(record.encoding.data, record.encoding.size);
    buffer_add_text(&record.source, text_of_buffer(&run->script));
    array_each (instruction, program->instructions)
        arrput(record.types, string_copy(known->types[instruction->type].name));
    array_each (edge, run->edges)
        arrput(record.edges, *edge);
    return record;
}

/* Types come before signatures, since a call's attribute is found through its receiver's type. */
static uint32_t learn_from_program(Keeper *keeper)
{
    const Program *program = &keeper->program;
    Knowledge *known = keeper->library->known;
    uint32_t new_types = 0;
    each_statement (at, program) {
        TypeId type = program_type(program, at);
        new_types += type != UNKNOWN_TYPE && !known->types[type].is_described &&
                     known->types[type].programs == 0;
        learn_type(keeper->library, keeper->lab, program, at);
    }
    each_statement (at, program) {
        Attribute *attribute = knowledge_attribute_at(known, program, at);
        if (attribute)
            learn_signature(keeper->library, attribute, program, at, true);
    }
    return new_types;
}

static Gain keep(Keeper *keeper, Goal *goal, const Trial *trial)
{
    Program *program = &keeper->program;
    Knowledge *known = keeper->library->known;
    Error ignored;
    program_copy(program, &trial->draft.program);
    if (!program_validate(program, &ignored))
        return (Gain){0};
    minimize(program, EFFORT_MODERATE, meets_goal, goal);

    const Run *run = lab_find_types(keeper->lab, known, program, RUN_FRESH | RUN_EDGES);
    Gain gain = {.edges = count_confirmed_edges(keeper, goal, run)};
    bool has_value = goal->maker && run->outcome == OUTCOME_RETURNED && makes_value(goal, program);
    gain.is_kept = (gain.edges > 0 || has_value) && run->script.size <= PROGRAM_SIZE_MAX;
    if (!gain.is_kept)
        return gain;
    ProgramRecord record = keeper_record(known, program, run);
    /* A busy machine makes one run in many look slow. */
    record.microseconds = MIN(record.microseconds, trial->run->microseconds);
    record.novelty = has_value ? goal->novelty : 0;
    if (!record.raises)
        gain.types = learn_from_program(keeper);
    library_publish(keeper->library, (Record){RECORD_PROGRAM, .program = record});
    return gain;
}

Gain keeper_consider(Keeper *keeper, const Trial *trial)
{
    Goal goal = {keeper};
    Gain gain = find_goal(keeper, trial, &goal) ? keep(keeper, &goal, trial) : (Gain){0};
    arrfree(goal.edges);
    return gain;
}

void keeper_free(Keeper *keeper)
{
    program_free(&keeper->program);
    program_free(&keeper->candidate);
    hmfree(keeper->misses);
}
