/* The rules of the IR. A program is checked by building it again, one instruction at a time, so
 * that scope means here exactly what it means to a Builder. */
#include <ctype.h>

#include "worker/program/builder.h"
#include "worker/program/template.h"

enum { NAME_LENGTH_MAX = 255 };

static bool take(Text *text, char wanted)
{
    bool found = text->size > 0 && text->bytes[0] == wanted;
    if (found)
        *text = text_after(*text, 1);
    return found;
}

static bool take_digits(Text *text)
{
    size_t before = text->size;
    while (text->size > 0 && isdigit((unsigned char)text->bytes[0]))
        *text = text_after(*text, 1);
    return text->size < before;
}

static bool is_number(Text text, bool is_float)
{
    take(&text, '-');
    if (!take(&text, '0') && !take_digits(&text))
        return false;
    if (is_float && !(take(&text, '.') && take_digits(&text)))
        return false;
    if (is_float && take(&text, 'e') &&
        !((take(&text, '-') || take(&text, '+')) && take_digits(&text)))
        return false;
    return text.size == 0;
}

static bool is_name(Text text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.bytes[i] < ' ' || text.bytes[i] > '~')
            return false;
    return text.size > 0 && text.size <= NAME_LENGTH_MAX;
}

bool program_text_is_valid(Opcode opcode, Text text)
{
    switch (opcodes[opcode].text) {
    case TEXT_NONE:
        return text.size == 0;
    case TEXT_INTEGER:
        return is_number(text, false);
    case TEXT_FLOAT:
        return is_number(text, true);
    case TEXT_BOOLEAN:
        return text_equals(text, text_of("true")) || text_equals(text, text_of("false"));
    case TEXT_NAME:
        return is_name(text);
    case TEXT_BYTES:
        break;
    }
    return true;
}

static size_t count_parameters(const Program *program, Variable opener)
{
    size_t count = 0;
    while (opener + 1 + count < program_length(program) &&
           program_opcode(program, (Variable)(opener + 1 + count)) == OP_PARAMETER)
        count++;
    return count;
}

static const char *template_problem(const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    TemplateShape shape = template_shape(program_text(program, at));
    if (shape.operands != program_operand_count(program, at))
        return "its operands do not match its template";
    if (shape.bodies != opcode_is(opcode, OPENS_BODY))
        return "its template has the wrong number of bodies";
    if (shape.parameters != (shape.bodies ? count_parameters(program, at) : 0))
        return "its parameters do not match its template";
    if (template_has(shape, PIECE_VALUE) || template_has(shape, PIECE_TEXT))
        return "its template has a placeholder that means nothing there";
    return NULL;
}

static bool repeats_keyword(const Program *program, Variable call, size_t position)
{
    Text name = program_text(program, program_operand(program, call, position));
    for (size_t i = 0; i < position; i++) {
        Variable other = program_operand(program, call, i);
        if (program_opcode(program, other) == OP_KEYWORD &&
            text_equals(name, program_text(program, other)))
            return true;
    }
    return false;
}

/* Arguments come in this order, and only keywords and plain ones may be many. */
static int passing_rank(Opcode opcode)
{
    return opcode == OP_BLOCK_ARGUMENT ? 2 : opcode == OP_KEYWORD;
}

static bool is_open(const Builder *builder, Variable opener)
{
    array_each (scope, builder->scopes)
        if (scope->opener == opener)
            return true;
    return false;
}

static const char *operand_problem(const Builder *before, const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    int rank = 0;
    for (size_t i = 0; i < program_operand_count(program, at); i++) {
        Variable operand = program_operand(program, at, i);
        if (operand >= at)
            return "it uses a later instruction";
        Opcode passing = program_opcode(program, operand);
        if (rank == passing_rank(OP_BLOCK_ARGUMENT) || passing_rank(passing) < rank ||
            (passing == OP_KEYWORD && repeats_keyword(program, at, i)))
            return "its arguments are out of order or repeated";
        rank = passing_rank(passing);
        if (opcode_is(passing, IS_PASSING) && opcode_is(passing, OPENS_BODY)) {
            if (!opcode_is(opcode, IS_VERBATIM) || is_open(before, operand))
                return "it has no place for a body";
            continue;
        }
        if (opcode_is(passing, IS_PASSING)) {
            if (!opcode_is(opcode, HAS_ARGUMENTS) || (i == 0 && opcode_is(opcode, HAS_RECEIVER)))
                return "it passes something that is not an argument";
            operand = program_operand(program, operand, 0);
        }
        if (!builder_sees(before, operand))
            return "it uses a variable that is not in scope";
    }
    if (opcode_is(opcode, REBINDS) && !builder_may_rebind(before, program_operand(program, at, 0)))
        return "it assigns to a variable outside its closure";
    return NULL;
}

static const char *nesting_problem(const Builder *before, const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    Opcode previous = at > 0 ? program_opcode(program, at - 1) : OP_END;
    if (opcode == OP_PARAMETER && previous != OP_PARAMETER && !opcode_is(previous, OPENS_BODY))
        return "it does not begin a body";
    if (opcode_is(opcode, OPENS_BODY) && builder_depth(before) == NESTING_MAX)
        return "it is nested too deeply";
    if (opcode != OP_END)
        return NULL;
    if (builder_depth(before) == 0)
        return "no body is open";
    bool ends_closure = program_opcode(program, arrlast(before->scopes).opener) == OP_CLOSURE;
    return program_operand_count(program, at) > ends_closure ? "only a closure returns" : NULL;
}

static const char *problem_of(const Builder *before, const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    size_t count = program_operand_count(program, at);
    if (count < opcodes[opcode].min_operands || count > opcodes[opcode].max_operands ||
        (opcode == OP_MAP && count % 2 != 0))
        return "it has the wrong number of operands";
    if (!program_text_is_valid(opcode, program_text(program, at)))
        return "its text is malformed";
    const char *problem = opcode_is(opcode, IS_TEMPLATE) ? template_problem(program, at) : NULL;
    problem = problem ? problem : operand_problem(before, program, at);
    return problem ? problem : nesting_problem(before, program, at);
}

bool program_validate(const Program *program, Error *error)
{
    if (arrlen(program->instructions) > INSTRUCTIONS_MAX)
        return fail(error, "the program has more than %d instructions", INSTRUCTIONS_MAX);
    Program rebuilt = {0};
    Builder builder = {0};
    Renaming renaming;
    builder_start(&builder, &rebuilt);
    bool ok = true;
    for (Variable at = 0; ok && at < program_length(program); at++) {
        const char *problem = problem_of(&builder, program, at);
        if (problem)
            ok = fail(error, "instruction %d (%s): %s", at,
                      opcodes[program_opcode(program, at)].name, problem);
        else
            builder_copy(&builder, program, at, renaming);
    }
    if (ok && builder_depth(&builder) > 0)
        ok = fail(error, "a body is left open");
    builder_free(&builder);
    program_free(&rebuilt);
    return ok;
}
