/* Passes a call the prelude's probe, which records the methods that are called on it. */
#include "worker/generate/calls.h"
#include "worker/generate/values.h"
#include "worker/mutate/callbacks.h"
#include "worker/mutate/mutators.h"

enum { PROBE_CANDIDATES = 6, FIRST_PROBES = 8 };

static const double PROBE_INSIDE_RATE = 0.7;

/* Probing thins out once every attribute has had its first few. */
static Attribute *pick_least_probed(Author *author)
{
    Attribute *least = NULL;
    for (int i = 0; i < PROBE_CANDIDATES; i++) {
        Attribute *attribute = pick_any_attribute(author);
        if (attribute && (!least || attribute->probes < least->probes))
            least = attribute;
    }
    if (!least || rng_below(author->rng, least->probes + 1) >= FIRST_PROBES)
        return NULL;
    least->probes++;
    return least;
}

static Variable add_probe(Author *author)
{
    Text expression = author->known->language->questions[QUESTION_PROBE];
    return builder_add(&author->builder, OP_EXPRESSION, expression, NULL, 0);
}

bool mutate_probe(Author *author)
{
    const Text *questions = author->known->language->questions;
    Invocation call;
    if (!can_hook(author) || questions[QUESTION_PROBE].size == 0 ||
        questions[QUESTION_HOOKS].size == 0 ||
        !invocation_prepare(author, (CallPlan){pick_least_probed(author), NO_VARIABLE, RECEIVER},
                            &call))
        return false;
    int position = (int)rng_below(author->rng, call.count) - call.attribute->has_receiver;
    Variable *operand = invocation_operand(author, &call, position);
    if (!operand)
        return false;
    Holding holding = holding_for(author, *operand);
    if (position != RECEIVER && !rng_chance(author->rng, PROBE_INSIDE_RATE))
        holding = HELD_DIRECTLY;
    if (position == RECEIVER && holding == HELD_DIRECTLY)
        return false;

    Variable probes[] = {add_probe(author), add_probe(author)};
    *operand = holding == HELD_DIRECTLY
                   ? probes[0]
                   : add_collection(author, holding == HELD_IN_MAP ? OP_MAP : OP_ARRAY, probes, 2);
    call.signature = NULL;
    call.explores = false;
    invocation_finish(author, &call);
    author->draft->probe = (Probe){call.attribute, position, holding};
    return true;
}
