/* NOLINTBEGIN(misc-no-recursion) */
#include "worker/generate/generate.h"

static const double USUAL_CLOSURE_RATE = 0.8;
static const double STATEMENT_RATE = 0.3;
static const double FORM_RATE = 0.3;
static const double PARAMETER_RESULT_RATE = 0.4;
static const double NO_RESULT_RATE = 0.1;
static const double MUTATING_CALL_RATE = 0.75;
static const double GC_RATE = 0.2;
static const double AGAIN_RATE = 0.3;

void close_body(Generator *generator, Variable result)
{
    bool returns =
        result != NO_VARIABLE && generator->model->language->syntax.glue[GLUE_RETURN].size;
    builder_add(&generator->builder, OP_END, NO_TEXT, &result, returns);
}

void mutate_target(Generator *generator, Variable target)
{
    Rng *rng = generator->rng;
    do {
        if (!rng_chance(rng, MUTATING_CALL_RATE) ||
            add_mutating_call(generator, target) == NO_VARIABLE)
            add_call_on(generator, target, MUST_SUCCEED);
    } while (rng_chance(rng, AGAIN_RATE));
    if (rng_chance(rng, GC_RATE))
        add_call(generator, choose_attribute(&generator->model->gc_statements, rng), MAY_EXPLORE);
}

static void add_statement(Generator *generator)
{
    Model *model = generator->model;
    Variable subject = choose_receiver(generator);
    if (subject != NO_VARIABLE && !rng_chance(generator->rng, FORM_RATE)) {
        add_call_on(generator, subject, MUST_SUCCEED);
        return;
    }
    Attribute *form = choose_attribute(&model->types[SYNTAX_TYPE].choices, generator->rng);
    /* A form that parses only in a closure may explore, since it can get a signature nowhere else.
     */
    add_call(generator, form,
             form && (form->placements & PLACEMENT_TOP) ? MUST_SUCCEED : MAY_EXPLORE);
}

static Variable make_result(Generator *generator, Variable opener)
{
    const Program *program = generator->builder.program;
    if (rng_chance(generator->rng, NO_RESULT_RATE))
        return NO_VARIABLE;
    if (opener + 1 < program_length(program) &&
        program_opcode(program, opener + 1) == OP_PARAMETER &&
        rng_chance(generator->rng, PARAMETER_RESULT_RATE))
        return opener + 1;
    return make_value(generator, pick_any_type(generator, NULL), NULL);
}

void fill_body(Generator *generator, Variable opener, Variable target)
{
    bool is_closure = program_opcode(generator->builder.program, opener) == OP_CLOSURE;
    builder_add_parameters(&generator->builder, opener);
    if (generator_is_at_depth_limit(generator)) {
        close_body(generator, NO_VARIABLE);
        return;
    }
    generator->nesting++;
    if (generator->is_reentrant && target != NO_VARIABLE &&
        builder_sees(&generator->builder, target))
        mutate_target(generator, target);
    else if (!is_closure || rng_chance(generator->rng, STATEMENT_RATE))
        add_statement(generator);
    close_body(generator, is_closure ? make_result(generator, opener) : NO_VARIABLE);
    generator->nesting--;
}

static Variable open_closure(Generator *generator, const Attribute *form)
{
    Variable operands[SIGNATURE_ARGUMENTS_MAX];
    for (int i = 0; i < form->min_arity; i++)
        operands[i] = make_small_integer(generator, i);
    Variable opener = builder_add(&generator->builder, OP_CLOSURE, attribute_text(form), operands,
                                  (size_t)form->min_arity);
    return builder_typed(&generator->builder, opener, literal_type(generator, OP_CLOSURE));
}

Variable open_usual_closure(Generator *generator)
{
    Variable opener = open_closure(generator, generator->model->closures.attributes[0]);
    builder_add_parameters(&generator->builder, opener);
    return opener;
}

Variable make_closure(Generator *generator, Variable target)
{
    ChoiceTable *forms = &generator->model->closures;
    if (!forms->attributes)
        return make_small_integer(generator, 0);
    const Attribute *form = rng_chance(generator->rng, USUAL_CLOSURE_RATE)
                                ? forms->attributes[0]
                                : choose_attribute(forms, generator->rng);
    Variable opener =
        open_closure(generator, generator_may_place(generator, form) ? form : forms->attributes[0]);
    fill_body(generator, opener, target);
    return opener;
}

Variable add_hook(Generator *generator, Text name, Variable closure)
{
    Variable hook = builder_add(&generator->builder, OP_HOOK, name, &closure, 1);
    return builder_typed(&generator->builder, hook, literal_type(generator, OP_HOOK));
}

Variable make_plausible(Generator *generator)
{
    static const Opcode usual[] = {OP_INTEGER, OP_BOOLEAN, OP_STRING, OP_ARRAY, OP_INTEGER, OP_NIL};
    Opcode opcode = usual[rng_below(generator->rng, COUNT_OF(usual))];
    if (opcode == OP_INTEGER)
        return make_small_integer(generator, rng_between(generator->rng, -1, 1));
    bool is_false = opcode == OP_BOOLEAN && rng_chance(generator->rng, 0.5);
    return make_value(
        generator, is_false ? generator->model->false_type : literal_type(generator, opcode), NULL);
}

Variable add_query(Generator *generator, Query query)
{
    return builder_add(&generator->builder, OP_EXPRESSION,
                       generator->model->language->queries[query], NULL, 0);
}
/* NOLINTEND(misc-no-recursion) */
