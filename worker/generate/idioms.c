#include "worker/generate/generate.h"
#include "worker/program/template.h"

bool has_idiom(const Generator *generator, IdiomKind kind)
{
    return generator->model->language->idioms.of[kind] != NULL;
}

Variable add_this_idiom(Generator *generator, const Idiom *idiom, const Variable *operands)
{
    Variable added = builder_add(&generator->builder, idiom->opcode, idiom->text, operands,
                                 template_shape(idiom->text).operands);
    if (opcode_is(idiom->opcode, OPENS_BODY))
        builder_add_parameters(&generator->builder, added);
    return added;
}

Variable add_idiom(Generator *generator, IdiomKind kind, const Variable *operands)
{
    const Idiom *idioms = generator->model->language->idioms.of[kind];
    if (idioms && kind == IDIOM_RAISE)
        generator->mutant->traits |= TRAIT_RAISES;
    return idioms ? add_this_idiom(generator, &rng_pick(generator->rng, idioms), operands)
                  : NO_VARIABLE;
}

Variable open_repeat(Generator *generator, int times)
{
    Variable count = make_small_integer(generator, times);
    return builder_typed(&generator->builder, add_idiom(generator, IDIOM_REPEAT, &count) + 1,
                         literal_type(generator, OP_INTEGER));
}

void set_counter(Generator *generator, Variable counter, Variable value)
{
    Variable operands[] = {counter, make_small_integer(generator, 0), value};
    builder_add(&generator->builder, OP_SET_INDEX, NO_TEXT, operands, COUNT_OF(operands));
}

Variable read_counter(Generator *generator, Variable counter, TypeId type)
{
    Variable operands[] = {counter, make_small_integer(generator, 0)};
    Variable value = builder_add(&generator->builder, OP_INDEX, NO_TEXT, operands, 2);
    return builder_typed(&generator->builder, value, type);
}

void drop_variable(Generator *generator, Variable variable)
{
    if (!generator_has(generator, OP_REASSIGN) ||
        !builder_may_rebind(&generator->builder, variable))
        return;
    Variable operands[] = {variable, add_constant(generator, OP_NIL, "")};
    builder_add(&generator->builder, OP_REASSIGN, NO_TEXT, operands, COUNT_OF(operands));
}

void add_guarded_call_on(Generator *generator, Variable subject)
{
    add_idiom(generator, IDIOM_GUARD, NULL);
    generator->nesting++;
    add_call_on(generator, subject, MUST_SUCCEED);
    generator->nesting--;
    close_body(generator, NO_VARIABLE);
}
