#include "worker/learn/reflect.h"

enum { ARITY_MAX = 255, PARAMETERS_MAX = 2 * SIGNATURE_ARGUMENTS_MAX };
/* An uninitialized value may break its description, so a type is tried with this many values. */
enum { DESCRIPTIONS_MAX = 6 };

static bool is_name(Text text)
{
    return program_text_is_valid(OP_GLOBAL, text);
}

static int read_arity(Text field, int otherwise)
{
    int arity = 0;
    for (size_t i = 0; i < field.size; i++) {
        if (field.bytes[i] < '0' || field.bytes[i] > '9' || arity > ARITY_MAX)
            return otherwise;
        arity = arity * 10 + (field.bytes[i] - '0');
    }
    return field.size > 0 ? MIN(arity, ARITY_MAX) : otherwise;
}

static bool read_line(Text line, AttributeRecord *attribute)
{
    Text kind = text_split(&line, '\t');
    Text owner = text_split(&line, '\t');
    Text name = text_split(&line, '\t');
    if (owner.size == 0)
        owner = text_of(GLOBAL_SCOPE);
    if (opcode_named(kind) == OPCODE_COUNT || !is_name(owner) || !is_name(name) ||
        text_equals(owner, text_of(SYNTAX_SCOPE)))
        return false;
    *attribute = (AttributeRecord){{text_copy(owner), text_copy(kind), text_copy(name)}};
    attribute->min_arity = read_arity(text_split(&line, '\t'), 0);
    attribute->max_arity = read_arity(text_split(&line, '\t'), ARITY_UNBOUNDED);
    while (line.size > 0 && arrlen(attribute->parameters) < PARAMETERS_MAX) {
        Text parameter = text_split(&line, '\t');
        arrput(attribute->parameters, text_copy(is_name(parameter) ? parameter : NO_TEXT));
    }
    return true;
}

Record description_record(const char *type_name, Text answer)
{
    TypeRecord type = {string_copy(type_name)};
    while (answer.size > 0 && arrlen(type.attributes) < TYPE_ATTRIBUTES_MAX) {
        AttributeRecord attribute;
        if (read_line(text_split(&answer, '\n'), &attribute))
            arrput(type.attributes, attribute);
    }
    return (Record){RECORD_TYPE, .type = type};
}

const Run *reflect_describe(Runner *runner, const Program *program, Variable value)
{
    const Run *run = runner_query(runner, program, QUERY_DESCRIBE, value);
    if (run->outcome > OUTCOME_RAISED && runner->language->queries[QUERY_OUTLINE].size > 0)
        return runner_query(runner, program, QUERY_OUTLINE, value);
    return run;
}

void reflect_type(FuzzState *state, const Program *program, Variable value)
{
    TypeId id = program_type(program, value);
    Type *type = &state->model->types[id];
    if (id == UNKNOWN_TYPE || type->is_described || type->failed_descriptions == DESCRIPTIONS_MAX ||
        !model_uses(state->model, FEATURE_REFLECTION))
        return;
    const Run *run = reflect_describe(&state->runner, program, value);
    if (run->outcome == OUTCOME_RETURNED && run->error.size == 0)
        state_publish(state, description_record(type->name, text_of_buffer(&run->query_result)));
    else
        type->failed_descriptions++;
}

bool reflect_globals(FuzzState *state, Error *error)
{
    Runner *runner = &state->runner;
    const Type *globals = &state->model->types[GLOBAL_TYPE];
    if (globals->is_described || !model_uses(state->model, FEATURE_REFLECTION))
        return true;
    const Run *run = runner_query(runner, &(Program){0}, QUERY_GLOBALS, NO_VARIABLE);
    Record record = description_record(GLOBAL_SCOPE, text_of_buffer(&run->query_result));
    if (record.type.attributes) {
        state_publish(state, record);
        return true;
    }
    record_free(&record);
    return runner_check(runner, error) &&
           fail(error, "%s: the query 'globals' names none: %.200s", runner->language->config.path,
                run->error.size > 0 ? buffer_string(&run->error) : "no attribute lines came back");
}
