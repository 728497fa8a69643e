#include "worker/program/layout.h"

#include "worker/program/template.h"

typedef struct {
    uint16_t count;
    Variable last_user;
    bool needs_name;
    bool is_subject; /* a receiver or left operand, where a bare literal may not parse */
    bool is_key;     /* a map's key, where a compiler may refuse a constant collection */
} Uses;

Text layout_template(const Syntax *syntax, const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    return opcode_is(opcode, IS_TEMPLATE) ? program_text(program, at) : syntax->templates[opcode];
}

static bool takes_any_value(Opcode opcode, size_t position)
{
    if (opcode == OP_ARRAY || opcode == OP_MAP || opcode == OP_RANGE || opcode == OP_FUNCTION ||
        opcode == OP_KEYWORD || opcode == OP_END)
        return true;
    return position > 0;
}

static void count_uses(Uses *uses, const Program *program)
{
    memset(uses, 0, program_length(program) * sizeof *uses);
    for (Variable at = 0; at < program_length(program); at++) {
        Opcode opcode = program_opcode(program, at);
        for (size_t i = 0; i < program_operand_count(program, at); i++) {
            Uses *use = &uses[program_operand(program, at, i)];
            use->count++;
            use->last_user = at;
            /* A template may use a hole twice, assign to it, or put it where only a name parses. */
            use->needs_name |= opcode_is(opcode, IS_TEMPLATE | MAKES_HOOK) ||
                               (i == 0 && opcode_is(opcode, ASSIGNS));
            use->is_subject |= !takes_any_value(opcode, i);
            use->is_key |= opcode == OP_MAP && i % 2 == 0;
        }
    }
}

static Place plain_place(Opcode opcode, const Uses *use)
{
    if (opcode_is(opcode, IS_PASSING))
        return PLACE_INLINE;
    if (use->count == 0 || use->needs_name)
        return PLACE_VARIABLE;
    if (opcode == OP_GLOBAL)
        return PLACE_INLINE;
    if (!opcode_is(opcode, IS_LITERAL) || use->is_subject)
        return PLACE_VARIABLE;
    return opcode_is(opcode, IS_IMMUTABLE) || use->count == 1 ? PLACE_INLINE : PLACE_VARIABLE;
}

/* Whether only parts of the user's own statement lie between a value and its user. */
static bool is_next_to_user(const Layout *layout, Variable at, Variable user)
{
    for (Variable between = at + 1; between < user; between++)
        if (layout->places[between] != PLACE_INLINE)
            return false;
    return true;
}

static bool is_expression(const Syntax *syntax, const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    return opcode_is(opcode, HAS_VALUE) && opcode != OP_PARAMETER && opcode != OP_CLOSURE &&
           !template_defines_variable(layout_template(syntax, program, at));
}

static bool needs_name(const Syntax *syntax, const Program *program, Variable at, const Uses *use)
{
    Opcode opcode = program_opcode(program, at);
    bool is_literal = opcode_is(opcode, IS_LITERAL) || opcode == OP_ARRAY || opcode == OP_MAP;
    /* A constructor that comes from a call is named, since `new f(x)(y)` would construct an f. */
    bool is_constructed = (opcode_is(opcode, HAS_ARGUMENTS) || opcode == OP_EVAL) &&
                          program_opcode(program, use->last_user) == OP_CONSTRUCTOR &&
                          program_operand(program, use->last_user, 0) == at;
    bool may_not_parse =
        (use->is_subject && is_literal) || (use->is_key && !opcode_is(opcode, IS_LITERAL));
    return use->needs_name || is_constructed || (syntax->names_subjects && may_not_parse);
}

static void make_readable(Layout *layout, const Syntax *syntax, const Program *program,
                          const Uses *uses)
{
    for (Variable at = program_length(program); at-- > 0;) {
        const Uses *use = &uses[at];
        if (layout->places[at] != PLACE_VARIABLE || !is_expression(syntax, program, at))
            continue;
        bool can_move =
            instruction_is(program, at, IS_LITERAL) || is_next_to_user(layout, at, use->last_user);
        if (use->count == 0)
            layout->places[at] = PLACE_DISCARDED;
        else if (use->count == 1 && can_move && !needs_name(syntax, program, at, use))
            layout->places[at] = PLACE_INLINE;
    }
}

/* A seed's expression stays where it stood, unless a mutation has given it another user. */
static void keep_seed_in_place(Layout *layout, const Syntax *syntax, const Program *program,
                               const Uses *uses)
{
    bool holds_operands[INSTRUCTIONS_MAX];
    for (Variable at = program_length(program); at-- > 0;) {
        Opcode opcode = program_opcode(program, at);
        bool is_held = uses[at].count == 1 && holds_operands[uses[at].last_user] &&
                       (opcode_is(opcode, IS_PASSING) || is_expression(syntax, program, at));
        if (is_held || opcode == OP_NAME || opcode == OP_UNCALLED)
            layout->places[at] = PLACE_INLINE;
        holds_operands[at] = opcode_is(opcode, IS_VERBATIM) ||
                             (is_held && opcode != OP_EXPRESSION && !opcode_is(opcode, MAKES_HOOK));
    }
}

void layout_program(Layout *layout, const Syntax *syntax, const Program *program, Style style)
{
    Uses uses[INSTRUCTIONS_MAX];
    count_uses(uses, program);
    for (Variable at = 0; at < program_length(program); at++)
        layout->places[at] = (uint8_t)plain_place(program_opcode(program, at), &uses[at]);
    if (program_is_seeded(program))
        keep_seed_in_place(layout, syntax, program, uses);
    if (style == STYLE_READABLE)
        make_readable(layout, syntax, program, uses);
}
