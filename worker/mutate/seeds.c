/* SoFi's five mutations (4.2). They work on seeds and on what was made from them, in any body. */
#include "worker/mutate/mutators.h"
#include "worker/program/slice.h"

enum { CALL_ATTEMPTS = 8, SEED_ATTEMPTS = 8, STATEMENT_LENGTH_MAX = 64 };

static const double CALL_RATE = 0.3;
static const double VISIBLE_RATE = 0.4;
static const double MUST_SUCCEED_RATE = 0.6;
static const double LATER_RATE = 0.5;

static const Program *pick_seed(Generator *generator)
{
    generator->wants_seed = true;
    return generator_pick_parent(generator);
}

/* Counts the users of each instruction, up to two. */
static void count_users(const Program *program, uint8_t *users)
{
    memset(users, 0, program_length(program));
    array_each (operand, program->operands)
        users[*operand] = (uint8_t)MIN(users[*operand] + 1, 2);
}

/* Selects an instruction and what only it uses, bodies included. Returns the first of them. */
static Variable select_own(const Program *program, Variable root, Selection selection)
{
    uint8_t users[INSTRUCTIONS_MAX];
    Variable first = root;
    count_users(program, users);
    memset(selection, false, program_length(program));
    selection[root] = true;
    for (Variable at = root + 1; at-- > first;) {
        for (size_t i = 0; selection[at] && i < program_operand_count(program, at); i++) {
            Variable operand = program_operand(program, at, i);
            if (users[operand] > 1 || program_opcode(program, operand) == OP_PARAMETER)
                continue;
            select_statement(program, operand, true, selection);
            first = MIN(first, operand);
        }
    }
    return first;
}

bool mutate_seed_constant(Generator *generator)
{
    generator->wants_seed = true;
    return mutate_constant(generator);
}

/* A call on a live value that has been seen to return the type, or NO_VARIABLE. */
static Variable add_call_returning(Generator *generator, TypeId type)
{
    for (int i = 0; i < CALL_ATTEMPTS; i++) {
        Variable subject = pick_any_visible(generator);
        if (subject == NO_VARIABLE)
            break;
        TypeId owner = generator_type_of(generator, subject);
        Attribute *attribute =
            choose_attribute(&generator->model->types[owner].choices, generator->rng);
        const Signature *signature =
            attribute ? signatures_pick(&attribute->signatures, owner, generator->rng) : NULL;
        if (signature && signature->result == type && opcode_is(attribute->opcode, HAS_VALUE))
            return add_call_using(generator, (Use){attribute, RECEIVER}, subject, MUST_SUCCEED);
    }
    return NO_VARIABLE;
}

static Variable make_alike(Generator *generator, TypeId type)
{
    Variable made =
        rng_chance(generator->rng, CALL_RATE) ? add_call_returning(generator, type) : NO_VARIABLE;
    if (made == NO_VARIABLE &&
        (!can_make(generator, type) || rng_chance(generator->rng, VISIBLE_RATE)))
        made = pick_visible(generator, type);
    return made == NO_VARIABLE && can_make(generator, type) ? make_value(generator, type, NULL)
                                                            : made;
}

static bool is_replaceable(const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    return program_type(program, at) != UNKNOWN_TYPE && opcode != OP_PARAMETER &&
           !opcode_is(opcode, OPENS_BODY);
}

static bool is_used(const Program *program, Variable at)
{
    return array_contains(program->operands, at);
}

bool mutate_seed_expression(Generator *generator)
{
    const Program *parent = pick_seed(generator);
    Variable root = pick_instruction(parent, is_replaceable, generator->rng);
    if (!parent || root == NO_VARIABLE || !is_used(parent, root))
        return false;
    Selection replaced;
    select_own(parent, root, replaced);
    for (Variable at = 0; at < root; at++)
        if (!replaced[at])
            builder_copy(&generator->builder, parent, at, generator->renaming);
    generator->copied = root + 1;
    generator->renaming[root] = make_alike(generator, program_type(parent, root));
    return generator->renaming[root] != NO_VARIABLE;
}

/* Before the end of a body, or before a statement or a live name. */
static bool is_place(const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    return opcode == OP_SOURCE || opcode == OP_NAME || opcode == OP_END;
}

static bool enter_seed(Generator *generator)
{
    const Program *parent = pick_seed(generator);
    Variable place = pick_instruction(parent, is_place, generator->rng);
    if (!parent || place == NO_VARIABLE)
        return false;
    generator_copy_until(generator, place + (program_opcode(parent, place) == OP_NAME));
    return true;
}

bool mutate_seed_member(Generator *generator)
{
    if (!enter_seed(generator))
        return false;
    Variable subject = choose_receiver(generator);
    if (subject == NO_VARIABLE)
        return false;
    CallMode mode = rng_chance(generator->rng, MUST_SUCCEED_RATE) ? MUST_SUCCEED : MAY_EXPLORE;
    return add_call_on(generator, subject, mode) != NO_VARIABLE;
}

static bool is_statement(const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    return program_operand_count(program, at) > 0 &&
           (opcode == OP_SOURCE || (opcode_is(opcode, HAS_VALUE) &&
                                    !opcode_is(opcode, OPENS_BODY) && !is_used(program, at)));
}

/* Whether the name is bound in one of the statement's own bodies, and so is copied with it. */
static bool is_local(const Program *source, Variable first, Variable name)
{
    for (Variable at = first; at <= name; at++)
        if (program_opcode(source, at) == OP_NAME && !is_used(source, at) &&
            text_equals(program_text(source, at), program_text(source, name)))
            return true;
    return false;
}

static bool bind_live(Generator *generator, const Program *source, Variable at, Renaming renaming)
{
    TypeId type = program_type(source, at);
    renaming[at] = type == UNKNOWN_TYPE ? NO_VARIABLE : pick_visible(generator, type);
    if (renaming[at] == NO_VARIABLE && can_make(generator, type))
        renaming[at] = make_value(generator, type, NULL);
    return renaming[at] != NO_VARIABLE;
}

/* Copies an instruction of the other seed. Names and operands from outside the statement are bound
 * to live values. */
static bool copy_bound(Generator *generator, const Program *source, Variable first, Variable at,
                       const Selection selection, Renaming renaming)
{
    if (program_opcode(source, at) == OP_NAME && !is_local(source, first, at))
        return bind_live(generator, source, at, renaming);
    for (size_t i = 0; i < program_operand_count(source, at); i++) {
        Variable operand = program_operand(source, at, i);
        if (!selection[operand] && !bind_live(generator, source, operand, renaming))
            return false;
    }
    builder_copy(&generator->builder, source, at, renaming);
    return true;
}

bool mutate_seed_statement(Generator *generator)
{
    const CorpusEntry *other = corpus_pick_seed(generator->corpus, generator->rng);
    const Program *source = other ? &other->program : NULL;
    Variable root = pick_instruction(source, is_statement, generator->rng);
    if (!source || root == NO_VARIABLE || !enter_seed(generator) ||
        other == generator->mutant->parent)
        return false;
    Selection selection;
    Renaming renaming;
    Variable first = select_own(source, root, selection);
    if (root - first > STATEMENT_LENGTH_MAX)
        return false;
    for (Variable at = first; at <= root; at++)
        if (selection[at] && !copy_bound(generator, source, first, at, selection, renaming))
            return false;
    return true;
}

static bool is_uncalled(const Program *program, Variable at)
{
    return program_opcode(program, at) == OP_UNCALLED && at > 0 &&
           program_opcode(program, at - 1) == OP_SOURCE;
}

/* The names that begin the declaration's body, and that nothing uses, are its parameters. */
static size_t make_arguments(Generator *generator, const Program *program, Variable declaration,
                             Variable *arguments)
{
    size_t holes = program_operand_count(program, declaration);
    Variable body = NO_VARIABLE;
    for (size_t i = holes; i-- > 0;)
        if (instruction_is(program, program_operand(program, declaration, i), OPENS_BODY))
            body = program_operand(program, declaration, i);
    size_t count = 0;
    while (body != NO_VARIABLE && count < SIGNATURE_ARGUMENTS_MAX) {
        Variable parameter = (Variable)(body + 1 + count);
        if (program_opcode(program, parameter) != OP_NAME || is_used(program, parameter))
            break;
        TypeId type = program_type(program, parameter);
        arguments[count++] = make_value(
            generator, can_make(generator, type) ? type : pick_any_type(generator, NULL), NULL);
    }
    return count;
}

/* Calls a function that a seed declares and never calls, in the place of its OP_UNCALLED. */
bool mutate_seed_function(Generator *generator)
{
    const Program *parent = pick_seed(generator);
    Variable note = pick_instruction(parent, is_uncalled, generator->rng);
    /* Few seeds have one. */
    for (int i = 0; parent && note == NO_VARIABLE && i < SEED_ATTEMPTS; i++) {
        parent = pick_seed(generator);
        note = pick_instruction(parent, is_uncalled, generator->rng);
    }
    if (!parent || note == NO_VARIABLE || !generator_has(generator, OP_FUNCTION))
        return false;
    generator_copy_until(generator, note);
    generator->copied++;
    /* What the function uses may be defined after it. */
    if (builder_depth(&generator->builder) == 0 && rng_chance(generator->rng, LATER_RATE))
        generator_copy_until(generator, program_length(parent));
    Variable arguments[SIGNATURE_ARGUMENTS_MAX];
    size_t count = make_arguments(generator, parent, note - 1, arguments);
    builder_add(&generator->builder, OP_FUNCTION, program_text(parent, note), arguments, count);
    return true;
}
