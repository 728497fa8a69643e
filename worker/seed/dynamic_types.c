/* Dynamic analysis (SoFi 4.1.1 to 4.1.3): runs a copy of the program that keeps the value of each
 * expression, and of each name that may be live after a statement. */
#include <stdio.h>

#include "worker/learn/reflect.h"
#include "worker/program/builder.h"
#include "worker/program/template.h"
#include "worker/seed/annotated.h"

/* Appends one of [trace]'s templates: {0} is the instruction's number, and {value} its text. */
static void fill(Buffer *out, const Annotated *annotated, const char *key, Variable at, Text value)
{
    char number[sizeof "65535"];
    snprintf(number, sizeof number, "%u", at);
    template_fill(out, seed_config_text(annotated->seeds, "trace", key),
                  (Filling){[PIECE_OPERAND] = text_of(number), [PIECE_VALUE] = value});
}

static void instrument(const Annotated *annotated, bool watches_expressions, Program *traced)
{
    const Program *program = &annotated->program;
    Builder builder = {0};
    Renaming renaming;
    Buffer text = {0};
    builder_start(&builder, traced);
    for (Variable at = 0; at < program_length(program); at++) {
        if (at == annotated->opening)
            builder_add(&builder, OP_SOURCE, seed_config_text(annotated->seeds, "trace", "setup"),
                        NULL, 0);
        Opcode opcode = program_opcode(program, at);
        bool is_mark = annotated->annotations[at].kind >= MARK_PARAMETER;
        if (!is_mark && !(watches_expressions && (opcode == OP_NAME || opcode == OP_FRAGMENT))) {
            builder_copy(&builder, program, at, renaming);
            continue;
        }
        Variable holes[OPERANDS_MAX];
        size_t count = rename_operands(program, at, renaming, holes);
        buffer_clear(&text);
        fill(&text, annotated, is_mark ? "probe" : "note", at, program_text(program, at));
        renaming[at] = builder_add(&builder, is_mark ? OP_SOURCE : OP_FRAGMENT,
                                   text_of_buffer(&text), holes, count);
    }
    builder_free(&builder);
    buffer_free(&text);
}

/* The answer has a line for each value: its number, a space and its type. */
static void read_types(Annotated *annotated, const Run *run)
{
    for (Text answer = text_of_buffer(&run->query_result); answer.size > 0;) {
        Text line = text_split(&answer, '\n');
        unsigned long at = strtoul(text_split(&line, ' ').bytes, NULL, 10);
        if (at >= program_length(&annotated->program) || line.size == 0)
            continue;
        Opcode opcode = program_opcode(&annotated->program, (Variable)at);
        TypeId type = model_type(annotated->model, line);
        if (type >= FIRST_REAL_TYPE && (opcode == OP_NAME || opcode == OP_FRAGMENT))
            annotated->program.instructions[at].type = type;
    }
}

/* Whether the seed added the attribute to a base class, as a top-level `def` does in Ruby.
 */
static bool is_added(const Annotated *annotated, const char *type, const AttributeKey *key)
{
    array_each (name, annotated->declared) {
        if (!text_equals(*name, text_of(key->name)) || strcmp(key->owner, type) == 0)
            continue;
        const Attribute *attribute = model_attribute(annotated->model, key);
        return attribute && !attribute->is_usable;
    }
    return false;
}

static Record read_description(const Annotated *annotated, const char *type, const Run *run)
{
    Record whole = description_record(type, text_of_buffer(&run->query_result));
    Record kept = description_record(type, NO_TEXT);
    array_each (attribute, whole.type.attributes) {
        if (is_added(annotated, type, &attribute->key))
            continue;
        arrput(kept.type.attributes, *attribute);
        *attribute = (AttributeRecord){0};
    }
    record_free(&whole);
    return kept;
}

static void describe(Annotated *annotated, FuzzState *state, const Program *traced, Variable at)
{
    Buffer sample = {0}, query = {0};
    fill(&sample, annotated, "sample", at, NO_TEXT);
    template_fill(&query, state->language.queries[QUERY_DESCRIBE],
                  (Filling){[PIECE_OPERAND] = text_of_buffer(&sample)});
    const Run *run = runner_try_with_query(&state->runner, traced, text_of_buffer(&query));
    const char *name = annotated->model->types[program_type(&annotated->program, at)].name;
    if (run->outcome == OUTCOME_RETURNED && run->error.size == 0)
        state_publish(state, read_description(annotated, name, run));
    buffer_free(&sample);
    buffer_free(&query);
}

static void forget_type(Program *program, TypeId type)
{
    array_each (instruction, program->instructions)
        if (instruction->type == type && !opcode_is(instruction->opcode, IS_LITERAL))
            instruction->type = UNKNOWN_TYPE;
}

/* A type that cannot be described now is forgotten. A later attempt would run one of the seed's
 * fragments out of its context. */
static void describe_new_types(Annotated *annotated, FuzzState *state, const Program *traced)
{
    Program *program = &annotated->program;
    for (Variable at = 0; at < program_length(program); at++) {
        TypeId type = program_type(program, at);
        if (type == UNKNOWN_TYPE || annotated->model->types[type].is_described ||
            instruction_is(program, at, IS_LITERAL))
            continue;
        describe(annotated, state, traced, at);
        if (!annotated->model->types[type].is_described)
            forget_type(program, type);
    }
}

void annotated_trace_types(Annotated *annotated, FuzzState *state)
{
    Program traced = {0};
    /* A traced expression breaks some code, such as a pass by reference. Then only names are
     * traced. */
    for (int watches_expressions = 1; watches_expressions >= 0; watches_expressions--) {
        instrument(annotated, watches_expressions, &traced);
        const Run *run = runner_try_with_query(
            &state->runner, &traced, seed_config_text(annotated->seeds, "trace", "answer"));
        bool has_returned = run->outcome == OUTCOME_RETURNED;
        read_types(annotated, run);
        describe_new_types(annotated, state, &traced);
        if (has_returned)
            break;
    }
    program_free(&traced);
}
