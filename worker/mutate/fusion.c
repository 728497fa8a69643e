/* Joins two seeds by their data flow, as FlowFusion does: the second runs after the first, with one
 * of the first's values in the place of one of its own. */
#include "worker/mutate/mutators.h"

enum { DONOR_ATTEMPTS = 4 };

/* The weight of a place whose value has another type. */
static const double OTHER_TYPE_WEIGHT = 0.03;
static const double EACH_USE_RATE = 0.5;

static bool is_replaceable(const Program *program, Variable at)
{
    return program_type(program, at) != UNKNOWN_TYPE &&
           program_opcode(program, at) != OP_PARAMETER &&
           !instruction_is(program, at, OPENS_BODY) && array_contains(program->operands, at);
}

static Variable pick_place(const Program *donor, TypeId type, Rng *rng)
{
    Variable picked = NO_VARIABLE;
    double total = 0;
    for (Variable at = 0; at < program_length(donor); at++)
        if (is_replaceable(donor, at) &&
            rng_reservoir(rng, &total, program_type(donor, at) == type ? 1 : OTHER_TYPE_WEIGHT))
            picked = at;
    return picked;
}

static bool is_same_name(const Program *donor, Variable at, Variable place)
{
    return program_opcode(donor, place) == OP_NAME && program_opcode(donor, at) == OP_NAME &&
           text_equals(program_text(donor, at), program_text(donor, place)) &&
           is_replaceable(donor, at);
}

/* Both seeds may use one name, so the value gets a variable. A value with one user would be written
 * in place, hence the array. */
static Variable add_bridge(Generator *generator, Variable value)
{
    Variable bridge = builder_add(&generator->builder, OP_EXPRESSION, text_of("{0}"), &value, 1);
    add_collection(generator, OP_ARRAY, &bridge, 1);
    return builder_typed(&generator->builder, bridge, generator_type_of(generator, value));
}

bool mutate_seed_fusion(Generator *generator)
{
    Rng *rng = generator->rng;
    generator->wants_seed = true;
    const Program *parent = generator_pick_parent(generator);
    if (!parent || !generator_has(generator, OP_ARRAY))
        return false;
    generator_copy_until(generator, program_length(parent));
    Variable value = choose_receiver(generator), place = NO_VARIABLE;
    if (value == NO_VARIABLE && (value = pick_any_visible(generator)) == NO_VARIABLE)
        return false;
    TypeId type = generator_type_of(generator, value);
    const Program *donor = NULL;
    for (int i = 0;
         i < DONOR_ATTEMPTS && (place == NO_VARIABLE || program_type(donor, place) != type); i++) {
        donor = &corpus_pick_seed(generator->corpus, rng)->program;
        place = donor != parent ? pick_place(donor, type, rng) : NO_VARIABLE;
    }
    if (place == NO_VARIABLE)
        return false;

    Renaming renaming;
    Variable bridge = add_bridge(generator, value);
    bool is_joined = false;
    for (Variable at = 0; at < program_length(donor); at++) {
        bool is_replaced =
            at == place || (is_same_name(donor, at, place) && rng_chance(rng, EACH_USE_RATE));
        /* What is assigned to must stay a variable of its own. */
        for (Variable user = at; is_replaced && user < program_length(donor); user++)
            is_replaced =
                !(instruction_is(donor, user, REBINDS) && program_operand(donor, user, 0) == at);
        is_replaced &= builder_sees(&generator->builder, bridge);
        if (is_replaced)
            renaming[at] = bridge;
        else
            builder_copy(&generator->builder, donor, at, renaming);
        is_joined |= is_replaced;
    }
    return is_joined;
}
