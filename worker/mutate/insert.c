#include "worker/generate/calls.h"
#include "worker/generate/strings.h"
#include "worker/generate/values.h"
#include "worker/model/weights.h"
#include "worker/mutate/mutators.h"

enum { GENERATED_MAX = 2, CHAIN_MIN = 2, CHAIN_MAX = 5, UNSOLVED_ATTEMPTS = 32 };

static const double GLOBAL_RATE = 0.6;
static const double PARENT_RATE = 0.3;
static const double OTHER_UNSOLVED_RATE = 0.2; /* beside a constructor */
static const double LONGER_RATE = 0.3;
static const double FOLLOW_RATE = 0.2;
static const double CHAIN_CHANGE_RATE = 0.6;
static const double CHAIN_RESULT_RATE = 0.2;
static const double REMEMBERED_SOURCE_RATE = 0.7;
static const double MUTATED_SOURCE_RATE = 0.9;

static Variable add_rare(Author *author, Menu *menu)
{
    return add_call(author,
                    (CallPlan){pick_rare_attribute(menu, author->rng), NO_VARIABLE, RECEIVER});
}

bool mutate_generate(Author *author)
{
    for (size_t count = rng_below(author->rng, GENERATED_MAX + 1); count > 0; count--)
        make_any_literal(author);
    TypeId scope = rng_chance(author->rng, GLOBAL_RATE) ? GLOBAL_TYPE : SYNTAX_TYPE;
    add_rare(author, &author->known->types[scope].menu);
    return true;
}

bool mutate_add_call(Author *author)
{
    if (!author_enter_parent(author))
        return false;
    Variable receiver = pick_rare_variable(&author->builder, author->known, author->rng);
    return receiver != NO_VARIABLE && add_call_on(author, receiver, false) != NO_VARIABLE;
}

/* Sometimes in a parent, and sometimes with a call on the result. */
static bool add_rare_anywhere(Author *author, Menu *menu)
{
    if (rng_chance(author->rng, PARENT_RATE))
        author_enter_parent(author);
    Variable result = add_rare(author, menu);
    if (result == NO_VARIABLE)
        return false;
    bool is_closure = program_opcode(author->builder.program, result) == OP_CLOSURE;
    if (is_closure || rng_chance(author->rng, FOLLOW_RATE))
        add_call_on(author, result, true);
    return true;
}

bool mutate_add_rare_attribute(Author *author)
{
    return add_rare_anywhere(author, &author->known->reflected);
}

/* A call that has never succeeded may be the only door to a whole type. */
bool mutate_add_unsolved(Author *author)
{
    Attribute **attributes = author->known->attributes;
    for (int i = 0; attributes && i < UNSOLVED_ATTEMPTS; i++) {
        Attribute *attribute = attributes[rng_below(author->rng, arrlenu(attributes))];
        if (attribute->is_usable && !attribute->signatures && attribute->max_arity != 0 &&
            !rng_chance(author->rng, attribute_costly_rate(attribute) * COSTLY_PROGRAMS) &&
            (attribute->opcode == OP_CONSTRUCTOR || rng_chance(author->rng, OTHER_UNSOLVED_RATE)))
            return add_call(author, (CallPlan){attribute, NO_VARIABLE, RECEIVER}) != NO_VARIABLE;
    }
    return false;
}

bool mutate_add_form(Author *author)
{
    return add_rare_anywhere(author, &author->known->types[SYNTAX_TYPE].menu);
}

bool mutate_add_consumer(Author *author)
{
    if (!author_enter_parent(author))
        return false;
    Variable subject = pick_rare_variable(&author->builder, author->known, author->rng);
    if (subject == NO_VARIABLE || rng_chance(author->rng, 0.5))
        subject = pick_any_visible(author);
    if (subject == NO_VARIABLE)
        return false;
    const Use *use =
        pick_use(author->known->types[author_type_of(author, subject)].consumers, author->rng);
    return use &&
           add_call(author, (CallPlan){use->attribute, subject, use->position}) != NO_VARIABLE;
}

/* The type that a rare attribute works on: its receiver, or else its first argument. */
static TypeId pick_subject_type(Author *author)
{
    const Attribute *attribute = pick_rare_attribute(&author->known->reflected, author->rng);
    if (!attribute || !attribute->signatures)
        return UNKNOWN_TYPE;
    const Signature *signature =
        attribute->signatures[rng_below(author->rng, arrlenu(attribute->signatures))];
    return attribute->has_receiver ? signature->receiver : signature->arguments[0].type;
}

Variable make_subject(Author *author)
{
    if (rng_chance(author->rng, PARENT_RATE) && author_enter_parent(author))
        return pick_rare_variable(&author->builder, author->known, author->rng);
    /* What can change has more states to be in. */
    TypeId type = pick_subject_type(author);
    if (!author->known->types[type].changers)
        type = pick_subject_type(author);
    if (!can_make(author, type))
        return NO_VARIABLE;
    Variable subject = make_value(author, type, NULL);
    return rng_chance(author->rng, LONGER_RATE) ? make_longer(author, subject) : subject;
}

bool mutate_add_chain(Author *author)
{
    Rng *rng = author->rng;
    Variable subject = make_subject(author);
    if (subject == NO_VARIABLE)
        return false;
    for (int left = rng_between(rng, CHAIN_MIN, CHAIN_MAX); left > 0; left--) {
        Variable result =
            rng_chance(rng, CHAIN_CHANGE_RATE) ? add_change_to(author, subject) : NO_VARIABLE;
        if (result == NO_VARIABLE)
            result = add_call_on(author, subject, true);
        if (result != NO_VARIABLE &&
            author->known->types[author_type_of(author, result)].changers &&
            rng_chance(rng, CHAIN_RESULT_RATE))
            subject = result;
    }
    return arrlen(author->draft->calls) >= CHAIN_MIN;
}

/* The interpreter's parser is native code too, and programs that always parse reach half of it. */
bool mutate_add_source(Author *author)
{
    const char *eval = opcodes[OP_EVAL].name;
    Attribute *attribute = knowledge_attribute(
        author->known, &(AttributeKey){SYNTAX_SCOPE, (char *)eval, (char *)eval});
    if (!attribute->is_usable)
        return false;
    const Parameter *parameter = &attribute->parameters[0];
    buffer_clear(&author->text);
    if (parameter->strings && rng_chance(author->rng, REMEMBERED_SOURCE_RATE))
        buffer_add_text(&author->text,
                        parameter->strings[rng_below(author->rng, arrlenu(parameter->strings))]);
    else
        write_source(author);
    author->is_modest = true;
    if (rng_chance(author->rng, MUTATED_SOURCE_RATE))
        mutate_string(author, parameter);
    Variable source = add_literal(author, OP_STRING);
    invocation_finish(author, &(Invocation){attribute, .count = 1, .operands = {source}});
    return true;
}
