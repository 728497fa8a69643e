#include "worker/generate/choose_method.h"

/* So that an attribute that always fails is still tried. */
static const double SUCCESS_FLOOR = 0.02;
/* So that the names of the extension under test are found early, and stand out from the methods
 * that its objects inherit. */
static const double EXTENSION_WEIGHT = 100;
static const double FORM_RATE = 0.15;
static const double AS_ARGUMENT_RATE = 0.15;
static const double AIMED_RATE = 0.9;
/* Less, so that a sequence has other calls too. */
static const double AIMED_USE_RATE = 0.5;

Variable choose_receiver(Generator *generator)
{
    Variable chosen = NO_VARIABLE;
    double total = 0;
    array_each (variable, generator->builder.visible) {
        const Type *type = generator_type(generator, *variable);
        uint32_t count = model_uses(generator->model, FEATURE_COUNTS) ? type->programs : 1;
        if (rng_reservoir(generator->rng, &total,
                          type->choices.attributes ? 1.0 / MAX(count, 1) : 0))
            chosen = *variable;
    }
    return chosen;
}

static double weight_of(const Attribute *attribute)
{
    const Counts *counts = &attribute->counts;
    double chosen = (double)counts->calls.chosen;
    double success = ((double)counts->calls.succeeded + PRIOR_CALLS) / (chosen + PRIOR_CALLS);
    double cost = 1 + COSTLY_PROGRAMS * counts_costly_rate(counts);
    /* A weight of 1/chosen alone would only even the counts out, as a uniform choice does too. With
     * this square they settle in proportion to the kept programs instead. */
    double kept = counts->kept_programs + 1.0;
    double weight = kept * kept * MAX(success, SUCCESS_FLOOR) / (cost * cost) / (chosen + 1);
    if (attribute->is_extension || attribute->is_named_in_extension)
        weight *= EXTENSION_WEIGHT;
    return attribute_is_denied(attribute) ? DENIED_RATE * weight : weight;
}

static void refresh_weights(ChoiceTable *table)
{
    double total = 0;
    array_clear(table->totals);
    array_each (attribute, table->attributes)
        arrput(table->totals, total += weight_of(*attribute));
    table->picks_left = arrlenu(table->attributes) / 4 + 1;
}

Attribute *choose_attribute(ChoiceTable *table, Rng *rng)
{
    if (!table->attributes)
        return NULL;
    if (table->picks_left == 0)
        refresh_weights(table);
    table->picks_left--;
    return table->attributes[rng_weighted(rng, table->totals, arrlenu(table->totals))];
}

Attribute *choose_aimed(Generator *generator, ChoiceTable *table)
{
    Attribute *lead = generator->mutant->lead.attribute;
    if (lead && rng_chance(generator->rng, AIMED_RATE) && array_contains(table->attributes, lead))
        return lead;
    return choose_attribute(table, generator->rng);
}

ChoiceTable *choose_table(Generator *generator)
{
    Model *model = generator->model;
    bool is_extension = model->extension.attributes && rng_chance(generator->rng, EXTENSION_RATE);
    return is_extension ? &model->extension : &model->reflected;
}

Attribute *choose_any_attribute(Generator *generator)
{
    Model *model = generator->model;
    const Attribute *lead = generator->mutant->lead.attribute;
    bool is_form =
        lead ? strcmp(lead->key.owner, SYNTAX_SCOPE) == 0 : rng_chance(generator->rng, FORM_RATE);
    return choose_aimed(generator,
                        is_form ? &model->types[SYNTAX_TYPE].choices : choose_table(generator));
}

const Use *choose_use(const Use *uses, Rng *rng)
{
    if (!uses)
        return NULL;
    const Use *one = &rng_pick(rng, uses);
    const Use *other = &rng_pick(rng, uses);
    return weight_of(one->attribute) >= weight_of(other->attribute) ? one : other;
}

Use choose_use_of(Type *type, Rng *rng)
{
    bool is_argument = !type->choices.attributes || rng_chance(rng, AS_ARGUMENT_RATE);
    const Use *consumer = is_argument ? choose_use(type->consumers, rng) : NULL;
    return consumer ? *consumer : (Use){choose_attribute(&type->choices, rng), RECEIVER};
}

Use choose_aimed_use(Generator *generator, TypeId type)
{
    Attribute *lead = generator->mutant->lead.attribute;
    if (!lead || !rng_chance(generator->rng, AIMED_USE_RATE))
        return (Use){0};
    Use chosen = {array_contains(lead->receivers, type) ? lead : NULL, RECEIVER};
    double total = chosen.attribute ? 1 : 0;
    array_each (use, generator->model->types[type].consumers)
        if (use->attribute == lead && rng_reservoir(generator->rng, &total, AS_ARGUMENT_RATE))
            chosen = *use;
    return chosen;
}
