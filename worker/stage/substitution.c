/* Objects of all types in the place of one argument. A call that takes a family of objects, such as
 * streams or buffers, may mistake just one other type for a member. Exploring stops at the first
 * few types that are refused, and without ASan such a mistake often looks like one more refusal. */
#include "common/hash.h"
#include "worker/stage/stage.h"
#include "worker/stage/walk.h"

enum { PROGRAMS = 2, CALLS = 10, CHOICE_ATTEMPTS = 16 };

static const double SHARE = 0.2;
static const double FAILURE_RATE = 0.1;
/* How often a number or another literal is replaced, for each time that an object is. Most calls
 * that take a number refuse all else in one way. */
static const double NUMBER_RATE = 0.08, LITERAL_RATE = 0.3;
static const double NAMESPACE_RATE = 0.1; /* classes and modules are many, and much alike */
/* An object that was only stored does its harm when its holder is used. */
static const double FOLLOW_RATE = 0.5;

typedef struct {
    Attribute *attribute;
    Signature types;
    size_t position;
} Slot;

static double share(void *context, const Planner *planner)
{
    (void)context;
    return has_idiom(&planner->generator, IDIOM_GUARD) && build_is_complete(planner->state->build)
               ? SHARE
               : 0;
}

/* Each position and each keyword is as likely as the next, however few signatures have it. */
static bool pick_known_argument(Slot *slot, Rng *rng)
{
    uint64_t salt = rng_next(rng), best = 0;
    double total = 0;
    array_each (signature, slot->attribute->signatures.all) {
        for (size_t i = 0; i < (*signature)->count; i++) {
            const Argument *argument = &(*signature)->arguments[i];
            uint64_t key = salt + (argument->name.size > 0 ? hash_text(argument->name) : i);
            uint64_t rank = hash_bytes(&key, sizeof key);
            if (argument->type == UNKNOWN_TYPE || rank < best)
                continue;
            total = rank > best ? 0 : total;
            best = rank;
            if (rng_reservoir(rng, &total, 1))
                *slot = (Slot){slot->attribute, **signature, i};
        }
    }
    return total > 0;
}

static bool pick_slot(Planner *planner, Slot *slot)
{
    Generator *generator = &planner->generator;
    Rng *rng = generator->rng;
    if (!planner->aim && rng_chance(rng, FAILURE_RATE)) {
        slot->attribute = pick_failed_call(planner, &slot->types);
        slot->position = slot->attribute ? rng_below(rng, slot->types.count) : 0;
        return slot->attribute && !slot->attribute->signatures.all &&
               slot->types.arguments[slot->position].passing < PASS_BLOCK;
    }
    slot->attribute = planner->aim ? planner->aim : rng_pick(rng, generator->model->attributes);
    if (opcode_is(slot->attribute->opcode, OPENS_BODY) || attribute_is_denied(slot->attribute) ||
        !pick_known_argument(slot, rng))
        return false;
    TypeId type = slot->types.arguments[slot->position].type;
    return rng_chance(rng, is_number(generator, type)                ? NUMBER_RATE
                           : is_literal_type(generator->model, type) ? LITERAL_RATE
                                                                     : 1);
}

static TypeId pick_substitute(Generator *generator)
{
    TypeId type;
    do
        type = corpus_pick_type(generator->corpus, generator->rng);
    while (type != UNKNOWN_TYPE && type_is_namespace(&generator->model->types[type]) &&
           !rng_chance(generator->rng, NAMESPACE_RATE));
    return type;
}

static bool add_guarded_call(Generator *generator, Slot slot)
{
    slot.types.arguments[slot.position].type = pick_substitute(generator);
    add_idiom(generator, IDIOM_GUARD, NULL);
    Variable call = add_call_like(generator, slot.attribute, &slot.types);
    if (call != NO_VARIABLE && rng_chance(generator->rng, FOLLOW_RATE))
        add_call_after(generator, call, program_operand(generator->builder.program, call, 0));
    close_body(generator, NO_VARIABLE);
    return call != NO_VARIABLE;
}

static void plan(void *context, Planner *planner)
{
    (void)context;
    Slot slot = {0};
    bool has_slot = false;
    for (int i = 0; i < CHOICE_ATTEMPTS && !has_slot; i++)
        has_slot = pick_slot(planner, &slot);
    for (int i = 0; has_slot && i < PROGRAMS; i++) {
        Generator *generator = planner_start(planner);
        generator->wants_small_values = true;
        generator->nesting = 1;
        bool has_call = false;
        for (int left = CALLS; left > 0 && !generator_is_at_depth_limit(generator); left--)
            has_call |= add_guarded_call(generator, slot);
        if (has_call)
            planner_submit(planner, true);
    }
}

const Stage SUBSTITUTION_STAGE = {"substitution", 0, share, plan};
