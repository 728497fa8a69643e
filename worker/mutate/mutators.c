#include "worker/mutate/mutators.h"

/* Another call in a lead's parent seldom changes what its own call does. */
static const double OTHER_CALL_RATE = 0.2;

const Mutator mutators[MUTATOR_COUNT] = {
    [MUTATOR_GENERATE] = {"generate", mutate_generate, 1},
    {"call", mutate_add_call, 14},
    {"rare attribute", mutate_add_rare_attribute, 20},
    {"unsolved", mutate_add_never_succeeded, 6, .is_bound_to_fail = true},
    {"form", mutate_add_form, 7},
    {"consumer", mutate_add_consumer, 4},
    {"chain", mutate_add_chain, 10, .targets_memory_bugs = true},
    {"source", mutate_add_source, 2},
    {"constant", mutate_constant, 12},
    {"failure", mutate_failure, 3, .is_bound_to_fail = true},
    {"operand", mutate_operand, 6},
    {"arguments", mutate_arguments, 5},
    {"splice", mutate_splice, 2},
    {"wrap", mutate_wrap, 1},
    {"probe", mutate_probe, 4, .targets_memory_bugs = true, FEATURE_HOOKS},
    {"hook", mutate_hook, 10, .targets_memory_bugs = true, FEATURE_HOOKS},
    {"hostile body", mutate_reentrant_body, 3, .targets_memory_bugs = true, FEATURE_HOOKS},
    {"plant", mutate_stored_hook, 1.5, .targets_memory_bugs = true, FEATURE_HOOKS},
    {"subclass", mutate_subclass, 3, .targets_memory_bugs = true, FEATURE_HOOKS},
    {"stale view", mutate_stale_view, 2, .targets_memory_bugs = true},
    {"wrapper", mutate_wrapper, 12},
    {"borrow", mutate_borrow, 0.5, .targets_memory_bugs = true},
    {"uninitialized", mutate_uninitialized, 20, .targets_memory_bugs = true},
    {"boundary", mutate_boundary, 10, .targets_memory_bugs = true, FEATURE_NUMBERS},
    {"format", mutate_format, 9, .targets_memory_bugs = true, FEATURE_STRINGS},
    {"stretch", mutate_stretch, 1.2, .targets_memory_bugs = true, FEATURE_STRINGS},
    {"round trip", mutate_round_trip, 2, .needs = FEATURE_OUTPUTS},
    {"seed constant", mutate_seed_constant, 4},
    {"seed expression", mutate_seed_expression, 5},
    {"seed member", mutate_seed_member, 4},
    {"seed statement", mutate_seed_statement, 3},
    {"seed function", mutate_seed_function, 2},
    {"repair", mutate_repair, 2, .needs = FEATURE_REPAIR},
    {"seed fusion", mutate_seed_fusion, 3, .needs = FEATURE_FUSION},
    {"sweep", .targets_memory_bugs = true, FEATURE_SWEEP | FEATURE_HOOKS},
    {"reentry", .targets_memory_bugs = true, FEATURE_REENTRY | FEATURE_HOOKS},
    {"retry", .targets_memory_bugs = true, FEATURE_RETRY},
    {"sequence", .targets_memory_bugs = true, FEATURE_SEQUENCES},
    {"extremes", .targets_memory_bugs = true, FEATURE_NUMBERS},
    {"substitution", .targets_memory_bugs = true, FEATURE_SUBSTITUTION},
    {"comparison", .targets_memory_bugs = true, FEATURE_COMPARISONS},
    {"protocol", .targets_memory_bugs = true, FEATURE_PROTOCOLS | FEATURE_HOOKS},
    {"coroutine", .targets_memory_bugs = true, FEATURE_COROUTINES},
    {"grammar", .needs = FEATURE_GRAMMAR | FEATURE_FORMS},
    {"recompile", .needs = FEATURE_GRAMMAR | FEATURE_FORMS},
};

/* Most mutants that do not use the extension under test are not worth their run. */
static bool is_worth_running(Generator *generator)
{
    const Program *program = &generator->mutant->program;
    if (!generator->model->extension.attributes || !rng_chance(generator->rng, EXTENSION_RATE))
        return true;
    for (Variable at = 0; at < program_length(program); at++) {
        const Attribute *attribute = model_attribute_at(generator->model, program, at);
        if (attribute && attribute->is_extension)
            return true;
    }
    return false;
}

static bool follows_lead(Generator *generator)
{
    const Mutant *mutant = generator->mutant;
    Lead lead = mutant->lead;
    /* A repair has been taken off its queue. */
    if (!lead.aim || mutant->repairs > 0)
        return true;
    array_each (call, mutant->calls)
        if (call->attribute == lead.attribute)
            return true;
    Variable last = program_length(&mutant->program) - 1;
    if (lead.attribute && program_opcode(&mutant->program, last) == OP_BORROWED_METHOD)
        return text_equals(program_text(&mutant->program, last), attribute_text(lead.attribute));
    return lead.parent && mutant->parent == lead.parent &&
           (arrlen(mutant->calls) == 0 || rng_chance(generator->rng, OTHER_CALL_RATE));
}

bool mutator_write(const Mutator *mutator, Generator *generator, Mutant *mutant)
{
    generator_start(generator, mutant);
    return mutator->write && model_uses(generator->model, mutator->needs) &&
           mutator->write(generator) && generator_finish(generator) && follows_lead(generator) &&
           is_worth_running(generator);
}
