#include "worker/seed/evaluate.h"

#include <fnmatch.h>

#include "worker/corpus/evaluate.h"
#include "worker/learn/learn.h"

enum { SEED_MILLISECONDS = 1000, TRACE_MILLISECONDS = 3000, ERROR_SIZE_MAX = 160 };

static bool has_tree(const Unit *unit, const Tree *tree)
{
    array_each (part, unit->parts)
        if (part->statement.tree == tree)
            return true;
    return false;
}

/* Shims keep the order of the guide, so that one may use another. */
static size_t place_for_shim(const Gate *gate, const Tree *shim)
{
    const Unit *unit = &gate->unit;
    size_t place = unit->leading;
    for (const Tree *earlier = gate->harness->shims; earlier < shim; earlier++)
        while (place < arrlenu(unit->parts) && unit->parts[place].statement.tree == earlier)
            place++;
    return place;
}

/* Of the shims that the sketch mentions and the unit lacks. Returns false if there are none. */
static bool add_shims(Gate *gate, Split *split)
{
    Unit *unit = &gate->unit;
    const Program *program = &gate->sketch.program;
    Statement *statements = NULL;
    size_t before = arrlenu(unit->parts);
    for (Variable at = 0; at < program_length(program); at++) {
        Text rest = opcode_is(program_opcode(program, at), IS_VERBATIM) ? program_text(program, at)
                                                                        : NO_TEXT;
        while (rest.size > 0) {
            Text word = word_next(&rest);
            const Tree *shim = harness_shim(gate->harness, word);
            if (!shim || has_tree(unit, shim) || split_defines(split, word))
                continue;
            array_clear(statements);
            body_statements(shim, shim->nodes, &statements);
            size_t place = place_for_shim(gate, shim);
            for (size_t i = 0; i < arrlenu(statements); i++)
                arrins(unit->parts, place + i, ((Part){statements[i], true}));
        }
    }
    arrfree(statements);
    return arrlenu(unit->parts) > before;
}

static bool map_unit(Gate *gate, Split *split, size_t index, Context context, Detail detail)
{
    bool ok = split_unit(split, index, context, &gate->unit);
    do
        ok = ok && sketch_map(&gate->sketch, &gate->unit, detail);
    while (ok && add_shims(gate, split));
    return ok && program_length(&gate->sketch.program) > 0;
}

/* Leaves the name as the gate's error. */
static bool spells_denied(Gate *gate, Text code)
{
    while (code.size > 0) {
        Text name = word_next(&code);
        if (code.size < 2 || code.bytes[0] != '.' || !is_word_byte(code.bytes[1]))
            continue;
        Text after = code;
        name.size += 1 + word_next(&after).size;
        buffer_clear(&gate->error);
        buffer_add_text(&gate->error, name);
        array_each (pattern, gate->library->known->deny)
            if (fnmatch(*pattern, gate->error.data, 0) == 0)
                return true;
    }
    buffer_clear(&gate->error);
    return false;
}

/* By the dotted names outside its comments, which is as much as can be told before it runs. */
static bool uses_denied(Gate *gate)
{
    array_each (part, gate->unit.parts) {
        const Statement *statement = &part->statement;
        const char *source = statement->tree->source.data;
        uint32_t start = statement->node->start;
        if (part->is_borrowed)
            continue;
        each_within (node, statement->node) {
            if (!node_is(node, ROLE_DROPPED) || node->start < start)
                continue;
            if (spells_denied(gate, (Text){source + start, node->start - start}))
                return true;
            start = node->end;
        }
        if (spells_denied(gate, (Text){source + start, statement->end - start}))
            return true;
    }
    return false;
}

static const Run *run_program(Gate *gate, const Program *program)
{
    gate->lab->milliseconds = SEED_MILLISECONDS;
    return lab_try(gate->lab, program, RUN_FRESH | RUN_EDGES);
}

/* Unlike a call that ends the interpreter. */
static bool is_crash(Gate *gate, const Run *run)
{
    CrashRecord crash = {0};
    bool has_crashed =
        run->outcome == OUTCOME_HEAP_DAMAGED || run->outcome == OUTCOME_SIGNALLED ||
        (run->outcome == OUTCOME_EXITED && verifier_read(gate->verifier, run, &crash));
    crash_record_free(&crash);
    return has_crashed;
}

static Verdict judge(Gate *gate, const Program *program)
{
    static const Verdict verdicts[] = {
        [OUTCOME_RETURNED] = VERDICT_NOTHING_NEW, [OUTCOME_RAISED] = VERDICT_RAISES,
        [OUTCOME_TIMED_OUT] = VERDICT_SLOW,       [OUTCOME_OUT_OF_MEMORY] = VERDICT_GREEDY,
        [OUTCOME_EXITED] = VERDICT_EXITS,         [OUTCOME_LOST] = VERDICT_LOST,
    };
    const Run *run = run_program(gate, program);
    if (is_crash(gate, run))
        return VERDICT_CRASHED;
    Text error = run->outcome == OUTCOME_RAISED ? text_of_buffer(&run->error) : NO_TEXT;
    Match match;
    bool is_unparsable = language_classify(gate->lab->language, error, &match) == MISTAKE_SYNTAX;
    error = text_split(&error, '\n');
    buffer_clear(&gate->error);
    buffer_add(&gate->error, error.bytes, MIN(error.size, ERROR_SIZE_MAX));
    array_clear(gate->news);
    array_each (edge, run->edges)
        if (!executor_has_seen(gate->lab->executor, *edge))
            arrput(gate->news, *edge);
    return is_unparsable ? VERDICT_UNPARSABLE : verdicts[run->outcome];
}

static bool may_be_our_fault(Verdict verdict)
{
    return verdict == VERDICT_RAISES || verdict == VERDICT_UNPARSABLE ||
           verdict == VERDICT_TOO_LARGE;
}

static Verdict try_unit(Gate *gate, Split *split, size_t index, Context context, Detail detail)
{
    buffer_clear(&gate->error);
    if (!map_unit(gate, split, index, context, detail))
        return program_length(&gate->sketch.program) == 0 && gate->unit.parts ? VERDICT_NOTHING_NEW
                                                                              : VERDICT_TOO_LARGE;
    return uses_denied(gate) ? VERDICT_DENIED : judge(gate, &gate->sketch.program);
}

/* Leaves in the sketch the most detailed program, with the least context, that runs cleanly; or
 * else the plain text. */
static Verdict find_program(Gate *gate, Split *split, size_t index)
{
    for (Context context = 0; context < CONTEXT_COUNT; context++) {
        Verdict verdict = try_unit(gate, split, index, context, DETAIL_FULL);
        if (!may_be_our_fault(verdict))
            return verdict;
        if (try_unit(gate, split, index, context, DETAIL_NONE) != VERDICT_NOTHING_NEW)
            continue;
        verdict = try_unit(gate, split, index, context, DETAIL_CONSTANTS);
        return may_be_our_fault(verdict) ? try_unit(gate, split, index, context, DETAIL_NONE)
                                         : verdict;
    }
    return try_unit(gate, split, index, CONTEXT_NEEDED, DETAIL_NONE);
}

/* Only of calls whose result the trace saw, and before any type is guessed. */
static void learn_signatures(Gate *gate)
{
    const Program *program = &gate->sketch.program;
    for (Variable at = 0; at < program_length(program); at++) {
        Attribute *attribute = knowledge_attribute_at(gate->library->known, program, at);
        if (attribute && program_type(program, at) != UNKNOWN_TYPE)
            learn_signature(gate->library, attribute, program, at, true);
    }
}

static void analyse(Gate *gate)
{
    Sketch *sketch = &gate->sketch;
    gate->lab->milliseconds = TRACE_MILLISECONDS;
    sketch_trace(sketch, gate->lab, gate->library);
    Program plain = {0};
    sketch_finish(sketch, &plain);
    sketch_recognize(sketch);
    learn_signatures(gate);
    sketch_infer(sketch);
    sketch_finish(sketch, &gate->program);
    Error ignored;
    if (!program_validate(&gate->program, &ignored) ||
        run_program(gate, &gate->program)->outcome != OUTCOME_RETURNED) {
        program_swap(&gate->program, &plain);
        run_program(gate, &gate->program);
    }
    program_free(&plain);
}

static bool reaches_news_again(const Gate *gate, const Run *run)
{
    size_t next = 0;
    array_each (edge, run->edges) {
        while (next < arrlenu(gate->news) && gate->news[next] < *edge)
            next++;
        if (next < arrlenu(gate->news) && gate->news[next] == *edge)
            return true;
    }
    return false;
}

/* Of the gate's program, which the lab has just run. Without coverage, any other text is news. */
static bool publish(Gate *gate, Outcome expected)
{
    const Run *run = &gate->lab->run;
    bool has_coverage = executor_edge_count(gate->lab->executor) > 0;
    Error ignored;
    if (run->outcome != expected || (has_coverage && !reaches_news_again(gate, run)) ||
        run->script.size > PROGRAM_SIZE_MAX || !program_validate(&gate->program, &ignored))
        return false;
    ProgramRecord record = keeper_record(gate->library->known, &gate->program, run);
    record.novelty = has_coverage ? 0 : ~record.id;
    bool is_new = !corpus_has_program(gate->library->corpus, record.id);
    library_publish(gate->library, (Record){RECORD_PROGRAM, .program = record});
    return is_new;
}

/* A value that nothing uses is a statement too: what a check was given. */
static void count_statements(const Sketch *sketch, Admission *admission)
{
    const Program *program = &sketch->program;
    bool is_used[INSTRUCTIONS_MAX] = {false};
    bool has_type[INSTRUCTIONS_MAX] = {false};
    for (Variable at = 0; at < program_length(program); at++) {
        Variable scope = sketch->sites[at].scope;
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
        if (sketch->sites[at].kind == SITE_PLAIN && (opcode == OP_SOURCE || is_value)) {
            admission->statements++;
            admission->typed_statements += has_type[at];
        }
    }
}

static bool crashes_when_sanitized(Gate *gate)
{
    const Program *program = &gate->sketch.program;
    const Run *run = gate->sanitized ? lab_try(gate->sanitized, program, RUN_FRESH) : NULL;
    if (!run || !is_crash(gate, run))
        return false;
    triage_sanitized_run(gate->triage, program, run);
    return true;
}

void gate_open(Gate *gate)
{
    static const struct {
        Opcode opcode;
        const char *text;
    } samples[] = {{OP_INTEGER, "1"}, {OP_FLOAT, "0.5"}, {OP_STRING, "a"}, {OP_SYMBOL, "a"},
                   {OP_BYTES, "a"},   {OP_ARRAY, ""},    {OP_MAP, ""}};
    gate->sketch.guide = &gate->harness->parser->guide;
    gate->sketch.known = gate->library->known;
    Program program = {0};
    Builder builder = {0};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        builder_start(&builder, &program);
        builder_add(&builder, samples[i].opcode, text_of(samples[i].text), NULL, 0);
        builder_typed(&builder, 0, gate->library->known->literal_types[samples[i].opcode]);
        learn_type(gate->library, gate->lab, &program, 0);
    }
    builder_free(&builder);
    program_free(&program);
}

Admission gate_admit(Gate *gate, Split *split, size_t index)
{
    array_clear(gate->news);
    Admission admission = {find_program(gate, split, index)};
    admission.start = gate->unit.start;
    admission.end = gate->unit.end;
    bool has_ended =
        admission.verdict == VERDICT_NOTHING_NEW || admission.verdict == VERDICT_RAISES;
    bool is_promising = arrlen(gate->news) > 0 || executor_edge_count(gate->lab->executor) == 0;
    if (has_ended && crashes_when_sanitized(gate)) {
        admission.verdict = VERDICT_CRASHED;
    } else if (admission.verdict == VERDICT_RAISES && arrlen(gate->news) > 0) {
        sketch_finish(&gate->sketch, &gate->program);
        run_program(gate, &gate->program);
        publish(gate, OUTCOME_RAISED);
    } else if (admission.verdict == VERDICT_NOTHING_NEW && is_promising) {
        analyse(gate);
        if (publish(gate, OUTCOME_RETURNED)) {
            admission.verdict = VERDICT_IMPORTED;
            count_statements(&gate->sketch, &admission);
        }
    }
    admission.error = text_of_buffer(&gate->error);
    return admission;
}

void gate_free(Gate *gate)
{
    arrfree(gate->unit.parts);
    program_free(&gate->sketch.program);
    arrfree(gate->sketch.sites);
    arrfree(gate->sketch.declared);
    program_free(&gate->program);
    arrfree(gate->news);
    buffer_free(&gate->error);
}
