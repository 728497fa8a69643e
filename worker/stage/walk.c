#include "worker/stage/walk.h"

enum {
    /* A prime that is larger than any corpus, so that the walk seldom meets a program twice in a
     * round. */
    STRIDE = 1000003,
    QUICK_MICROSECONDS = 1000, /* a slower program is taken that much more seldom */
    LENGTH_MAX = INSTRUCTIONS_MAX / 2,
};

bool walk_step(Walk *walk, Planner *planner)
{
    walk->position =
        walk->position ? walk->position + STRIDE : (uint32_t)rng_next(planner->generator.rng);
    return walk_visit(walk, planner, corpus_parent_at(planner->state->corpus, walk->position));
}

bool walk_visit(Walk *walk, Planner *planner, const CorpusEntry *entry)
{
    if (!entry || program_length(&entry->program) > LENGTH_MAX ||
        rng_below(planner->generator.rng, entry->microseconds) > QUICK_MICROSECONDS)
        return false;
    program_copy(&walk->parent, &entry->program);
    planner->milliseconds += entry->microseconds / 1000;
    return true;
}

void walk_free(void *walk)
{
    program_free(&((Walk *)walk)->parent);
}

Variable pick_kept_call(Planner *planner, const Program *parent)
{
    Variable picked = NO_VARIABLE;
    bool is_seeded = program_is_seeded(parent);
    double total = 0;
    for (Variable at = 0; at < program_length(parent);
         at = (is_seeded ? at : program_statement_end(parent, at)) + 1)
        if (program_operand_count(parent, at) > 0 &&
            model_attribute_at(planner->state->model, parent, at) &&
            (!is_seeded || rng_reservoir(planner->generator.rng, &total, 1)))
            picked = at;
    return picked;
}

Attribute *pick_failed_call(Planner *planner, Signature *types)
{
    const CorpusEntry *entry = corpus_pick_failure(planner->state->corpus, planner->generator.rng);
    Variable call = entry ? pick_kept_call(planner, &entry->program) : NO_VARIABLE;
    if (call == NO_VARIABLE)
        return NULL;
    Attribute *attribute = model_attribute_at(planner->state->model, &entry->program, call);
    bool suits = opcode_is(attribute->opcode, HAS_ARGUMENTS) && !attribute_is_denied(attribute) &&
                 signature_read(types, attribute->has_receiver, &entry->program, call) &&
                 types->count > 0;
    /* A name would point into the program, which may not last. */
    for (size_t i = 0; suits && i < types->count; i++)
        suits = types->arguments[i].name.size == 0;
    types->result = UNKNOWN_TYPE;
    return suits ? attribute : NULL;
}

void copy_until(Generator *generator, const Program *parent, Variable end)
{
    builder_copy_range(&generator->builder, parent, generator->copied, end, generator->renaming);
    generator->copied = end;
}
