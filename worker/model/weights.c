#include "worker/model/weights.h"

/* An attribute starts as if this many calls had gone well. */
static const double PRIOR_CALLS = 8;
static const double SUCCESS_FLOOR = 0.02;

static double variable_weight(const Builder *builder, const Knowledge *known, Variable variable)
{
    const Type *type = &known->types[builder_type_of(builder, variable)];
    uint32_t count = knowledge_uses(known, FEATURE_COUNTS) ? type->programs : 1;
    return type->choices.attributes ? 1.0 / MAX(count, 1) : 0;
}

Variable pick_rare_variable(const Builder *builder, const Knowledge *known, Rng *rng)
{
    Variable picked = NO_VARIABLE;
    double total = 0;
    array_each (variable, builder->visible) {
        if (rng_reservoir(rng, &total, variable_weight(builder, known, *variable)))
            picked = *variable;
    }
    return picked;
}

double attribute_costly_rate(const Attribute *attribute)
{
    const CallCounts *counts = &attribute->counts;
    return (double)counts->costly / ((double)counts->chosen + PRIOR_CALLS);
}

static double attribute_weight(const Attribute *attribute)
{
    double chosen = (double)attribute->counts.chosen;
    double success = ((double)attribute->counts.succeeded + PRIOR_CALLS) / (chosen + PRIOR_CALLS);
    double cost = 1 + COSTLY_PROGRAMS * attribute_costly_rate(attribute);
    /* Going by 1/count alone evens the counts out, which choosing blindly does too. With this
     * square they settle in proportion to the finds instead. */
    double kept_programs = attribute->kept_programs + 1.0;
    return kept_programs * kept_programs * MAX(success, SUCCESS_FLOOR) / (cost * cost) /
           (chosen + 1);
}

static void refresh(ChoiceTable *choices)
{
    double total = 0;
    array_clear(choices->totals);
    array_each (attribute, choices->attributes)
        arrput(choices->totals, total += attribute_weight(*attribute));
    choices->picks_left = arrlenu(choices->attributes) / 4 + 1;
}

Attribute *pick_rare_attribute(ChoiceTable *choices, Rng *rng)
{
    if (!choices->attributes)
        return NULL;
    if (choices->picks_left == 0)
        refresh(choices);
    choices->picks_left--;
    return choices->attributes[rng_weighted(rng, choices->totals, arrlenu(choices->totals))];
}

const Use *pick_use(const Use *uses, Rng *rng)
{
    if (!uses)
        return NULL;
    const Use *first = &rng_pick(rng, uses);
    const Use *second = &rng_pick(rng, uses);
    return attribute_weight(first->attribute) >= attribute_weight(second->attribute) ? first
                                                                                     : second;
}

static void add(CallCounts *counts, bool succeeded, bool costly)
{
    counts->chosen++;
    counts->succeeded += succeeded;
    counts->costly += costly;
}

void attribute_count(Attribute *attribute, bool succeeded, bool costly)
{
    add(&attribute->counts, succeeded, costly);
    add(&attribute->unsent, succeeded, costly);
}

void counts_take_unsent(Knowledge *known, AttributeCount **counts)
{
    array_each (attribute, known->attributes) {
        CallCounts *unsent = &(*attribute)->unsent;
        if (unsent->chosen == 0)
            continue;
        AttributeCount count = {attribute_key_copy(*attribute), unsent->chosen, unsent->succeeded,
                                unsent->costly};
        arrput(*counts, count);
        *unsent = (CallCounts){0};
    }
}

void counts_pull(Knowledge *known, const AttributeCount *totals)
{
    array_each (total, totals) {
        Attribute *attribute = knowledge_attribute(known, &total->attribute);
        /* Otherwise this thread's own counts are ahead of the master's. */
        if (attribute && total->chosen > attribute->counts.chosen)
            attribute->counts = (CallCounts){total->chosen, total->succeeded, total->costly};
    }
}
