#include "worker/seed/evaluate.h"

#include <fnmatch.h>

#include "worker/corpus/evaluate.h"
#include "worker/learn/learn.h"
#include "worker/learn/reflect.h"

enum { SEED_MILLISECONDS = 1000, TRACE_MILLISECONDS = 3000, ERROR_SIZE_MAX = 160 };

static bool has_tree(const Unit *unit, const Tree *tree)
{
    array_each (part, unit->parts)
        if (part->statement.tree == tree)
            return true;
    return false;
}

/* Shims keep the order of the seed config, so that one may use another. */
static size_t place_for_shim(const SeedEvaluator *evaluator, const Tree *shim)
{
    const Unit *unit = &evaluator->unit;
    size_t place = unit->leading;
    for (const Tree *earlier = evaluator->shims->shims; earlier < shim; earlier++)
        while (place < arrlenu(unit->parts) && unit->parts[place].statement.tree == earlier)
            place++;
    return place;
}

/* Adds the shims that the program mentions and the unit lacks. Returns false if there are none. */
static bool add_shims(SeedEvaluator *evaluator, Split *split)
{
    Unit *unit = &evaluator->unit;
    const Program *program = &evaluator->annotated.program;
    Statement *statements = NULL;
    size_t before = arrlenu(unit->parts);
    for (Variable at = 0; at < program_length(program); at++) {
        Text rest = instruction_is(program, at, IS_VERBATIM) ? program_text(program, at) : NO_TEXT;
        while (rest.size > 0) {
            Text word = word_next(&rest);
            const Tree *shim = shims_shim(evaluator->shims, word);
            if (!shim || has_tree(unit, shim) || split_defines(split, word))
                continue;
            array_clear(statements);
            body_statements(shim, shim->nodes, &statements);
            size_t place = place_for_shim(evaluator, shim);
            for (size_t i = 0; i < arrlenu(statements); i++)
                arrins(unit->parts, place + i, ((Part){statements[i], true}));
        }
    }
    arrfree(statements);
    return arrlenu(unit->parts) > before;
}

static bool lower_unit(SeedEvaluator *evaluator, Split *split, size_t index, Context context,
                       Detail detail)
{
    bool ok = split_unit(split, index, context, &evaluator->unit);
    do
        ok = ok && annotated_lower(&evaluator->annotated, &evaluator->unit, detail);
    while (ok && add_shims(evaluator, split));
    return ok && program_length(&evaluator->annotated.program) > 0;
}

/* If the code has a denied name such as `IO.popen`, that becomes the evaluator's error. */
static bool spells_denied(SeedEvaluator *evaluator, Text code)
{
    while (code.size > 0) {
        Text name = word_next(&code);
        if (code.size < 2 || code.bytes[0] != '.' || !is_word_byte(code.bytes[1]))
            continue;
        Text after = code;
        name.size += 1 + word_next(&after).size;
        buffer_set_text(&evaluator->error, name);
        array_each (pattern, evaluator->state->model->deny)
            if (fnmatch(*pattern, evaluator->error.data, 0) == 0)
                return true;
    }
    buffer_clear(&evaluator->error);
    return false;
}

/* Looks at the dotted names outside comments, which is all that shows before the unit runs.
 */
static bool uses_denied(SeedEvaluator *evaluator)
{
    array_each (part, evaluator->unit.parts) {
        const Statement *statement = &part->statement;
        const char *source = statement->tree->source.data;
        uint32_t start = statement->node->start;
        if (part->is_harness)
            continue;
        each_within (node, statement->node) {
            if (!node_is(node, ROLE_DROPPED) || node->start < start)
                continue;
            if (spells_denied(evaluator, (Text){source + start, node->start - start}))
                return true;
            start = node->end;
        }
        if (spells_denied(evaluator, (Text){source + start, statement->end - start}))
            return true;
    }
    return false;
}

static const Run *run_program(SeedEvaluator *evaluator, const Program *program)
{
    evaluator->state->runner.milliseconds = SEED_MILLISECONDS;
    return runner_try(&evaluator->state->runner, program, RUN_FRESH | RUN_EDGES);
}

/* An exit without a sanitizer's report is no crash. */
static bool is_crash(SeedEvaluator *evaluator, const Run *run)
{
    CrashRecord crash = {0};
    bool has_crashed =
        run->outcome == OUTCOME_HEAP_DAMAGED || run->outcome == OUTCOME_SIGNALLED ||
        (run->outcome == OUTCOME_EXITED &&
         replayer_read(triage_replayer(dedup_triage(evaluator->dedup)), run, &crash));
    crash_record_free(&crash);
    return has_crashed;
}

static SeedOutcome judge(SeedEvaluator *evaluator, const Program *program)
{
    static const SeedOutcome outcomes[] = {
        [OUTCOME_RETURNED] = SEED_NOTHING_NEW, [OUTCOME_RAISED] = SEED_RAISES,
        [OUTCOME_TIMED_OUT] = SEED_TIMED_OUT,  [OUTCOME_OUT_OF_MEMORY] = SEED_OUT_OF_MEMORY,
        [OUTCOME_EXITED] = SEED_EXITS,         [OUTCOME_LOST] = SEED_LOST,
    };
    const Run *run = run_program(evaluator, program);
    if (is_crash(evaluator, run))
        return SEED_CRASHED;
    Text error = run->outcome == OUTCOME_RAISED ? text_of_buffer(&run->error) : NO_TEXT;
    Match match;
    bool is_unparsable =
        language_classify(&evaluator->state->language, error, &match) == ERROR_SYNTAX;
    error = text_split(&error, '\n');
    buffer_clear(&evaluator->error);
    buffer_add(&evaluator->error, error.bytes, MIN(error.size, ERROR_SIZE_MAX));
    runner_new_edges(&evaluator->state->runner, run, &evaluator->new_edges);
    return is_unparsable ? SEED_UNPARSABLE : outcomes[run->outcome];
}

static bool may_be_our_fault(SeedOutcome outcome)
{
    return outcome == SEED_RAISES || outcome == SEED_UNPARSABLE || outcome == SEED_TOO_LARGE;
}

static SeedOutcome try_unit(SeedEvaluator *evaluator, Split *split, size_t index, Context context,
                            Detail detail)
{
    buffer_clear(&evaluator->error);
    if (!lower_unit(evaluator, split, index, context, detail))
        return program_length(&evaluator->annotated.program) == 0 && evaluator->unit.parts
                   ? SEED_NOTHING_NEW
                   : SEED_TOO_LARGE;
    return uses_denied(evaluator) ? SEED_DENIED : judge(evaluator, &evaluator->annotated.program);
}

/* Finds the most detailed program, with the least context, that runs cleanly; or else takes the
 * plain text. It is left in `annotated`. */
static SeedOutcome find_program(SeedEvaluator *evaluator, Split *split, size_t index)
{
    for (Context context = 0; context < CONTEXT_COUNT; context++) {
        SeedOutcome outcome = try_unit(evaluator, split, index, context, DETAIL_FULL);
        if (!may_be_our_fault(outcome))
            return outcome;
        if (try_unit(evaluator, split, index, context, DETAIL_NONE) != SEED_NOTHING_NEW)
            continue;
        outcome = try_unit(evaluator, split, index, context, DETAIL_CONSTANTS);
        return may_be_our_fault(outcome) ? try_unit(evaluator, split, index, context, DETAIL_NONE)
                                         : outcome;
    }
    return try_unit(evaluator, split, index, CONTEXT_NEEDED, DETAIL_NONE);
}

/* This comes before type inference, so it learns only from calls whose result the trace saw. */
static void learn_signatures(SeedEvaluator *evaluator)
{
    const Program *program = &evaluator->annotated.program;
    for (Variable at = 0; at < program_length(program); at++) {
        Attribute *attribute = model_attribute_at(evaluator->state->model, program, at);
        if (attribute && program_type(program, at) != UNKNOWN_TYPE)
            learn_signature(evaluator->state, attribute, program, at, true);
    }
}

static void analyse(SeedEvaluator *evaluator)
{
    Annotated *annotated = &evaluator->annotated;
    evaluator->state->runner.milliseconds = TRACE_MILLISECONDS;
    annotated_trace_types(annotated, evaluator->state);
    Program plain = {0};
    annotated_finish(annotated, &plain);
    annotated_match_ops(annotated);
    learn_signatures(evaluator);
    annotated_infer_types(annotated);
    annotated_finish(annotated, &evaluator->program);
    Error ignored;
    if (!program_validate(&evaluator->program, &ignored) ||
        run_program(evaluator, &evaluator->program)->outcome != OUTCOME_RETURNED) {
        program_swap(&evaluator->program, &plain);
        run_program(evaluator, &evaluator->program);
    }
    program_free(&plain);
}

static bool reaches_new_edge_again(const SeedEvaluator *evaluator, const Run *run)
{
    array_each (edge, evaluator->new_edges)
        if (run_reaches(run, *edge))
            return true;
    return false;
}

/* Publishes the evaluator's program, which the runner has just run. Returns whether it is new. On a
 * target without coverage, any program that the corpus lacks is new. */
static bool publish(SeedEvaluator *evaluator, Outcome expected)
{
    const Run *run = &evaluator->state->runner.run;
    bool has_coverage = executor_edge_count(evaluator->state->runner.executor) > 0;
    Error ignored;
    if (run->outcome != expected || (has_coverage && !reaches_new_edge_again(evaluator, run)) ||
        run->request.script.size > PROGRAM_SIZE_MAX ||
        !program_validate(&evaluator->program, &ignored))
        return false;
    ProgramRecord record = program_record(evaluator->state->model, &evaluator->program);
    program_record_add_run(&record, run);
    record.novelty = has_coverage ? 0 : ~record.id;
    bool is_new = !corpus_has_program(evaluator->state->corpus, record.id);
    state_publish(evaluator->state, (Record){RECORD_PROGRAM, .program = record});
    return is_new;
}

/* An unused value counts as a statement: it is what remains of an assertion. */
static void count_statements(const Annotated *annotated, SeedResult *result)
{
    const Program *program = &annotated->program;
    bool is_used[INSTRUCTIONS_MAX] = {false};
    bool has_type[INSTRUCTIONS_MAX] = {false};
    for (Variable at = 0; at < program_length(program); at++) {
        Variable scope = annotated->annotations[at].scope;
        has_type[at] |= program_type(program, at) != UNKNOWN_TYPE;
        for (size_t i = 0; i < program_operand_count(program, at); i++) {
            is_used[program_operand(program, at, i)] = true;
            has_type[at] |= has_type[program_operand(program, at, i)];
        }
        if (scope != NO_VARIABLE)
            has_type[scope] |= has_type[at];
    }
    for (Variable at = 0; at < program_length(program); at++) {
        Opcode opcode = program_opcode(program, at);
        bool is_value = opcode_is(opcode, HAS_VALUE) && opcode != OP_NAME && !is_used[at];
        if (annotated->annotations[at].kind == MARK_NONE && (opcode == OP_SOURCE || is_value)) {
            result->statements++;
            result->typed_statements += has_type[at];
        }
    }
}

static bool crashes_when_sanitized(SeedEvaluator *evaluator)
{
    const Program *program = &evaluator->annotated.program;
    const Run *run =
        evaluator->sanitized ? runner_try(evaluator->sanitized, program, RUN_FRESH) : NULL;
    if (!run || !is_crash(evaluator, run))
        return false;
    dedup_add_run(evaluator->dedup, VARIANT_SANITIZED, program, run, NULL);
    return true;
}

void seed_evaluator_open(SeedEvaluator *evaluator)
{
    static const struct {
        Opcode opcode;
        const char *text;
    } samples[] = {{OP_INTEGER, "1"}, {OP_FLOAT, "0.5"}, {OP_STRING, "a"}, {OP_SYMBOL, "a"},
                   {OP_BYTES, "a"},   {OP_ARRAY, ""},    {OP_MAP, ""}};
    FuzzState *state = evaluator->state;
    evaluator->annotated =
        (Annotated){&evaluator->shims->parser->seeds, state->model, &state->language.syntax};
    Program program = {0};
    Builder builder = {0};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        builder_start(&builder, &program);
        builder_add(&builder, samples[i].opcode, text_of(samples[i].text), NULL, 0);
        builder_typed(&builder, 0, state->model->literal_types[samples[i].opcode]);
        reflect_type(state, &program, 0);
    }
    builder_free(&builder);
    program_free(&program);
}

SeedResult seed_evaluate(SeedEvaluator *evaluator, Split *split, size_t index)
{
    array_clear(evaluator->new_edges);
    SeedResult result = {find_program(evaluator, split, index)};
    result.start = evaluator->unit.start;
    result.end = evaluator->unit.end;
    bool has_ended = result.outcome == SEED_NOTHING_NEW || result.outcome == SEED_RAISES;
    bool is_promising = arrlen(evaluator->new_edges) > 0 ||
                        executor_edge_count(evaluator->state->runner.executor) == 0;
    if (has_ended && crashes_when_sanitized(evaluator)) {
        result.outcome = SEED_CRASHED;
    } else if (result.outcome == SEED_RAISES && arrlen(evaluator->new_edges) > 0) {
        annotated_finish(&evaluator->annotated, &evaluator->program);
        run_program(evaluator, &evaluator->program);
        publish(evaluator, OUTCOME_RAISED);
    } else if (result.outcome == SEED_NOTHING_NEW && is_promising) {
        analyse(evaluator);
        if (publish(evaluator, OUTCOME_RETURNED)) {
            result.outcome = SEED_IMPORTED;
            count_statements(&evaluator->annotated, &result);
        }
    }
    result.error = text_of_buffer(&evaluator->error);
    return result;
}

void seed_evaluator_free(SeedEvaluator *evaluator)
{
    arrfree(evaluator->unit.parts);
    program_free(&evaluator->annotated.program);
    arrfree(evaluator->annotated.annotations);
    arrfree(evaluator->annotated.declared);
    program_free(&evaluator->program);
    arrfree(evaluator->new_edges);
    buffer_free(&evaluator->error);
}
