/* Bodies hold calls that take closures, to a depth that author_is_cramped() bounds. */
/* NOLINTBEGIN(misc-no-recursion) */
#include "worker/generate/blocks.h"

#include "worker/generate/calls.h"
#include "worker/generate/values.h"
#include "worker/model/weights.h"
#include "worker/program/template.h"

static const double USUAL_CLOSURE_RATE = 0.8;
static const double STATEMENT_RATE = 0.3;
static const double FORM_RATE = 0.3;
static const double PARAMETER_RESULT_RATE = 0.4;
static const double NO_RESULT_RATE = 0.1;
static const double CHANGE_RATE = 0.75;
static const double EVENT_RATE = 0.2;
static const double AGAIN_RATE = 0.3;

void add_parameters(Author *author, Variable opener)
{
    size_t count = template_shape(program_text(author->builder.program, opener)).parameters;
    for (size_t i = 0; i < count; i++)
        builder_add(&author->builder, OP_PARAMETER, NO_TEXT, NULL, 0);
}

void close_body(Author *author, Variable result)
{
    bool returns = result != NO_VARIABLE && author->known->language->syntax.glue[GLUE_RETURN].size;
    builder_add(&author->builder, OP_END, NO_TEXT, &result, returns);
}

void disturb(Author *author, Variable victim)
{
    Rng *rng = author->rng;
    do {
        if (!rng_chance(rng, CHANGE_RATE) || add_change_to(author, victim) == NO_VARIABLE)
            add_call_on(author, victim, true);
    } while (rng_chance(rng, AGAIN_RATE));
    if (rng_chance(rng, EVENT_RATE))
        add_call(author, (CallPlan){pick_rare_attribute(&author->known->events, rng), NO_VARIABLE});
}

static void add_statement(Author *author)
{
    Knowledge *known = author->known;
    Variable subject = pick_rare_variable(&author->builder, known, author->rng);
    if (subject != NO_VARIABLE && !rng_chance(author->rng, FORM_RATE)) {
        add_call_on(author, subject, true);
        return;
    }
    Attribute *form = pick_rare_attribute(&known->types[SYNTAX_TYPE].menu, author->rng);
    /* What parses only in a closure has no other chance of a signature. */
    bool is_careful = form && (form->placements & PLACEMENT_TOP);
    add_call(author, (CallPlan){form, NO_VARIABLE, RECEIVER, is_careful});
}

static Variable make_result(Author *author, Variable opener)
{
    const Program *program = author->builder.program;
    if (rng_chance(author->rng, NO_RESULT_RATE))
        return NO_VARIABLE;
    if (opener + 1 < program_length(program) &&
        program_opcode(program, opener + 1) == OP_PARAMETER &&
        rng_chance(author->rng, PARAMETER_RESULT_RATE))
        return opener + 1;
    return make_value(author, pick_any_type(author, NULL), NULL);
}

void fill_body(Author *author, Variable opener, Variable victim)
{
    bool is_closure = program_opcode(author->builder.program, opener) == OP_CLOSURE;
    add_parameters(author, opener);
    if (author_is_cramped(author)) {
        close_body(author, NO_VARIABLE);
        return;
    }
    author->nesting++;
    if (author->is_hostile && victim != NO_VARIABLE && builder_sees(&author->builder, victim))
        disturb(author, victim);
    else if (!is_closure || rng_chance(author->rng, STATEMENT_RATE))
        add_statement(author);
    close_body(author, is_closure ? make_result(author, opener) : NO_VARIABLE);
    author->nesting--;
}

static Variable open_closure(Author *author, const Attribute *form)
{
    Variable operands[SIGNATURE_ARGUMENTS_MAX];
    for (int i = 0; i < form->min_arity; i++)
        operands[i] = make_small_integer(author, i);
    Variable opener = builder_add(&author->builder, OP_CLOSURE, attribute_text(form), operands,
                                  (size_t)form->min_arity);
    return builder_typed(&author->builder, opener, author->known->literal_types[OP_CLOSURE]);
}

Variable open_usual_closure(Author *author)
{
    Variable opener = open_closure(author, author->known->closures.attributes[0]);
    add_parameters(author, opener);
    return opener;
}

Variable make_closure(Author *author, Variable victim)
{
    Menu *forms = &author->known->closures;
    if (!forms->attributes)
        return make_small_integer(author, 0);
    const Attribute *form = rng_chance(author->rng, USUAL_CLOSURE_RATE)
                                ? forms->attributes[0]
                                : pick_rare_attribute(forms, author->rng);
    Variable opener =
        open_closure(author, author_may_place(author, form) ? form : forms->attributes[0]);
    fill_body(author, opener, victim);
    return opener;
}

Variable add_hook(Author *author, Text name, Variable closure)
{
    Variable hook = builder_add(&author->builder, OP_HOOK, name, &closure, 1);
    return builder_typed(&author->builder, hook, author->known->literal_types[OP_HOOK]);
}
/* NOLINTEND(misc-no-recursion) */
