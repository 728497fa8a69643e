#include "worker/learn/reflection_reply.h"

#include "worker/program/program.h"

enum { ARITY_MAX = 255, PARAMETERS_MAX = 2 * SIGNATURE_ARGUMENTS_MAX };

static bool is_name(Text text)
{
    return program_text_is_valid(OP_GLOBAL, text);
}

static char *copy(Text text)
{
    return string_copy_part(text.bytes, text.size);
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
    *attribute = (AttributeRecord){{copy(owner), copy(kind), copy(name)}};
    attribute->min_arity = read_arity(text_split(&line, '\t'), 0);
    attribute->max_arity = read_arity(text_split(&line, '\t'), ARITY_UNBOUNDED);
    while (line.size > 0 && arrlen(attribute->parameters) < PARAMETERS_MAX) {
        Text parameter = text_split(&line, '\t');
        arrput(attribute->parameters, copy(is_name(parameter) ? parameter : NO_TEXT));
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
