/* Lifting expands templates. An operand that is written in place and a body are expanded in turn,
 * to a depth that the length of a program bounds. */
/* NOLINTBEGIN(misc-no-recursion) */
#include "worker/program/lift.h"

#include <ctype.h>

#include "worker/program/template.h"

/* Nested templates that each use a hole twice would make a script grow exponentially. */
enum { SCRIPT_SIZE_MAX = 1024 * 1024 };
enum { INDENT_MAX = 256, TYPE_LETTERS_MAX = 24 };

typedef struct {
    Lifter *lifter;
    const Program *program;
    Buffer *out;
    uint32_t line;
    size_t indent;
} Writer;

/* What the placeholders of a template stand for. */
typedef struct Holes {
    Variable at; /* NO_VARIABLE outside any instruction */
    const Variable *operands;
    size_t operand_count;
    size_t first_argument;
    Text text;
    void (*write_value)(Writer *writer, Variable at);
} Holes;

static void expand(Writer *writer, Text template, const Holes *holes);
static void write_statements(Writer *writer, Variable first, Variable end);

static Opcode opcode_at(const Writer *writer, Variable at)
{
    return program_opcode(writer->program, at);
}

static Text glue(const Writer *writer, Glue which)
{
    return writer->lifter->syntax->glue[which];
}

static Holes holes_of(const Writer *writer, Variable at)
{
    const Program *program = writer->program;
    size_t count = program_operand_count(program, at);
    return (Holes){
        .at = at,
        .operands = count ? program->operands + program->instructions[at].first_operand : NULL,
        .operand_count = count,
        .first_argument = opcode_is(opcode_at(writer, at), HAS_RECEIVER),
        .text = program_text(program, at),
    };
}

static void wrap(Writer *writer, Glue which, Variable at, void (*write_value)(Writer *, Variable))
{
    expand(writer, glue(writer, which), &(Holes){.at = at, .write_value = write_value});
}

static void start_line(Writer *writer)
{
    for (size_t i = 0; i < writer->indent; i++)
        buffer_add_byte(writer->out, ' ');
}

static void end_line(Writer *writer)
{
    buffer_add_byte(writer->out, '\n');
    writer->line++;
}

/* Most pieces are a few bytes, for which a loop is faster than memchr() and memcpy(). */
static void write_source(Writer *writer, Text source)
{
    for (size_t i = 0; i < source.size; i++) {
        buffer_add_byte(writer->out, source.bytes[i]);
        if (source.bytes[i] == '\n') {
            writer->line++;
            start_line(writer);
        }
    }
}

/* The size of the UTF-8 character that starts `text` if it may stand in a string as it is, or 0. */
static size_t plain_character_size(Text text)
{
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || size > text.size)
        return 0;
    uint32_t code = bytes[0] & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    static const uint32_t lowest[] = {[2] = 0xa1, [3] = 0x800, [4] = 0x10000};
    bool is_invisible = (code >= 0x2000 && code <= 0x206f) || code == 0xfeff;
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < lowest[size] || code > 0x10ffff || is_invisible || is_surrogate ? 0 : size;
}

static void write_quoted(Writer *writer, Text text, bool is_ascii)
{
    Text escaped = writer->lifter->syntax->escaped;
    while (text.size > 0) {
        uint8_t byte = (uint8_t)text.bytes[0];
        size_t size = byte >= ' ' && byte <= '~' && !memchr(escaped.bytes, byte, escaped.size);
        if (byte > '~' && !is_ascii)
            size = plain_character_size(text);
        if (size > 0) {
            write_source(writer, (Text){text.bytes, size});
        } else {
            char digits[] = {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 0xf]};
            expand(writer, glue(writer, GLUE_ESCAPE), &(Holes){NO_VARIABLE, .text = {digits, 2}});
        }
        text = text_after(text, MAX(size, 1));
    }
}

static void write_text(Writer *writer, const Holes *holes)
{
    Opcode opcode = holes->at == NO_VARIABLE ? OP_NIL : opcode_at(writer, holes->at);
    if (opcodes[opcode].text == TEXT_BYTES)
        write_quoted(writer, holes->text, opcode == OP_BYTES);
    else if (opcode == OP_BOOLEAN)
        buffer_add_text(writer->out, glue(writer, holes->text.size == 4 ? GLUE_TRUE : GLUE_FALSE));
    else
        buffer_add_text(writer->out, holes->text);
}

/* Names a variable as in `array2`: the last word of its type, and its rank among the variables. */
static size_t name_by_type(const Writer *writer, Variable variable, char *name, unsigned *number)
{
    const Lifter *lifter = writer->lifter;
    const char *type = lifter->type_name(lifter->context, program_type(writer->program, variable));
    const char *end = type + strlen(type);
    while (end > type && !isalpha((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > type && isalpha((unsigned char)start[-1]))
        start--;
    size_t size = 0;
    for (; start < end && size < TYPE_LETTERS_MAX; start++)
        name[size++] = (char)tolower((unsigned char)*start);
    *number = 0;
    for (Variable at = 0; at <= variable; at++)
        *number += lifter->layout.places[at] == PLACE_VARIABLE &&
                   opcode_is(opcode_at(writer, at), HAS_VALUE);
    return size;
}

static void write_variable(Writer *writer, Variable variable)
{
    char name[TYPE_LETTERS_MAX + sizeof "65535"];
    unsigned number = variable;
    size_t size = writer->lifter->type_name ? name_by_type(writer, variable, name, &number) : 0;
    if (size == 0)
        name[size++] = 'v';
    unsigned scale = 1;
    while (scale * 10 <= number)
        scale *= 10;
    for (; scale > 0; scale /= 10)
        name[size++] = (char)('0' + number / scale % 10);
    expand(writer, glue(writer, GLUE_VARIABLE), &(Holes){NO_VARIABLE, .text = {name, size}});
}

static void write_expression(Writer *writer, Variable at)
{
    Holes holes = holes_of(writer, at);
    expand(writer, layout_template(writer->lifter->syntax, writer->program, at), &holes);
}

static bool has_variable(const Writer *writer, Variable value)
{
    return writer->lifter->layout.places[value] != PLACE_INLINE;
}

static void write_argument(Writer *writer, Variable value)
{
    if (has_variable(writer, value) && glue(writer, GLUE_READ).size > 0)
        wrap(writer, GLUE_READ, value, write_variable);
    else if (has_variable(writer, value))
        write_variable(writer, value);
    else if (opcode_at(writer, value) == OP_EXPRESSION)
        wrap(writer, GLUE_GROUP, value, write_expression);
    else
        write_expression(writer, value);
}

/* A seed's text already has the parentheses that its operators need. */
static bool has_own_grouping(const Writer *writer, const Holes *holes, Opcode operand)
{
    return holes->at != NO_VARIABLE && opcode_is(opcode_at(writer, holes->at), IS_VERBATIM) &&
           !opcode_is(operand, IS_LITERAL);
}

static void write_operand(Writer *writer, const Holes *holes, const Piece *piece)
{
    size_t position = piece->number;
    if (position >= holes->operand_count)
        return;
    Variable value = holes->operands[position];
    Opcode opcode = opcode_at(writer, value);
    bool is_receiver = position == 0 && holes->first_argument > 0;
    bool is_plain_number = opcode_is(opcode, IS_LITERAL) && !is_receiver &&
                           program_text(writer->program, value).bytes[0] != '-';
    if (has_variable(writer, value) && piece_names_operand(piece))
        write_variable(writer, value);
    else if (!has_variable(writer, value) && opcode_is(opcode, NEEDS_GROUPING) &&
             !is_plain_number && !has_own_grouping(writer, holes, opcode))
        wrap(writer, GLUE_GROUP, value, write_expression);
    else
        write_argument(writer, value);
}

static void write_comma(Writer *writer)
{
    write_source(writer, glue(writer, GLUE_COMMA));
    buffer_add_byte(writer->out, ' ');
}

static void write_arguments(Writer *writer, const Holes *holes, bool comma_first)
{
    bool are_pairs = holes->at != NO_VARIABLE && opcode_at(writer, holes->at) == OP_MAP;
    for (size_t i = holes->first_argument; i < holes->operand_count; i += 1 + are_pairs) {
        if (comma_first || i > holes->first_argument)
            write_comma(writer);
        if (are_pairs)
            expand(writer, glue(writer, GLUE_PAIR), &(Holes){NO_VARIABLE, holes->operands + i, 2});
        else
            write_argument(writer, holes->operands[i]);
    }
}

/* The first variable from `candidate` on that is defined before a body and used in it. */
static Variable next_capture(const Writer *writer, Variable opener, Variable candidate)
{
    const Program *program = writer->program;
    Variable end = program_statement_end(program, opener);
    Variable found = NO_VARIABLE;
    for (Variable at = opener + 1; at <= end; at++) {
        for (size_t i = 0; i < program_operand_count(program, at); i++) {
            Variable used = program_operand(program, at, i);
            if (used >= candidate && used < MIN(opener, found) &&
                writer->lifter->layout.places[used] == PLACE_VARIABLE)
                found = used;
        }
    }
    return found;
}

static void write_captures(Writer *writer, Variable opener)
{
    for (Variable used = next_capture(writer, opener, 0); used != NO_VARIABLE;) {
        expand(writer, glue(writer, GLUE_CAPTURE), &(Holes){NO_VARIABLE, &used, 1});
        used = next_capture(writer, opener, used + 1);
        if (used != NO_VARIABLE)
            write_comma(writer);
    }
}

static void write_line(Writer *writer, Text template, const Holes *holes)
{
    start_line(writer);
    expand(writer, template, holes);
    end_line(writer);
}

/* The spaces before {body} in its template are the body's indentation. */
static void write_body(Writer *writer, Variable opener)
{
    Buffer *out = writer->out;
    size_t outer_indent = writer->indent;
    size_t spaces = 0;
    while (spaces < MIN(out->size, INDENT_MAX) && out->data[out->size - spaces - 1] == ' ')
        spaces++;
    buffer_truncate(out, out->size - spaces);
    writer->indent = spaces;

    uint32_t first_line = writer->line;
    Variable end = program_statement_end(writer->program, opener);
    write_statements(writer, opener + 1, end);
    Holes result = holes_of(writer, end);
    if (result.operand_count > 0)
        write_line(writer, glue(writer, GLUE_RETURN), &result);
    if (writer->line == first_line)
        write_line(writer, glue(writer, GLUE_EMPTY), &result);

    /* The template has the newline that ends the body. */
    buffer_truncate(out, out->size - 1);
    writer->line--;
    writer->indent = outer_indent;
}

static void write_piece(Writer *writer, const Piece *piece, const Holes *holes)
{
    bool has_body = holes->at != NO_VARIABLE && opcode_is(opcode_at(writer, holes->at), OPENS_BODY);
    switch (piece->kind) {
    case PIECE_SOURCE:
    case PIECE_UNKNOWN:
        write_source(writer, piece->source);
        break;
    case PIECE_OPERAND:
        write_operand(writer, holes, piece);
        break;
    case PIECE_PARAMETER:
        write_variable(writer, (Variable)(holes->at + 1 + piece->number));
        break;
    case PIECE_TEXT:
        write_text(writer, holes);
        break;
    case PIECE_ARGUMENTS:
    case PIECE_MORE:
        write_arguments(writer, holes, piece->kind == PIECE_MORE);
        break;
    case PIECE_VARIABLE:
        write_variable(writer, holes->at);
        break;
    case PIECE_VALUE:
        if (holes->write_value)
            holes->write_value(writer, holes->at);
        break;
    case PIECE_BODY:
        write_body(writer, holes->at);
        break;
    case PIECE_BRACE:
        buffer_add_byte(writer->out, '{');
        break;
    case PIECE_NEWLINE:
        end_line(writer);
        break;
    case PIECE_CAPTURES:
        if (has_body && next_capture(writer, holes->at, 0) != NO_VARIABLE)
            wrap(writer, GLUE_CAPTURES, holes->at, write_captures);
        break;
    }
}

static void expand(Writer *writer, Text template, const Holes *holes)
{
    for (Piece piece; writer->out->size < SCRIPT_SIZE_MAX && template_next(&template, &piece);)
        write_piece(writer, &piece, holes);
}

static void write_statement(Writer *writer, Variable at)
{
    Text template = layout_template(writer->lifter->syntax, writer->program, at);
    if (!opcode_is(opcode_at(writer, at), HAS_VALUE) || template_defines_variable(template))
        write_expression(writer, at);
    else if (writer->lifter->layout.places[at] == PLACE_DISCARDED)
        wrap(writer, GLUE_DISCARD, at, write_expression);
    else
        wrap(writer, GLUE_DEFINE, at, write_expression);
}

static void write_statements(Writer *writer, Variable first, Variable end)
{
    for (Variable at = first; at < end; at = program_statement_end(writer->program, at) + 1) {
        if (writer->lifter->layout.places[at] == PLACE_INLINE ||
            opcode_at(writer, at) == OP_PARAMETER)
            continue;
        writer->lifter->lines[at] = writer->line;
        start_line(writer);
        write_statement(writer, at);
        end_line(writer);
    }
}

void lift_program(Lifter *lifter, const Program *program, Buffer *script)
{
    static const Program empty;
    program = arrlen(program->instructions) > INSTRUCTIONS_MAX ? &empty : program;
    Writer writer = {lifter, program, script, .line = 1};
    layout_program(&lifter->layout, lifter->syntax, program, lifter->style);
    memset(lifter->lines, 0, program_length(program) * sizeof *lifter->lines);
    buffer_clear(script);
    if (glue(&writer, GLUE_HEADER).size > 0)
        write_line(&writer, glue(&writer, GLUE_HEADER), &(Holes){NO_VARIABLE});
    write_statements(&writer, 0, program_length(program));
}

void lift_about(Lifter *lifter, const Program *program, Text template, const Variable *values,
                size_t count, Buffer *source)
{
    expand(&(Writer){lifter, program, source}, template, &(Holes){NO_VARIABLE, values, count});
}

Variable lift_statement_at(const Program *program, const uint32_t *lines, int line)
{
    Variable found = NO_VARIABLE;
    for (Variable at = 0; line > 0 && at < program_length(program);
         at = program_statement_end(program, at) + 1)
        if (lines[at] > 0 && lines[at] <= (uint32_t)line)
            found = at;
    return found;
}
/* NOLINTEND(misc-no-recursion) */
