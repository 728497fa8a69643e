/* Passes a call the prelude's probe, which records the methods that are called on it. */
#include "worker/generate/calls.h"
#include "worker/generate/values.h"
#include "worker/mutate/callbacks.h"
#include "worker/mutate/mutators.h"

enum { PROBE_CANDIDATES = 6, FIRST_PROBES = 8 };

static const double PROBE_INSIDE_RATE = 0.7;

/* Probing thins out once every attribute has had its first few. */
static Attribute *pick_least_probed(Generator *generator)
{
    Attribute *least = NULL;
    for (int i = 0; i < PROBE_CANDIDATES; i++) {
        Attribute *attribute = pick_any_attribute(generator);
        if (attribute && (!least || attribute->probes < least->probes))
            least = attribute;
    }
    if (!least || rng_below(generator->rng, least->probes + 1) >= FIRST_PROBES)
        return NULL;
    least->probes++;
    return least;
}

static Variable add_probe(Generator *generator)
{
    Text expression = generator->known->language->queries[QUERY_PROBE];
    return builder_add(&generator->builder, OP_EXPRESSION, expression, NULL, 0);
}

bool mutate_probe(Generator *generator)
{
    const Text *queries = generator->known->language->queries;
    Invocation call;
    if (!can_hook(generator) || queries[QUERY_PROBE].size == 0 || queries[QUERY_HOOKS].size == 0 ||
        !invocation_prepare(
            generator, (CallOptions){pick_least_probed(generator), NO_VARIABLE, RECEIVER}, &call))
        return false;
    int position = (int)rng_below(generator->rng, call.count) - call.attribute->has_receiver;
    Variable *operand = invocation_operand(generator, &call, position);
    if (!operand)
        return false;
    Holding holding = holding_for(generator, *operand);
    if (position != RECEIVER && !rng_chance(generator->rng, PROBE_INSIDE_RATE))
        holding = HELD_DIRECTLY;
    if (position == RECEIVER && holding == HELD_DIRECTLY)
        return false;

    Variable probes[] = {add_probe(generator), add_probe(generator)};
    *operand =
        holding == HELD_DIRECTLY
            ? probes[0]
            : add_collection(generator, holding == HELD_IN_MAP ? OP_MAP : OP_ARRAY, probes, 2);
    call.signature = NULL;
    call.explores = false;
    invocation_finish(generator, &call);
    generator->mutant->probe = (Probe){call.attribute, position, holding};
    return true;
}
