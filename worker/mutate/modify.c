#include "worker/mutate/mutators.h"
#include "worker/program/slice.h"

enum { NUDGE_MAX = 3, NUDGED_DIGITS_MAX = 18 };

static const double EDIT_RATE = 0.75;
static const double NUDGE_RATE = 0.25;
static const double SAME_TYPE_RATE = 0.8;
static const double LAST_RATE = 0.5;
static const double REBIND_RATE = 0.5;
static const double SMALL_VALUES_RATE = 0.9;

Variable pick_instruction(const Program *program, InstructionFilter *suits, Rng *rng)
{
    Variable picked = NO_VARIABLE;
    size_t count = 0;
    for (Variable at = 0; program && at < program_length(program); at++)
        if (suits(program, at) && (!rng || rng_below(rng, ++count) == 0))
            picked = at;
    return picked;
}

/* Picks a parent and an instruction of it, and copies what comes before. The last instruction is
 * preferred, since it is what a minimized program was kept for. */
static Variable enter_at(Generator *generator, InstructionFilter *suits, double last_rate)
{
    const Program *program = generator_pick_parent(generator);
    Variable at = pick_instruction(program, suits,
                                   rng_chance(generator->rng, last_rate) ? NULL : generator->rng);
    const CorpusEntry *parent = generator->mutant->parent;
    if (at == NO_VARIABLE)
        return at;
    generator->wants_small_values =
        parent->costly_children > 1 && rng_chance(generator->rng, SMALL_VALUES_RATE);
    generator_copy_until(generator, at);
    return at;
}

static bool is_variable_literal(const Program *program, Variable at)
{
    return instruction_is(program, at, IS_LITERAL) && program_opcode(program, at) != OP_NIL;
}

/* The parameter that a value is first passed as, or NULL. Its call becomes the one at hand. */
static const Parameter *parameter_of(Generator *generator, const Program *program, Variable value)
{
    for (Variable at = value + 1; at < program_length(program); at++) {
        for (size_t i = 0; i < MIN(program_operand_count(program, at), SIGNATURE_ARGUMENTS_MAX);
             i++) {
            if (program_operand(program, at, i) != value)
                continue;
            Attribute *attribute = model_attribute_at(generator->model, program, at);
            generator->callee = attribute;
            return attribute ? constraints_parameter(&attribute->constraints,
                                                     (int)i - attribute->has_receiver)
                             : NULL;
        }
    }
    return NULL;
}

bool mutate_constant(Generator *generator)
{
    Variable at = enter_at(generator, is_variable_literal, LAST_RATE / 2);
    if (at == NO_VARIABLE)
        return false;
    const Program *parent = &generator->mutant->parent->program;
    const Parameter *parameter = parameter_of(generator, parent, at);
    Opcode opcode = program_opcode(parent, at);
    Buffer *text = &generator->text;
    buffer_set_text(text, program_text(parent, at));

    if (opcodes[opcode].text == TEXT_BYTES && rng_chance(generator->rng, EDIT_RATE)) {
        mutate_string(generator, parameter);
    } else if (opcode == OP_INTEGER && text->size <= NUDGED_DIGITS_MAX &&
               rng_chance(generator->rng, NUDGE_RATE)) {
        long long value = strtoll(buffer_string(text), NULL, 10);
        buffer_clear(text);
        write_small_integer(text, value + rng_between(generator->rng, -NUDGE_MAX, NUDGE_MAX));
    } else {
        write_literal(generator, opcode, parameter);
    }
    generator->renaming[generator->copied++] = add_literal(generator, opcode);
    return true;
}

bool mutate_failure(Generator *generator)
{
    generator->wants_failure = true;
    return mutate_constant(generator);
}

static bool has_operands(const Program *program, Variable at)
{
    return program_operand_count(program, at) > 0;
}

static bool must_keep_type(Opcode opcode, size_t position)
{
    return position == 0 &&
           (opcode_is(opcode, HAS_RECEIVER | MAKES_HOOK) || opcode == OP_BLOCK_ARGUMENT);
}

bool mutate_operand(Generator *generator)
{
    Variable at = enter_at(generator, has_operands, LAST_RATE);
    if (at == NO_VARIABLE)
        return false;
    const Program *parent = &generator->mutant->parent->program;
    Opcode opcode = program_opcode(parent, at);
    size_t count = program_operand_count(parent, at);
    size_t position = rng_below(generator->rng, count);
    Variable old = program_operand(parent, at, position);
    if (instruction_is(parent, old, IS_PASSING) || (position == 0 && opcode_is(opcode, REBINDS)))
        return false;

    Attribute *attribute = model_attribute_at(generator->model, parent, at);
    const Parameter *parameter = parameter_of(generator, parent, old);
    bool keeps_type = must_keep_type(opcode, position) ||
                      (attribute && position < attribute->has_receiver) ||
                      rng_chance(generator->rng, attribute ? SAME_TYPE_RATE : 0.5);
    TypeId type = keeps_type ? program_type(parent, old) : pick_any_type(generator, parameter);
    Variable operands[OPERANDS_MAX];
    rename_operands(parent, at, generator->renaming, operands);
    operands[position] = make_value(generator, type, parameter);

    bool is_top_level = builder_depth(&generator->builder) == 0;
    Variable added = builder_copy_with(&generator->builder, parent, generator->copied++,
                                       generator->renaming, operands, count);
    if (attribute)
        arrput(generator->mutant->calls,
               ((Call){added, attribute, NULL, !keeps_type, is_top_level}));
    return true;
}

static bool takes_arguments(const Program *program, Variable at)
{
    return instruction_is(program, at, HAS_ARGUMENTS);
}

/* The same call on the same receiver, with other arguments. */
bool mutate_arguments(Generator *generator)
{
    Variable at = enter_at(generator, takes_arguments, LAST_RATE);
    PendingCall old;
    if (at == NO_VARIABLE || !call_take_from_parent(generator, &old) ||
        old.attribute->max_arity == 0)
        return false;
    Variable receiver = old.attribute->has_receiver ? old.operands[0] : NO_VARIABLE;
    generator->renaming[at] =
        add_call_using(generator, (Use){old.attribute, RECEIVER}, receiver, MAY_EXPLORE);
    return generator->renaming[at] != NO_VARIABLE;
}

static Variable last_statement(const Program *program)
{
    Variable last = 0;
    each_statement (at, program)
        last = at;
    return last;
}

/* Appends another program's last statement and what it needs, with the parent's variables in the
 * place of some of those values. */
bool mutate_splice(Generator *generator)
{
    const Program *parent = generator_pick_parent(generator);
    const CorpusEntry *other = corpus_pick_parent(generator->corpus, generator->rng);
    if (!parent || program_length(&other->program) == 0)
        return false;
    generator_copy_until(generator, program_length(parent));

    const Program *source = &other->program;
    Variable last = last_statement(source);
    Selection selection;
    Renaming renaming;
    bool is_joined = false;
    slice_backward(source, last, true, selection);
    for (Variable at = 0, end; at <= last; at = end) {
        end = program_statement_end(source, at) + 1;
        TypeId type = program_type(source, at);
        Variable own = selection[at] && at < last && type != UNKNOWN_TYPE
                           ? pick_visible(generator, type)
                           : NO_VARIABLE;
        if (own < program_length(parent) && rng_chance(generator->rng, REBIND_RATE)) {
            renaming[at] = own;
            is_joined = true;
        } else if (selection[at]) {
            builder_copy_range(&generator->builder, source, at, end, renaming);
        }
    }
    return is_joined;
}

/* Puts the parent's last statement in a condition or a loop. */
bool mutate_wrap(Generator *generator)
{
    const Program *parent = generator_pick_parent(generator);
    if (!parent)
        return false;
    generator_copy_until(generator, last_statement(parent));
    Attribute *form = choose_attribute(&generator->model->controls, generator->rng);
    PendingCall call;
    if (!call_prepare(generator, form, MUST_SUCCEED, &call))
        return false;
    Variable opener = builder_add(&generator->builder, OP_CONTROL, attribute_text(form),
                                  call.operands, call.count);
    builder_add_parameters(&generator->builder, opener);
    generator_copy_until(generator, program_length(parent));
    close_body(generator, NO_VARIABLE);
    return true;
}
