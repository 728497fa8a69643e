#include "worker/generate/generate.h"

/* Room is left for a keyword and a block. */
enum { POSITIONAL_MAX = SIGNATURE_ARGUMENTS_MAX - 2 };
enum { FIRST_TRIES = 4 };

static const double NEAR_MISS_RATE = 0.6;
static const double WANTED_RATE = 0.8;
static const double UNEXPECTED_WEIGHT = 0.15;
static const double LACKING_WEIGHT = 4;
static const double VARY_RATE = 0.65;
static const double ANOTHER_ARGUMENT_RATE = 0.5;
/* Reflection and errors can both be wrong about the arity. */
static const double WRONG_ARITY_RATE = 0.03;
static const double EXPECTED_RATE = 0.8;
static const double NAMED_RATE = 0.6;
static const double PROVEN_RATE = 0.4;
/* The chance that an argument gets the type of the operand before it. */
static const double ALIKE_RATE = 0.25;
/* The same, and of following a sibling, while the call has never succeeded. */
static const double FIRST_ALIKE_RATE = 0.35;
static const double SIBLING_RATE = 0.35, FIRST_SIBLING_RATE = 0.7;
static const double OBJECT_RATE = 0.35;
static const double HOOK_RATE = 0.15;
static const double BLOCK_RATE = 0.15;
static const double WANTED_BLOCK_RATE = 0.9;
static const double KEYWORD_RATE = 0.35;
static const double GUESSED_KEYWORD_RATE = 0.02;
static const double SPLAT_RATE = 0.02;

static size_t pick_arity(const Attribute *attribute, Rng *rng)
{
    int arity = attribute->min_arity;
    int max = attribute->max_arity;
    if (!opcode_is(attribute->opcode, HAS_ARGUMENTS))
        return (size_t)arity;
    if (rng_chance(rng, WRONG_ARITY_RATE))
        arity += rng_between(rng, arity > 0 ? -1 : 0, 2);
    while ((max == ARITY_UNBOUNDED || arity < max) && arity < POSITIONAL_MAX &&
           rng_chance(rng, ANOTHER_ARGUMENT_RATE))
        arity++;
    return (size_t)MIN(arity, SIGNATURE_ARGUMENTS_MAX);
}

static TypeId guess_type(Generator *generator, const Parameter *parameter)
{
    Rng *rng = generator->rng;
    if (parameter->expected && rng_chance(rng, EXPECTED_RATE)) {
        TypeId type = rng_pick(rng, parameter->expected);
        if (can_make(generator, type))
            return type;
    }
    TypeId named = pick_namesake_parameter(generator, parameter)->kept_type;
    if (parameter->kept_type == UNKNOWN_TYPE && can_make(generator, named) &&
        !parameter_refuses(parameter, named) && rng_chance(rng, NAMED_RATE))
        return named;
    return pick_any_type(generator, parameter);
}

static bool lacks_signature(const Generator *generator, const Attribute *attribute)
{
    return !attribute->signatures.all && model_uses(generator->model, FEATURE_SIBLINGS);
}

static Argument guess_argument(Generator *generator, const Attribute *attribute,
                               const Signature *guess, size_t position)
{
    Rng *rng = generator->rng;
    if (attribute->constraints.hooks && rng_chance(rng, HOOK_RATE)) {
        const Hook *hook = &rng_pick(rng, attribute->constraints.hooks);
        if (hook->position == (int)position && hook->container == NO_CONTAINER)
            return (Argument){PASS_HOOK, UNKNOWN_TYPE, hook->name};
    }
    const Parameter *parameter = &attribute->constraints.parameters[position];
    if (lacks_signature(generator, attribute) && !parameter->expected &&
        rng_chance(rng, OBJECT_RATE)) {
        TypeId object = pick_wanted_object(generator, attribute);
        if (object != UNKNOWN_TYPE)
            return (Argument){PASS_PLAIN, object, NO_TEXT};
    }
    TypeId alike = position > 0 ? guess->arguments[position - 1].type : guess->receiver;
    bool is_first = position == 0 && lacks_signature(generator, attribute) &&
                    !type_is_namespace(&generator->model->types[alike]);
    double rate = is_first ? FIRST_ALIKE_RATE : parameter->expected ? 0 : ALIKE_RATE;
    bool is_alike =
        alike != UNKNOWN_TYPE && !parameter_refuses(parameter, alike) && rng_chance(rng, rate);
    return (Argument){PASS_PLAIN, is_alike ? alike : guess_type(generator, parameter), NO_TEXT};
}

static bool is_positional(const Signature *signature, size_t position)
{
    return signature && position < (size_t)signature_arity(signature);
}

/* Mostly varies the base signature, by changing one argument or by adding some. */
static void guess_positional(Generator *generator, const Attribute *attribute,
                             const Signature *base, Signature *guess)
{
    Rng *rng = generator->rng;
    bool varies = base && rng_chance(rng, VARY_RATE);
    guess->count = pick_arity(attribute, rng);
    size_t changed = rng_below(rng, guess->count);
    if (varies && (int)guess->count > signature_arity(base))
        changed = guess->count;
    for (size_t i = 0; i < guess->count; i++) {
        bool is_kept =
            is_positional(base, i) && (varies ? i != changed : rng_chance(rng, PROVEN_RATE));
        guess->arguments[i] =
            is_kept ? base->arguments[i] : guess_argument(generator, attribute, guess, i);
    }
}

static bool expects_another(const Parameter *parameter, TypeId type)
{
    return parameter->expected && !array_contains(parameter->expected, type);
}

/* The argument that the error was most likely about, or the count of them if there is none. */
static size_t pick_culprit(const Attribute *attribute, const NearMiss *miss, Rng *rng)
{
    size_t culprit = miss->signature.count;
    double total = 0;
    for (size_t i = 0; i < miss->signature.count; i++) {
        bool is_unlikely = expects_another(&attribute->constraints.parameters[i], miss->wanted);
        if (miss->signature.arguments[i].type != miss->wanted &&
            rng_reservoir(rng, &total, is_unlikely ? UNEXPECTED_WEIGHT : 1))
            culprit = i;
    }
    return culprit;
}

/* An error that asks for a type which no argument had is the easiest to answer. */
static const NearMiss *pick_near_miss(const Attribute *attribute, Rng *rng)
{
    const NearMiss *picked = attribute->signatures.near_misses;
    double total = 0;
    array_each (miss, attribute->signatures.near_misses) {
        bool is_lacking = miss->wanted != UNKNOWN_TYPE;
        for (size_t i = 0; i < miss->signature.count; i++)
            is_lacking &= miss->signature.arguments[i].type != miss->wanted;
        if (rng_reservoir(rng, &total, is_lacking ? LACKING_WEIGHT : 1))
            picked = miss;
    }
    return picked;
}

/* With many arguments, a new guess seldom passes every check at once. So types that passed some
 * checks are tried again with other values, or with one type changed. */
static void follow_near_miss(Generator *generator, const Attribute *attribute, Signature *guess)
{
    Rng *rng = generator->rng;
    const NearMiss *miss = pick_near_miss(attribute, rng);
    guess->count = miss->signature.count;
    memcpy(guess->arguments, miss->signature.arguments, sizeof guess->arguments);
    bool obeys = can_make(generator, miss->wanted) && rng_chance(rng, WANTED_RATE);
    size_t changed = obeys ? pick_culprit(attribute, miss, rng)
                           : rng_below(rng, guess->count + 1 + guess->count / 2);
    for (size_t i = 0; i < guess->count; i++) {
        const Parameter *parameter = &attribute->constraints.parameters[i];
        TypeId type = guess->arguments[i].type;
        if (i == changed && obeys)
            guess->arguments[i] = (Argument){PASS_PLAIN, miss->wanted, NO_TEXT};
        else if (i == changed || parameter_refuses(parameter, type) ||
                 (expects_another(parameter, type) && rng_chance(rng, 0.5)))
            guess->arguments[i] = guess_argument(generator, attribute, guess, i);
    }
}

static void append(Signature *guess, Argument argument)
{
    if (guess->count < SIGNATURE_ARGUMENTS_MAX)
        guess->arguments[guess->count++] = argument;
}

/* Does nothing if the parameter already has an argument by position. */
static void append_keyword(Generator *generator, const Attribute *attribute, Text name,
                           Signature *guess)
{
    size_t position = 0;
    while (position < SIGNATURE_ARGUMENTS_MAX &&
           !text_equals(name, attribute->constraints.parameters[position].name))
        position++;
    if (position < (size_t)signature_arity(guess))
        return;
    TypeId type = position < SIGNATURE_ARGUMENTS_MAX
                      ? guess_type(generator, &attribute->constraints.parameters[position])
                      : pick_any_type(generator, NULL);
    append(guess, (Argument){PASS_KEYWORD, type, name});
}

static void guess_keyword(Generator *generator, const Attribute *attribute, Signature *guess)
{
    Rng *rng = generator->rng;
    const Text *names = attribute->constraints.keywords ? attribute->constraints.keywords
                                                        : generator->model->dictionary.constants;
    if (!names ||
        !rng_chance(rng, attribute->constraints.keywords ? KEYWORD_RATE : GUESSED_KEYWORD_RATE))
        return;
    size_t first = rng_below(rng, arrlenu(names));
    size_t count = attribute->constraints.keywords ? 1 + rng_below(rng, 2) : 1;
    for (size_t i = first; i < MIN(first + count, arrlenu(names)); i++)
        if (language_allows_keyword(generator->model->language, names[i]))
            append_keyword(generator, attribute, names[i], guess);
}

static bool has_block(const Signature *signature)
{
    return signature && signature->count > 0 &&
           signature->arguments[signature->count - 1].passing == PASS_BLOCK;
}

static void guess_arguments(Generator *generator, const Attribute *attribute, const Signature *base,
                            Signature *guess)
{
    Rng *rng = generator->rng;
    if (attribute->signatures.near_misses && rng_chance(rng, NEAR_MISS_RATE)) {
        follow_near_miss(generator, attribute, guess);
        return;
    }
    guess_positional(generator, attribute, base, guess);
    if (!opcode_is(attribute->opcode, HAS_ARGUMENTS))
        return;
    TypeId array = literal_type(generator, OP_ARRAY);
    if (guess->count > 0 && generator_has(generator, OP_SPLAT) && rng_chance(rng, SPLAT_RATE))
        guess->arguments[guess->count - 1] = (Argument){PASS_SPLAT, array, NO_TEXT};
    guess_keyword(generator, attribute, guess);
    double block_rate =
        attribute->constraints.wants_block || has_block(base) ? WANTED_BLOCK_RATE : BLOCK_RATE;
    if (generator_has(generator, OP_BLOCK_ARGUMENT) && rng_chance(rng, block_rate))
        append(guess, (Argument){PASS_BLOCK, UNKNOWN_TYPE, NO_TEXT});
}

const Attribute *explore_arguments(Generator *generator, const Attribute *attribute,
                                   const Signature *base, Signature *guess)
{
    double rate = attribute->counts.calls.chosen < FIRST_TRIES ? FIRST_SIBLING_RATE : SIBLING_RATE;
    const Attribute *sibling =
        lacks_signature(generator, attribute) && rng_chance(generator->rng, rate)
            ? follow_sibling(generator, attribute, guess)
            : NULL;
    if (!sibling)
        guess_arguments(generator, attribute, base, guess);
    return sibling ? sibling : attribute;
}
