#include "worker/generate/generator.h"

enum { NESTING_LIMIT = 2, DEPTH_LIMIT = 4, LENGTH_LIMIT = INSTRUCTIONS_MAX / 2 };

static const double APPEND_RATE = 0.75;

void generator_start(Generator *generator, Mutant *mutant)
{
    generator->mutant = mutant;
    generator->copied = 0;
    generator->nesting = 0;
    generator->wants_small_values = generator->is_reentrant = false;
    generator->wants_seed = generator->wants_failure = false;
    generator->lifter.syntax = &generator->model->language->syntax;
    mutant->parent = NULL;
    generator->filling = FILLING_NONE;
    generator->callee = mutant->extreme_call = NULL;
    generator->first_operand = NO_VARIABLE;
    mutant->repairs = mutant->milliseconds = mutant->traits = 0;
    mutant->may_catch = false;
    mutant->probe.attribute = mutant->hook.attribute = NULL;
    array_clear(mutant->calls);
    builder_start(&generator->builder, &mutant->program);
}

void generator_free(Generator *generator)
{
    builder_free(&generator->builder);
    buffer_free(&generator->text);
}

const Program *generator_pick_parent(Generator *generator)
{
    CorpusEntry *parent = generator->mutant->lead.parent;
    if (generator->wants_failure)
        parent = corpus_pick_failure(generator->corpus, generator->rng);
    else if (!parent || (generator->wants_seed && !program_is_seeded(&parent->program)))
        parent = (generator->wants_seed ? corpus_pick_seed : corpus_pick_parent)(generator->corpus,
                                                                                 generator->rng);
    generator->mutant->parent = parent;
    return parent ? &parent->program : NULL;
}

void generator_copy_until(Generator *generator, Variable end)
{
    builder_copy_range(&generator->builder, &generator->mutant->parent->program, generator->copied,
                       end, generator->renaming);
    generator->copied = MAX(generator->copied, end);
}

bool generator_enter_parent(Generator *generator)
{
    const Program *parent = generator_pick_parent(generator);
    if (!parent)
        return false;
    Variable place = program_length(parent);
    if (place > 0 && !rng_chance(generator->rng, APPEND_RATE))
        place = (Variable)(1 + rng_below(generator->rng, place));
    while (place < program_length(parent) && program_opcode(parent, place) == OP_PARAMETER)
        place++;
    generator_copy_until(generator, place);
    return true;
}

bool generator_is_at_depth_limit(const Generator *generator)
{
    return generator->nesting >= NESTING_LIMIT ||
           builder_depth(&generator->builder) >= DEPTH_LIMIT ||
           program_length(generator->builder.program) >= LENGTH_LIMIT;
}

/* The body of a condition or a loop is neither the top level nor a closure, so it takes only forms
 * that parse in both. */
static unsigned placement_needed(size_t depth, size_t closures)
{
    return depth == 0 ? PLACEMENT_TOP : closures > 0 ? PLACEMENT_CLOSURE : PLACEMENT_ANY;
}

bool generator_may_place(const Generator *generator, const Attribute *attribute)
{
    size_t closures = 0;
    array_each (scope, generator->builder.scopes)
        closures += program_opcode(generator->builder.program, scope->opener) == OP_CLOSURE;
    unsigned needed = placement_needed(builder_depth(&generator->builder), closures);
    return (attribute->placements & needed) == needed;
}

/* Copying may have moved a form to another depth. Returns false if one would not parse where it is
 * now. Also notes whether the mutant may catch exceptions. */
static bool check_forms(Model *model, Mutant *mutant)
{
    const Program *program = &mutant->program;
    size_t closures[NESTING_MAX + 1] = {0};
    size_t depth = 0;
    for (Variable at = 0; at < program_length(program); at++) {
        Opcode opcode = program_opcode(program, at);
        const Attribute *form =
            opcode_is(opcode, IS_TEMPLATE) ? model_attribute_at(model, program, at) : NULL;
        unsigned needed = placement_needed(depth, closures[depth]);
        if (form && depth > 0 && (form->placements & needed) != needed)
            return false;
        mutant->may_catch |= form && form->catches;
        if (opcode_is(opcode, OPENS_BODY)) {
            if (++depth > NESTING_MAX)
                return false;
            closures[depth] = closures[depth - 1] + (opcode == OP_CLOSURE);
        }
        depth -= opcode == OP_END && depth > 0;
    }
    return true;
}

bool generator_finish(Generator *generator)
{
    Mutant *mutant = generator->mutant;
    if (mutant->parent)
        generator_copy_until(generator, program_length(&mutant->parent->program));
    return program_length(&mutant->program) > 0 &&
           program_length(&mutant->program) <= INSTRUCTIONS_MAX &&
           mutant->program.text.size <= PROGRAM_SIZE_MAX / 8 &&
           check_forms(generator->model, mutant);
}
