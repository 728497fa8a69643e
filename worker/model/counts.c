#include "worker/model/model.h"

static void add(CallCounts *counts, bool succeeded, bool costly)
{
    counts->chosen++;
    counts->succeeded += succeeded;
    counts->costly += costly;
}

void counts_add_call(Counts *counts, bool succeeded, bool costly)
{
    add(&counts->calls, succeeded, costly);
    add(&counts->unsent, succeeded, costly);
}

double counts_costly_rate(const Counts *counts)
{
    return (double)counts->calls.costly / ((double)counts->calls.chosen + PRIOR_CALLS);
}

void counts_take_unsent(Model *model, AttributeCount **counts)
{
    array_each (attribute, model->attributes) {
        CallCounts *unsent = &(*attribute)->counts.unsent;
        if (unsent->chosen == 0)
            continue;
        AttributeCount count = {attribute_key_copy(*attribute), unsent->chosen, unsent->succeeded,
                                unsent->costly};
        arrput(*counts, count);
        *unsent = (CallCounts){0};
    }
}

void counts_pull(Model *model, const AttributeCount *totals)
{
    array_each (total, totals) {
        Attribute *attribute = model_attribute(model, &total->attribute);
        /* This thread's own counts may be ahead of the master's. */
        if (attribute && total->chosen > attribute->counts.calls.chosen)
            attribute->counts.calls = (CallCounts){total->chosen, total->succeeded, total->costly};
    }
}
