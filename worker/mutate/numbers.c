/* Numbers that overflow: alone, or once they are added to or multiplied by another. */
#include "worker/mutate/revision.h"

enum { SHIFT_MAX = 3, FACTOR_BITS_MAX = 33 };

static const double NEGATIVE_RATE = 0.3;
static const double FLOAT_RATE = 0.15;
static const double PROVEN_USE_RATE = 0.6;
static const double BIG_RATE = 0.1;
static const double OWN_PARTNER_RATE = 0.5;

static void set_integer(Generator *generator, Revision *revision, size_t index, Wide value)
{
    Variable *operand = revision_operand(generator, revision, index);
    *operand = make_wide_integer(generator, generator_type_of(generator, *operand), value);
}

/* A limit, or a part of it, as where the number is a count of larger elements. */
static Wide pick_near_limit(Rng *rng)
{
    int shift = rng_chance(rng, 0.5) ? 0 : rng_between(rng, 1, SHIFT_MAX);
    Wide value = (pick_limit(rng) >> shift) + rng_between(rng, -2, 1);
    return rng_chance(rng, NEGATIVE_RATE) ? -value : value;
}

static void set_extreme(Generator *generator, Revision *revision, size_t index)
{
    Rng *rng = generator->rng;
    Variable *operand = revision_operand(generator, revision, index);
    bool is_float = generator_type_of(generator, *operand) == literal_type(generator, OP_FLOAT);
    if (generator_has(generator, OP_FLOAT) && rng_chance(rng, is_float ? 0.5 : FLOAT_RATE)) {
        *operand = make_odd_float(generator, rng_below(rng, ODD_FLOATS));
    } else if (generator_has(generator, OP_BIG_INTEGER) && rng_chance(rng, BIG_RATE)) {
        write_literal(generator, OP_BIG_INTEGER, NULL);
        *operand = add_literal(generator, OP_BIG_INTEGER);
    } else {
        set_integer(generator, revision, index, pick_near_limit(rng));
    }
}

static void set_one(Generator *generator, Revision *revision)
{
    set_extreme(generator, revision, 0);
}

/* Some faults need two corners at once, as the lowest integer divided by -1 does. */
static void set_corners(Generator *generator, Revision *revision)
{
    static const int64_t corners[] = {0,         1,         -1,        -1,       INT32_MAX,
                                      INT32_MIN, INT64_MAX, INT64_MIN, INT64_MIN};
    Rng *rng = generator->rng;
    for (size_t i = 0; i < revision->count && (i < 2 || rng_chance(rng, 0.5)); i++) {
        int64_t number;
        if (rng_chance(rng, 0.5) || !pick_near_live_size(generator, &number))
            number = corners[rng_below(rng, COUNT_OF(corners))];
        set_integer(generator, revision, i, number);
    }
}

/* The number that the first one is combined with: another operand, or the size of a value. */
static Wide choose_partner(Generator *generator, Revision *revision, Wide large)
{
    Rng *rng = generator->rng;
    int64_t partner;
    if (revision->count < 2 || rng_chance(rng, OWN_PARTNER_RATE / 2))
        return pick_live_size(generator, &partner) ? partner : (Wide)pick_size(rng);
    if (rng_chance(rng, OWN_PARTNER_RATE) &&
        find_size(generator, *revision_operand(generator, revision, 1), &partner))
        return partner;
    Wide chosen = rng_chance(rng, 0.5) ? large : (Wide)pick_size(rng);
    set_integer(generator, revision, 1, chosen);
    return chosen;
}

static void set_sum(Generator *generator, Revision *revision)
{
    Rng *rng = generator->rng;
    int64_t size;
    Wide sum = rng_chance(rng, 0.5) && pick_live_size(generator, &size) ? size : pick_limit(rng);
    Wide partner = choose_partner(generator, revision, sum / 2);
    set_integer(generator, revision, 0, sum - partner + rng_between(rng, -1, 1));
}

/* The product is the first at the limit or past it, so it wraps to a small number. */
static void set_product(Generator *generator, Revision *revision)
{
    Rng *rng = generator->rng;
    Wide partner = choose_partner(generator, revision, (Wide)1 << rng_below(rng, FACTOR_BITS_MAX));
    partner = MAX(partner, 2) << (rng_chance(rng, 0.5) ? 0 : rng_between(rng, 1, SHIFT_MAX));
    set_integer(generator, revision, 0,
                (pick_limit(rng) + partner - 1) / partner + (Wide)rng_below(rng, 2));
}

bool mutate_boundary(Generator *generator)
{
    static void (*const settings[])(Generator *, Revision *) = {
        set_one, set_one, set_one, set_corners, set_corners, set_sum, set_product, set_product,
    };
    Revision revision;
    const Model *model = generator->model;
    /* Many parameters take a number and ignore it. One whose numbers reached new code does not. */
    const Use *uses = model->number_uses && rng_chance(generator->rng, PROVEN_USE_RATE)
                          ? model->number_uses
                          : model->types[literal_type(generator, OP_INTEGER)].consumers;
    if (!revise_to_extremes(generator, uses, is_number, &revision))
        return false;
    settings[rng_below(generator->rng, COUNT_OF(settings))](generator, &revision);
    revision_finish(generator, &revision);
    return true;
}
