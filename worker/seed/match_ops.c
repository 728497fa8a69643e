/* Finds the fragments that spell one of the IR's own operations, by matching them against the
 * language's templates. Those then have attributes and signatures, like what the fuzzer writes. */
#include <ctype.h>

#include "worker/program/template.h"
#include "worker/seed/annotated.h"

/* Their templates must have their operands in order. */
static const Opcode recognized[] = {
    OP_ARRAY,  OP_MAP,           OP_RANGE,    OP_INDEX,    OP_COMPARE,     OP_BINARY, OP_UNARY,
    OP_METHOD, OP_STATIC_METHOD, OP_PROPERTY, OP_CONSTANT, OP_CONSTRUCTOR, OP_CALL,   OP_FUNCTION,
};

typedef struct {
    Opcode opcode;
    Text pair;
    Text rest; /* of the fragment */
    Text name;
} Matcher;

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
    char *copy = string_copy_part(text.bytes, text.size);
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
    TypeId owner = is_operator(opcode) ? SYNTAX_TYPE
                   : !opcode_is(opcode, HAS_RECEIVER)
                       ? GLOBAL_TYPE
                       : program_type(program, program_operand(program, at, 0));
    return type_find_attribute(&annotated->known->types[owner], opcode, name);
}

const Attribute *type_find_attribute(const Type *type, Opcode opcode, Text name)
{
    array_each (attribute, type->choices.attributes)
        if ((*attribute)->opcode == opcode &&
            (name.size == 0 || text_equals(name, attribute_text(*attribute))))
            return *attribute;
    return NULL;
}

/* Only a method is worth having where reflection does not know it: its name hints at a type. */
static bool try_shape(Annotated *annotated, Variable at, Opcode opcode, Text shape, bool may_guess)
{
    Program *program = &annotated->program;
    const Syntax *syntax = &annotated->known->language->syntax;
    Matcher matcher = {opcode, syntax->glue[GLUE_PAIR], program_text(program, at), NO_TEXT};
    if (!syntax_has(syntax, opcode) || !take_template(&matcher, shape) || matcher.rest.size > 0 ||
        program_operand_count(program, at) < opcodes[opcode].min_operands ||
        seed_config_lists(annotated->seed_config, "operators", "lazy", matcher.name))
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
    if (try_shape(annotated, at, opcode, annotated->known->language->syntax.templates[opcode],
                  may_guess))
        return true;
    array_each (entry, annotated->seed_config->config.entries)
        if (config_entry_is(entry, "shapes", opcodes[opcode].name) &&
            try_shape(annotated, at, opcode, text_of(entry->value), may_guess))
            return true;
    return false;
}

/* Where functions are values, one that is called has been made a hole. */
static bool try_named_function(Annotated *annotated, Variable at)
{
    Program *program = &annotated->program;
    if (program_operand_count(program, at) == 0)
        return false;
    Variable callee = program_operand(program, at, 0);
    Matcher matcher = {OP_CALL, NO_TEXT, program_text(program, at)};
    if (program_opcode(program, callee) != OP_NAME ||
        !take_template(&matcher, annotated->known->language->syntax.templates[OP_CALL]) ||
        matcher.rest.size > 0 ||
        !find_attribute(annotated, at, OP_FUNCTION, program_text(program, callee)))
        return false;
    rewrite(program, at, OP_FUNCTION, program_text(program, callee));
    program->instructions[at].first_operand++;
    program->instructions[at].operand_count--;
    annotated->sites[callee].kind = SITE_DROPPED;
    return true;
}

static void recognize_fragment(Annotated *annotated, Variable at)
{
    const Program *program = &annotated->program;
    for (size_t i = 0; i < program_operand_count(program, at); i++)
        if (opcode_is(program_opcode(program, program_operand(program, at, i)), OPENS_BODY))
            return;
    if (try_named_function(annotated, at))
        return;
    for (size_t i = 0; i < COUNT_OF(recognized); i++)
        if (try_opcode(annotated, at, recognized[i], false))
            return;
    try_opcode(annotated, at, OP_METHOD, true);
}

static bool is_bound(const Annotated *annotated, Text name)
{
    for (Variable at = 0; at < program_length(&annotated->program); at++)
        if (annotated->sites[at].kind >= SITE_PARAMETER &&
            annotated->sites[at].kind != SITE_DROPPED &&
            text_equals(name, program_text(&annotated->program, at)))
            return true;
    return false;
}

void annotated_recognize(Annotated *annotated)
{
    Program *program = &annotated->program;
    for (Variable at = 0; at < program_length(program); at++) {
        Text text = program_text(program, at);
        if (program_opcode(program, at) == OP_FRAGMENT)
            recognize_fragment(annotated, at);
        else if (program_opcode(program, at) == OP_NAME &&
                 find_attribute(annotated, at, OP_GLOBAL, text) && !is_bound(annotated, text))
            program->instructions[at].opcode = OP_GLOBAL;
    }
}
