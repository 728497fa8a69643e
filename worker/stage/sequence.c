/* Long sequences of calls on one object. Most of what a file system or a database can do needs a
 * state that earlier calls have built up, under names that they have used. So each call's error is
 * caught, and most strings are one of a few names. */
#include "worker/stage/stage.h"
#include "worker/stage/walk.h"

enum { PROGRAMS = 3, STEPS_MIN = 8, STEPS_MAX = 28, RESULT_STEPS_MAX = 5 };

static const char *const NAMES[] = {"a", "b", "a/b"};

static const double SHARE = 0.15;
static const double FIRST_NAME_RATE = 0.75, LATER_NAME_RATE = 0.3;
static const double LONG_RATE = 0.3;
static const double SANITIZED_RATE = 0.5;

static double share(void *context, const Planner *planner)
{
    (void)context;
    return has_idiom(&planner->generator, IDIOM_GUARD) ? SHARE : 0;
}

static bool is_own_method(const Type *type, const Attribute *attribute)
{
    return attribute->opcode == OP_METHOD && attribute->key.name[0] != '_' &&
           strcmp(attribute->key.owner, type->name) == 0;
}

/* 0 for a literal, whose states the mutators reach by writing it. */
static size_t count_own_methods(const Model *model, TypeId id)
{
    const Type *type = &model->types[id];
    size_t count = 0;
    if (!type_has_state(model, id) || is_literal_type(model, id))
        return 0;
    array_each (attribute, type->choices.attributes)
        count += is_own_method(type, *attribute);
    return count;
}

static Variable pick_subject(Generator *generator, const Program *parent)
{
    Variable picked = NO_VARIABLE;
    double total = 0;
    each_statement (at, parent) {
        size_t methods = count_own_methods(generator->model, program_type(parent, at));
        if (methods > 1 && rng_reservoir(generator->rng, &total, (double)methods))
            picked = at;
    }
    return picked;
}

/* Even one that has never succeeded, since the state that it needs may be there now. */
static Variable add_own_call(Generator *generator, Variable subject)
{
    Rng *rng = generator->rng;
    const Type *type = generator_type(generator, subject);
    Attribute *method = NULL;
    double total = 0;
    array_each (attribute, type->choices.attributes)
        if (is_own_method(type, *attribute) && !attribute_is_denied(*attribute) &&
            rng_reservoir(rng, &total,
                          1 / (1 + COSTLY_PROGRAMS * counts_costly_rate(&(*attribute)->counts))))
            method = *attribute;
    PendingCall call;
    if (!method || !call_prepare_using(generator, (Use){method, RECEIVER}, subject,
                                       method->signatures.all ? MUST_SUCCEED : MAY_EXPLORE, &call))
        return NO_VARIABLE;
    for (size_t i = 1; i < call.count; i++) {
        Variable *operand = &call.operands[i];
        if (program_opcode(generator->builder.program, *operand) == OP_STRING &&
            rng_chance(rng, i == 1 ? FIRST_NAME_RATE : LATER_NAME_RATE))
            *operand = add_constant(generator, OP_STRING, NAMES[rng_below(rng, COUNT_OF(NAMES))]);
        else if (i == 1 && rng_chance(rng, LONG_RATE))
            *operand = make_longer(generator, *operand);
    }
    return call_finish(generator, &call);
}

/* What a call returns, such as an open file, gets a few calls of its own. */
static void add_step(Generator *generator, Variable subject,
                     bool may_nest) /* NOLINT(misc-no-recursion) */
{
    add_idiom(generator, IDIOM_GUARD, NULL);
    Variable result = add_own_call(generator, subject);
    if (may_nest && result != NO_VARIABLE &&
        count_own_methods(generator->model, generator_type_of(generator, result)) > 0)
        for (int left = rng_between(generator->rng, 1, RESULT_STEPS_MAX); left > 0; left--)
            add_step(generator, result, false);
    close_body(generator, NO_VARIABLE);
}

static void plan(void *context, Planner *planner)
{
    Walk *walk = context;
    Rng *rng = planner->generator.rng;
    const Program *parent = &walk->parent;
    Variable subject =
        walk_step(walk, planner) ? pick_subject(&planner->generator, parent) : NO_VARIABLE;
    planner->milliseconds *= 2;
    for (int i = 0; subject != NO_VARIABLE && i < PROGRAMS; i++) {
        Generator *generator = planner_start(planner);
        generator->wants_small_values = true;
        generator->nesting = 1;
        copy_until(generator, parent, program_length(parent));
        for (int left = rng_between(rng, STEPS_MIN, STEPS_MAX);
             left > 0 && !generator_is_at_depth_limit(generator); left--)
            add_step(generator, generator->renaming[subject], true);
        planner_submit(planner, rng_chance(rng, SANITIZED_RATE));
    }
}

const Stage SEQUENCE_STAGE = {"sequence", sizeof(Walk), share, plan, NULL, walk_free};
