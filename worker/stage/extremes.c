/* The few numbers that show most faults, in each numeric operand of each kept program's call. Such
 * a call has operands that take it deep into its code, which chance seldom gives it together with
 * the right number. One program makes the call with several numbers, since a run under each
 * sanitizer costs far more than a call. */
#include "worker/stage/stage.h"
#include "worker/stage/walk.h"

enum { GROUP_SIZE = 6, OPERANDS_TRIED_MAX = 6 };

static const double SHARE = 0.15;
/* A size that has wrapped does its harm only when the value is used. */
static const double FOLLOW_RATE = 0.5;

/* A call that loops over its number hangs, and takes only the rest of that group with it. */
typedef enum { GROUP_NEGATIVE, GROUP_NARROW, GROUP_WIDE, GROUP_FLOATS, GROUP_COUNT } Group;

#define TWO_TO(power) ((Wide)1 << (power))

static const Wide INTEGERS[GROUP_FLOATS][GROUP_SIZE] = {
    [GROUP_NEGATIVE] = {INT64_MIN, -INT64_MAX, -TWO_TO(62), INT32_MIN, -TWO_TO(16), -1},
    [GROUP_NARROW] = {0, TWO_TO(8), TWO_TO(16), INT32_MAX, TWO_TO(31), UINT32_MAX},
    [GROUP_WIDE] = {TWO_TO(32), TWO_TO(60), TWO_TO(61), TWO_TO(62), INT64_MAX, TWO_TO(64)},
};

_Static_assert((int)CHIEF_ODD_FLOATS == GROUP_SIZE, "they are a group");

typedef struct {
    const Program *parent;
    Variable call;
    size_t index; /* of the operand, which may be one past the last */
    TypeId type;
} Operand;

static double share(void *context, const Planner *planner)
{
    (void)context;
    return has_idiom(&planner->generator, IDIOM_GUARD) && build_is_complete(planner->state->build)
               ? SHARE
               : 0;
}

static void add_guarded_call(Generator *generator, Operand operand, Group group, size_t which)
{
    const Program *parent = operand.parent;
    Variable operands[OPERANDS_MAX];
    add_idiom(generator, IDIOM_GUARD, NULL);
    size_t count = rename_operands(parent, operand.call, generator->renaming, operands);
    operands[operand.index] =
        group == GROUP_FLOATS ? make_odd_float(generator, which)
                              : make_wide_integer(generator, operand.type, INTEGERS[group][which]);
    Variable result =
        builder_copy_with(&generator->builder, parent, operand.call, generator->renaming, operands,
                          MAX(count, operand.index + 1));
    if (rng_chance(generator->rng, FOLLOW_RATE))
        add_call_after(generator, result, operands[0]);
    close_body(generator, NO_VARIABLE);
}

static void plan_group(Planner *planner, Operand operand, Group group)
{
    Generator *generator = planner_start(planner);
    generator->wants_small_values = true;
    generator->nesting = 1;
    generator->mutant->traits = TRAIT_EXTREME_VALUES;
    copy_until(generator, operand.parent, operand.call);
    /* A known crash would otherwise always hide the same later numbers. */
    size_t first = rng_below(generator->rng, GROUP_SIZE);
    for (size_t i = 0; i < GROUP_SIZE; i++)
        add_guarded_call(generator, operand, group, (first + i) % GROUP_SIZE);
    copy_until(generator, operand.parent, program_length(operand.parent));
    planner_submit(planner, true);
}

/* Minimizing drops an optional argument from all but the programs that were kept for it. */
static TypeId further_type(Generator *generator, const Attribute *attribute, const Program *parent,
                           Variable call)
{
    int position = call_argument_count(attribute, parent, call);
    Opcode last = operand_opcode(parent, call, program_operand_count(parent, call) - 1);
    TypeId integer = literal_type(generator, OP_INTEGER);
    bool is_taken =
        opcode_is(attribute->opcode, HAS_ARGUMENTS) && !opcode_is(last, IS_PASSING) &&
        position < SIGNATURE_ARGUMENTS_MAX &&
        attribute->constraints.parameters[position].kept_type != UNKNOWN_TYPE &&
        signatures_pick_taking(&attribute->signatures, position, integer, generator->rng);
    return is_taken ? integer : UNKNOWN_TYPE;
}

static void plan(void *context, Planner *planner)
{
    Walk *walk = context;
    Generator *generator = &planner->generator;
    const Program *parent = &walk->parent;
    Variable call = walk_step(walk, planner) ? pick_kept_call(planner, parent) : NO_VARIABLE;
    if (call == NO_VARIABLE || instruction_is(parent, call, OPENS_BODY | REBINDS))
        return;
    const Attribute *attribute = model_attribute_at(generator->model, parent, call);
    if (attribute->placements != PLACEMENT_ANY || attribute_is_denied(attribute))
        return;
    Group end = generator_has(generator, OP_FLOAT) ? GROUP_COUNT : GROUP_FLOATS;
    size_t count = program_operand_count(parent, call);
    for (size_t i = 0; i < MIN(count + 1, OPERANDS_TRIED_MAX); i++) {
        TypeId type = i < count ? operand_type(parent, call, i)
                                : further_type(generator, attribute, parent, call);
        for (Group group = 0; group < end && is_number(generator, type); group++)
            plan_group(planner, (Operand){parent, call, i, type}, group);
    }
}

const Stage EXTREMES_STAGE = {"extremes", sizeof(Walk), share, plan, NULL, walk_free};
