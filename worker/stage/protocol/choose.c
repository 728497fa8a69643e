#include "worker/stage/protocol/choose.h"

#include "common/hash.h"
#include "worker/stage/walk.h"

enum {
    CHOICE_ATTEMPTS = 256,
    BASES_MAX = 32,
    METHODS_COUNTED_MAX = 64,
    MANY_HOOKS = 12,
    TRIALS = 24, /* in one turn, at a run each */
};

static const double KNOWN_BASE_RATE = 0.45;
static const double LENIENT_RATE = 0.02;
static const double OBJECT_RATE = 0.3;
static const double WRAPPER_RATE = 0.2;

bool give_to(Planner *planner, Mock *mock, Use use)
{
    mock->attribute = use.attribute;
    mock->position = use.position;
    const Signature *signature =
        use.attribute
            ? signatures_pick(&use.attribute->signatures, UNKNOWN_TYPE, planner->generator.rng)
            : NULL;
    mock->has_types = signature && use.position < (int)signature->count;
    mock->has_failed = !mock->has_types;
    mock->types = mock->has_types ? *signature : (Signature){0};
    return use.attribute;
}

/* Each name is as likely as the next, or conversions would drown the rare protocols. A call that
 * looks up whatever name it is given has many, and counts as one. */
static uint64_t kind_of(const Attribute *attribute, const Hook *hook)
{
    return arrlen(attribute->constraints.hooks) > MANY_HOOKS ? attribute_key_hash(&attribute->key)
                                                             : hash_text(hook->name);
}

static bool choose_hooked(Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    Attribute *aim = planner->aim && planner->aim->constraints.hooks ? planner->aim : NULL;
    uint64_t salt = rng_next(rng), lowest = UINT64_MAX;
    Use use = {0};
    Text name = NO_TEXT;
    double total = 0;
    array_each (attribute, planner->state->model->hooked.attributes)
        array_each (hook, (*attribute)->constraints.hooks) {
            if (!may_take_mock(*attribute, hook) || (aim && *attribute != aim))
                continue;
            uint64_t lot = rng_next(&(Rng){salt ^ kind_of(*attribute, hook)});
            total = lot < lowest ? 0 : total;
            lowest = MIN(lowest, lot);
            if (lot == lowest && rng_reservoir(rng, &total, 1)) {
                use = (Use){*attribute, hook->position};
                name = hook->name;
            }
        }
    *mock = (Mock){0};
    return give_to(planner, mock, use) && mock_add_method(mock, name, rng);
}

static bool takes_literal(const Planner *planner, const Mock *mock)
{
    const Argument *own = &mock->types.arguments[mock->position];
    array_each (signature, mock->attribute->signatures.all)
        for (size_t i = 0; i < (*signature)->count; i++) {
            const Argument *other = &(*signature)->arguments[i];
            bool is_same = own->passing == PASS_KEYWORD
                               ? text_equals(own->name, other->name)
                               : (int)i == mock->position && other->passing == own->passing;
            if (is_same && other->type != literal_type(&planner->generator, OP_NIL) &&
                is_literal_type(planner->state->model, other->type))
                return true;
        }
    return false;
}

static bool is_object_type(const Model *model, TypeId type)
{
    return type != UNKNOWN_TYPE && !is_literal_type(model, type) &&
           !type_is_namespace(&model->types[type]);
}

static bool type_has_own_methods(const Model *model, TypeId type)
{
    array_each (own, model->types[type].choices.attributes)
        if ((*own)->opcode == OP_METHOD && strcmp((*own)->key.owner, model->types[type].name) == 0)
            return is_object_type(model, type);
    return false;
}

/* A parameter that takes an object, or with `takes_arrays` an array. One that takes a literal too
 * seldom asks anything of an object, unless the call wraps it and leaves that to its result. */
static bool choose_parameter(Planner *planner, Mock *mock, bool takes_arrays)
{
    Model *model = planner->state->model;
    Rng *rng = planner->generator.rng;
    for (int i = 0; model->reflected.attributes && i < CHOICE_ATTEMPTS; i++) {
        Attribute *attribute =
            planner->aim && i == 0 ? planner->aim : rng_pick(rng, model->attributes);
        Signature *signature =
            is_worth_trying(attribute) ? rng_pick(rng, attribute->signatures.all) : NULL;
        int position = signature ? (int)rng_below(rng, signature->count) : 0;
        TypeId type =
            signature && signature->count > 0 ? signature->arguments[position].type : UNKNOWN_TYPE;
        if (type == UNKNOWN_TYPE || opcode_is(attribute->opcode, REBINDS))
            continue;
        *mock = (Mock){attribute, position, true, *signature};
        if (attribute->opcode == OP_CONSTRUCTOR && position == 0 &&
            type_has_own_methods(model, signature->result) && rng_chance(rng, WRAPPER_RATE)) {
            mock->follow_ups[mock->follow_up_count++].seed = rng_next(rng);
            return true;
        }
        if (is_object_type(model, type)
                ? rng_chance(rng, LENIENT_RATE) || !takes_literal(planner, mock)
                : takes_arrays && type == model->literal_types[OP_ARRAY])
            return true;
    }
    return false;
}

/* A subclass of the class that the parameter takes overrides one of its methods. */
static bool choose_override(Planner *planner, Mock *mock)
{
    Generator *generator = &planner->generator;
    Type *type = &generator->model->types[mock->types.arguments[mock->position].type];
    mock->base = type_constructor(type);
    for (int i = 0; mock->base && type->choices.attributes && i < CHOICE_ATTEMPTS; i++) {
        const Attribute *own = rng_pick(generator->rng, type->choices.attributes);
        if (own->opcode == OP_METHOD && own->key.name[0] != '_' &&
            strcmp(own->key.owner, type->name) == 0 &&
            language_allows_hook(generator->model->language, attribute_text(own)) &&
            mock->method_count < MOCK_METHODS_MAX / 2)
            mock_add_method(mock, attribute_text(own), generator->rng);
    }
    return mock->method_count > 0;
}

static size_t count_methods(const Model *model, const Attribute *constructor)
{
    const Type *made = &model->types[constructor->signatures.all[0]->result];
    return MIN(arrlenu(made->choices.attributes), METHODS_COUNTED_MAX);
}

/* It has few methods, if any. A family with the same number, such as the exceptions, counts as one.
 */
static Attribute *pick_abstract_class(Planner *planner)
{
    const Model *model = planner->state->model;
    size_t families[METHODS_COUNTED_MAX + 1] = {0};
    AUTO_ARRAY Attribute **plain = NULL;
    array_each (constructor, model->constructors.attributes) {
        if (!is_worth_trying(*constructor) || (*constructor)->min_arity > 0)
            continue;
        arrput(plain, *constructor);
        families[count_methods(model, *constructor)]++;
    }
    Attribute *picked = NULL;
    double total = 0;
    array_each (constructor, plain) {
        size_t methods = count_methods(model, *constructor);
        if (rng_reservoir(planner->generator.rng, &total,
                          1.0 / (double)((methods + 1) * families[methods])))
            picked = *constructor;
    }
    return picked;
}

static bool choose_base(Bases bases, Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    if (bases && rng_chance(rng, KNOWN_BASE_RATE))
        mock->base = rng_pick(rng, bases);
    if (!mock->base)
        mock->base = pick_abstract_class(planner);
    return mock->base && mock_add_method(mock, text_of("a"), rng);
}

static Headway restart_with(Planner *planner, Mock *mock, Text method)
{
    mock->method_count = 0;
    mock_add_method(mock, method, planner->generator.rng);
    return try_mock(planner, mock);
}

/* Not if a plain object is asked for the same method. */
static bool needs_base(Planner *planner, const Mock *mock, Text missing)
{
    Mock plain = *mock;
    plain.base = NULL;
    return !text_equals(try_mock(planner, &plain).missing, missing);
}

Headway find_subclass(Bases *bases, Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    for (int i = 0; i < TRIALS; i++) {
        bool overrides = rng_chance(rng, 0.3);
        if (!choose_parameter(planner, mock, false) ||
            !(overrides ? choose_override(planner, mock) : choose_base(*bases, planner, mock)))
            continue;
        mock->seed = rng_next(rng);
        Headway headway = try_mock(planner, mock);
        if (headway_score(headway) == 0)
            continue;
        if (overrides)
            return headway;
        if (!needs_base(planner, mock, headway.missing))
            continue;
        if (arrlen(*bases) < BASES_MAX && !array_contains(*bases, mock->base))
            arrput(*bases, mock->base);
        return restart_with(planner, mock,
                            headway.missing.size > 0 ? headway.missing : text_of("a"));
    }
    return (Headway){0};
}

Headway find_in_failures(Bases bases, Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    for (int i = 0; i < TRIALS; i++) {
        *mock = (Mock){.seed = rng_next(rng), .has_types = true, .has_failed = true};
        mock->attribute = pick_failed_call(planner, &mock->types);
        if (!mock->attribute)
            continue;
        mock->position = (int)rng_below(rng, mock->types.count);
        if (bases && rng_chance(rng, KNOWN_BASE_RATE))
            mock->base = rng_pick(rng, bases);
        mock_add_method(mock, text_of("a"), rng);
        bool may_probe = !mock->base && generator_has(&planner->generator, OP_FURTHER_HOOK);
        Text wanted = may_probe ? probe_beside(planner, mock) : try_mock(planner, mock).missing;
        if (wanted.size > 0 && (!mock->base || needs_base(planner, mock, wanted)))
            return restart_with(planner, mock, wanted);
    }
    return (Headway){0};
}

Headway find_plain_mock(Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    bool is_object = has_idiom(&planner->generator, IDIOM_OBJECT) && rng_chance(rng, OBJECT_RATE);
    if (!(is_object ? choose_parameter(planner, mock, true) && mock_add_method(mock, NO_TEXT, rng)
                    : choose_hooked(planner, mock)))
        return (Headway){0};
    mock->seed = rng_next(rng);
    Headway headway = try_mock(planner, mock);
    /* Other operands may yet lead to it. */
    return headway_score(headway) > 0 ? headway : climb(planner, mock, headway);
}
