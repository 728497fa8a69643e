/* Finds the constants and the fragments that spell one of the IR's own operations, by matching them
 * against the language's templates. Those then have attributes and signatures.
 */
#include <ctype.h>
#include <inttypes.h>

#include "worker/program/template.h"
#include "worker/seed/annotated.h"

enum { HEXADECIMAL_DIGITS_MAX = 13, HEXADECIMAL = 16, ASCII_END = 0x80 };

/* Their templates must have their operands in order. */
static const Opcode matched_opcodes[] = {
    OP_ARRAY,  OP_MAP,           OP_RANGE,    OP_INDEX,    OP_COMPARE,     OP_BINARY, OP_UNARY,
    OP_METHOD, OP_STATIC_METHOD, OP_PROPERTY, OP_CONSTANT, OP_CONSTRUCTOR, OP_CALL,   OP_FUNCTION,
};

typedef struct {
    Opcode opcode;
    Text pair;
    Text rest; /* of the fragment */
    Text name;
} Matcher;

/* What stands for {text} if the source has the template's shape. */
static bool unwrap(Text template, Text source, Text *inside, Text *closing)
{
    static const char hole[] = "{text}";
    const char *found = memmem(template.bytes, template.size, hole, strlen(hole));
    if (!found || source.size + strlen(hole) < template.size)
        return false;
    size_t before = (size_t)(found - template.bytes);
    *closing = text_after(template, before + strlen(hole));
    *inside = (Text){source.bytes + before, source.size - before - closing->size};
    return memcmp(source.bytes, template.bytes, before) == 0 &&
           memcmp(inside->bytes + inside->size, closing->bytes, closing->size) == 0;
}

/* Reads an escape that all languages agree on. Returns its size after the backslash, or 0.
 */
static size_t read_escape(Text rest, Opcode opcode, Buffer *value)
{
    static const char letters[] = "ntr\\\"";
    static const char meanings[] = "\n\t\r\\\"";
    const char *letter = rest.size > 0 && rest.bytes[0] ? strchr(letters, rest.bytes[0]) : NULL;
    if (letter) {
        buffer_add_byte(value, meanings[letter - letters]);
        return 1;
    }
    if (rest.size < 3 || rest.bytes[0] != 'x' || !isxdigit((unsigned char)rest.bytes[1]) ||
        !isxdigit((unsigned char)rest.bytes[2]))
        return 0;
    long byte = strtol((char[]){rest.bytes[1], rest.bytes[2], 0}, NULL, HEXADECIMAL);
    buffer_add_byte(value, (char)byte);
    return byte < ASCII_END || opcode == OP_BYTES ? 3 : 0;
}

static bool read_quoted(const SeedConfig *seeds, Opcode opcode, Text inside, Text closing,
                        Buffer *value)
{
    bool has_escapes = seed_config_lists(seeds, "strings", "escaping", closing);
    for (size_t i = 0; i < inside.size; i++) {
        char byte = inside.bytes[i];
        if (closing.size > 0 ? byte == closing.bytes[0] : !is_word_byte(byte))
            return false;
        if (byte != '\\') {
            buffer_add_byte(value, byte);
            continue;
        }
        size_t size = has_escapes ? read_escape(text_after(inside, i + 1), opcode, value) : 0;
        if (size == 0)
            return false;
        i += size;
    }
    return true;
}

static bool read_hexadecimal(Text number, Buffer *value)
{
    if (number.size < 3 || number.size > 2 + HEXADECIMAL_DIGITS_MAX ||
        memcmp(number.bytes, "0x", 2) != 0)
        return false;
    char digits[HEXADECIMAL_DIGITS_MAX + 1] = "";
    char *end;
    memcpy(digits, number.bytes + 2, number.size - 2);
    buffer_printf(value, "%" PRIu64, (uint64_t)strtoull(digits, &end, HEXADECIMAL));
    return *end == '\0';
}

static bool read_as(const Annotated *annotated, Opcode opcode, Text template, Text source,
                    Buffer *value)
{
    const Syntax *syntax = annotated->syntax;
    Text inside, closing;
    buffer_clear(value);
    if (!opcode_is(opcode, IS_LITERAL) || !syntax_has(syntax, opcode))
        return false;
    if (opcode == OP_NIL)
        return text_equals(source, template);
    if (opcode == OP_BOOLEAN) {
        bool is_true = text_equals(source, syntax->glue[GLUE_TRUE]);
        buffer_add_string(value, is_true ? "true" : "false");
        return is_true || text_equals(source, syntax->glue[GLUE_FALSE]);
    }
    if (!unwrap(template, source, &inside, &closing))
        return false;
    if (opcodes[opcode].text == TEXT_BYTES)
        return read_quoted(annotated->seeds, opcode, inside, closing, value);
    if (!program_text_is_valid(opcode, inside))
        return opcode == OP_INTEGER && read_hexadecimal(inside, value);
    buffer_add_text(value, inside);
    return true;
}

Opcode constant_read(const Annotated *annotated, Text source, Buffer *value)
{
    for (Opcode opcode = 0; opcode < OPCODE_COUNT; opcode++)
        if (read_as(annotated, opcode, annotated->syntax->templates[opcode], source, value))
            return opcode;
    array_each (entry, annotated->seeds->config.entries) {
        if (strcmp(entry->section, "shapes") != 0)
            continue;
        Opcode opcode = opcode_named(text_of(entry->key));
        if (read_as(annotated, opcode, text_of(entry->value), source, value))
            return opcode;
    }
    return OPCODE_COUNT;
}

static void skip_space(Text *text)
{
    while (text->size > 0 && isspace((unsigned char)text->bytes[0]))
        *text = text_after(*text, 1);
}

static bool take_source(Matcher *matcher, Text wanted)
{
    Text rest = matcher->rest;
    for (skip_space(&wanted); wanted.size > 0; skip_space(&wanted)) {
        skip_space(&rest);
        if (rest.size == 0 || rest.bytes[0] != wanted.bytes[0])
            return false;
        rest = text_after(rest, 1);
        wanted = text_after(wanted, 1);
    }
    matcher->rest = rest;
    return true;
}

static bool take_hole(Matcher *matcher)
{
    Text rest = matcher->rest;
    Piece piece;
    skip_space(&rest);
    if (!template_next(&rest, &piece) || piece.kind != PIECE_OPERAND)
        return false;
    matcher->rest = rest;
    return true;
}

static bool is_operator(Opcode opcode)
{
    return opcode == OP_UNARY || opcode == OP_BINARY || opcode == OP_COMPARE;
}

static bool take_name(Matcher *matcher)
{
    skip_space(&matcher->rest);
    Text name = {matcher->rest.bytes, 0};
    for (; name.size < matcher->rest.size; name.size++) {
        char byte = name.bytes[name.size];
        if (is_operator(matcher->opcode) ? byte == '{'
                                         : !is_word_byte(byte) && byte != '?' && byte != '!')
            break;
    }
    matcher->rest = text_after(matcher->rest, name.size);
    while (name.size > 0 && isspace((unsigned char)name.bytes[name.size - 1]))
        name.size--;
    matcher->name = name;
    return program_text_is_valid(OP_GLOBAL, name);
}

static bool take_template(Matcher *matcher, Text template);

/* NOLINTNEXTLINE(misc-no-recursion): a pair has no arguments of its own. */
static void take_arguments(Matcher *matcher)
{
    for (Matcher next = *matcher;
         matcher->opcode == OP_MAP ? take_template(&next, matcher->pair) : take_hole(&next);) {
        *matcher = next;
        if (!take_source(&next, text_of(",")))
            break;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool take_template(Matcher *matcher, Text template)
{
    bool ok = template.size > 0;
    for (Piece piece; ok && template_next(&template, &piece);) {
        if (piece.kind == PIECE_ARGUMENTS)
            take_arguments(matcher);
        else if (piece.kind == PIECE_OPERAND)
            ok = take_hole(matcher);
        else if (piece.kind == PIECE_TEXT)
            ok = take_name(matcher);
        else
            ok = piece.kind == PIECE_SOURCE && take_source(matcher, piece.source);
    }
    return ok;
}

/* The text may lie in the program. */
static void rewrite(Program *program, Variable at, Opcode opcode, Text text)
{
    char *copy = text_copy(text);
    Instruction *instruction = &program->instructions[at];
    instruction->opcode = (uint8_t)opcode;
    instruction->text_start = (uint32_t)program->text.size;
    instruction->text_size = (uint32_t)text.size;
    buffer_add(&program->text, copy, text.size);
    free(copy);
}

/* The attribute that the instruction would use, or NULL. */
static const Attribute *find_attribute(const Annotated *annotated, Variable at, Opcode opcode,
                                       Text name)
{
    const Program *program = &annotated->program;
    TypeId owner = is_operator(opcode)                ? SYNTAX_TYPE
                   : !opcode_is(opcode, HAS_RECEIVER) ? GLOBAL_TYPE
                                                      : operand_type(program, at, 0);
    return type_find_attribute(&annotated->model->types[owner], opcode, name);
}

const Attribute *type_find_attribute(const Type *type, Opcode opcode, Text name)
{
    array_each (attribute, type->choices.attributes)
        if ((*attribute)->opcode == opcode &&
            (name.size == 0 || text_equals(name, attribute_text(*attribute))))
            return *attribute;
    return NULL;
}

/* With `may_guess`, an unknown method is taken too, since its name may tell its receiver's type.
 */
static bool try_shape(Annotated *annotated, Variable at, Opcode opcode, Text shape, bool may_guess)
{
    Program *program = &annotated->program;
    const Syntax *syntax = annotated->syntax;
    Matcher matcher = {opcode, syntax->glue[GLUE_PAIR], program_text(program, at), NO_TEXT};
    if (!syntax_has(syntax, opcode) || !take_template(&matcher, shape) || matcher.rest.size > 0 ||
        program_operand_count(program, at) < opcodes[opcode].min_operands ||
        seed_config_lists(annotated->seeds, "operators", "lazy", matcher.name))
        return false;
    bool is_named = opcodes[opcode].text != TEXT_NONE;
    const Attribute *attribute =
        is_named ? find_attribute(annotated, at, opcode, matcher.name) : NULL;
    if (is_named && !attribute && !(may_guess && opcode == OP_METHOD))
        return false;
    rewrite(program, at, opcode, attribute ? attribute_text(attribute) : matcher.name);
    return true;
}

static bool try_opcode(Annotated *annotated, Variable at, Opcode opcode, bool may_guess)
{
    if (try_shape(annotated, at, opcode, annotated->syntax->templates[opcode], may_guess))
        return true;
    array_each (entry, annotated->seeds->config.entries)
        if (config_entry_is(entry, "shapes", opcodes[opcode].name) &&
            try_shape(annotated, at, opcode, text_of(entry->value), may_guess))
            return true;
    return false;
}

/* Where functions are values, the `f` of `f(x)` has become a hole. This undoes that.
 */
static bool try_named_function(Annotated *annotated, Variable at)
{
    Program *program = &annotated->program;
    if (program_operand_count(program, at) == 0)
        return false;
    Variable callee = program_operand(program, at, 0);
    Matcher matcher = {OP_CALL, NO_TEXT, program_text(program, at)};
    if (program_opcode(program, callee) != OP_NAME ||
        !take_template(&matcher, annotated->syntax->templates[OP_CALL]) || matcher.rest.size > 0 ||
        !find_attribute(annotated, at, OP_FUNCTION, program_text(program, callee)))
        return false;
    rewrite(program, at, OP_FUNCTION, program_text(program, callee));
    program->instructions[at].first_operand++;
    program->instructions[at].operand_count--;
    annotated->annotations[callee].kind = MARK_DROPPED;
    return true;
}

static void match_fragment(Annotated *annotated, Variable at)
{
    const Program *program = &annotated->program;
    for (size_t i = 0; i < program_operand_count(program, at); i++)
        if (instruction_is(program, program_operand(program, at, i), OPENS_BODY))
            return;
    if (try_named_function(annotated, at))
        return;
    for (size_t i = 0; i < COUNT_OF(matched_opcodes); i++)
        if (try_opcode(annotated, at, matched_opcodes[i], false))
            return;
    try_opcode(annotated, at, OP_METHOD, true);
}

static bool is_bound(const Annotated *annotated, Text name)
{
    for (Variable at = 0; at < program_length(&annotated->program); at++)
        if (annotated->annotations[at].kind >= MARK_PARAMETER &&
            annotated->annotations[at].kind != MARK_DROPPED &&
            text_equals(name, program_text(&annotated->program, at)))
            return true;
    return false;
}

void annotated_match_ops(Annotated *annotated)
{
    Program *program = &annotated->program;
    for (Variable at = 0; at < program_length(program); at++) {
        Text text = program_text(program, at);
        if (program_opcode(program, at) == OP_FRAGMENT)
            match_fragment(annotated, at);
        else if (program_opcode(program, at) == OP_NAME &&
                 find_attribute(annotated, at, OP_GLOBAL, text) && !is_bound(annotated, text))
            program->instructions[at].opcode = OP_GLOBAL;
    }
}
