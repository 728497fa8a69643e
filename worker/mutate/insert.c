#include "worker/mutate/mutators.h"

enum { GENERATED_MAX = 2, CHAIN_MIN = 2, CHAIN_MAX = 5, NEVER_SUCCEEDED_ATTEMPTS = 32 };
enum { FIRST_CALLS = 12, NEGLECTED_CANDIDATES = 8 };

static const double GLOBAL_RATE = 0.6;
static const double NEGLECTED_RATE = 0.6;
/* A call that has never succeeded has more promise until it has had about this many tries. */
static const double HOPEFUL_CALLS = 40;
static const double FIRST_HOPE = 12;
static const double PARENT_RATE = 0.3;
static const double CONSTRUCTOR_WEIGHT = 4;
/* With less in a sample of the attributes, the mutator gives up some of its share. */
static const double USUAL_PROMISE = 40;
static const double LONGER_RATE = 0.3;
static const double FOLLOW_RATE = 0.2;
static const double CHAIN_MUTATING_CALL_RATE = 0.6;
static const double CHAIN_RESULT_RATE = 0.2;
static const double REMEMBERED_SOURCE_RATE = 0.7;
static const double MUTATED_SOURCE_RATE = 0.9;

static Variable add_rare(Generator *generator, ChoiceTable *choices)
{
    return add_call(generator, choose_aimed(generator, choices), MAY_EXPLORE);
}

bool mutate_generate(Generator *generator)
{
    for (size_t count = rng_below(generator->rng, GENERATED_MAX + 1); count > 0; count--)
        make_any_literal(generator);
    TypeId scope = rng_chance(generator->rng, GLOBAL_RATE) ? GLOBAL_TYPE : SYNTAX_TYPE;
    add_rare(generator, &generator->model->types[scope].choices);
    return true;
}

bool mutate_add_call(Generator *generator)
{
    if (!generator_enter_parent(generator))
        return false;
    Variable receiver = choose_receiver(generator);
    return receiver != NO_VARIABLE && add_call_on(generator, receiver, MAY_EXPLORE) != NO_VARIABLE;
}

/* Sometimes in a parent, and sometimes with a call on the result. */
static bool add_rare_anywhere(Generator *generator, ChoiceTable *choices)
{
    if (rng_chance(generator->rng, PARENT_RATE))
        generator_enter_parent(generator);
    Variable result = add_rare(generator, choices);
    if (result == NO_VARIABLE)
        return false;
    bool is_closure = program_opcode(generator->builder.program, result) == OP_CLOSURE;
    if (is_closure || rng_chance(generator->rng, FOLLOW_RATE))
        add_call_on(generator, result, MUST_SUCCEED);
    return true;
}

static bool lacks_first_calls(const Attribute *attribute)
{
    bool takes_arguments = opcode_is(attribute->opcode, HAS_ARGUMENTS) && attribute->max_arity != 0;
    return attribute->counts.calls.chosen < (takes_arguments ? FIRST_CALLS : 1) &&
           attribute->counts.calls.costly == 0;
}

/* The weights favour what has paid. Among thousands of methods, that would leave many untried for
 * an hour. NULL once nearly all have had their first calls. */
static Attribute *pick_neglected(Generator *generator, const ChoiceTable *table)
{
    Attribute *least = NULL;
    if (!table->attributes || generator->mutant->lead.aim ||
        !model_uses(generator->model, FEATURE_COUNTS) ||
        !rng_chance(generator->rng, NEGLECTED_RATE))
        return NULL;
    for (int i = 0; i < NEGLECTED_CANDIDATES; i++) {
        Attribute *other = rng_pick(generator->rng, table->attributes);
        if (lacks_first_calls(other) &&
            (!least || other->counts.calls.chosen < least->counts.calls.chosen))
            least = other;
    }
    return least;
}

bool mutate_add_rare_attribute(Generator *generator)
{
    ChoiceTable *table = choose_table(generator);
    return add_call(generator, pick_neglected(generator, table), MAY_EXPLORE) != NO_VARIABLE ||
           add_rare_anywhere(generator, table);
}

/* A call that has never succeeded may be the only way to make some type. One that has failed in
 * several ways is getting somewhere, unlike one that refuses everything. */
static double promise_of(const Attribute *attribute)
{
    if (!attribute->is_usable || attribute->signatures.all ||
        (attribute->max_arity == 0 && !attribute->has_receiver))
        return 0;
    double ways = 1.0 + (double)arrlen(attribute->signatures.near_misses);
    double hope =
        FIRST_HOPE * HOPEFUL_CALLS / (HOPEFUL_CALLS + (double)attribute->counts.calls.chosen);
    return (hope + ways * ways) * (attribute->opcode == OP_CONSTRUCTOR ? CONSTRUCTOR_WEIGHT : 1) /
           (1 + counts_costly_rate(&attribute->counts) * COSTLY_PROGRAMS * COSTLY_PROGRAMS);
}

bool mutate_add_never_succeeded(Generator *generator)
{
    Attribute **attributes = generator->model->attributes, *chosen = NULL;
    double total = 0;
    for (int i = 0; attributes && i < NEVER_SUCCEEDED_ATTEMPTS; i++) {
        Attribute *attribute = rng_pick(generator->rng, attributes);
        double promise = promise_of(attribute);
        if (promise > 0 && rng_reservoir(generator->rng, &total, promise))
            chosen = attribute;
    }
    return rng_chance(generator->rng, total / USUAL_PROMISE) &&
           add_call(generator, chosen, MAY_EXPLORE) != NO_VARIABLE;
}

bool mutate_add_form(Generator *generator)
{
    return add_rare_anywhere(generator, &generator->model->types[SYNTAX_TYPE].choices);
}

bool mutate_add_consumer(Generator *generator)
{
    if (!generator_enter_parent(generator))
        return false;
    Variable subject = choose_receiver(generator);
    if (subject == NO_VARIABLE || rng_chance(generator->rng, 0.5))
        subject = pick_any_visible(generator);
    if (subject == NO_VARIABLE)
        return false;
    const Use *use = choose_use(generator_type(generator, subject)->consumers, generator->rng);
    return use && add_call_using(generator, *use, subject, MAY_EXPLORE) != NO_VARIABLE;
}

/* The type that a rare attribute works on: its receiver, or else its first argument. */
static TypeId pick_subject_type(Generator *generator)
{
    const Attribute *attribute = choose_aimed(generator, choose_table(generator));
    if (!attribute || !attribute->signatures.all)
        return UNKNOWN_TYPE;
    const Signature *signature = rng_pick(generator->rng, attribute->signatures.all);
    return attribute->has_receiver ? signature->receiver : signature->arguments[0].type;
}

Variable make_subject(Generator *generator)
{
    if (rng_chance(generator->rng, PARENT_RATE) && generator_enter_parent(generator))
        return choose_receiver(generator);
    /* A mutable type has more states to explore, so an immutable one is drawn again once. */
    TypeId type = pick_subject_type(generator);
    if (!generator->model->types[type].mutating_calls)
        type = pick_subject_type(generator);
    if (!can_make(generator, type))
        return NO_VARIABLE;
    Variable subject = make_value(generator, type, NULL);
    return rng_chance(generator->rng, LONGER_RATE) ? make_longer(generator, subject) : subject;
}

bool mutate_add_chain(Generator *generator)
{
    Rng *rng = generator->rng;
    Variable subject = make_subject(generator);
    if (subject == NO_VARIABLE)
        return false;
    for (int left = rng_between(rng, CHAIN_MIN, CHAIN_MAX); left > 0; left--) {
        Variable result = rng_chance(rng, CHAIN_MUTATING_CALL_RATE)
                              ? add_mutating_call(generator, subject)
                              : NO_VARIABLE;
        if (result == NO_VARIABLE)
            result = add_call_on(generator, subject, MUST_SUCCEED);
        if (result != NO_VARIABLE && generator_type(generator, result)->mutating_calls &&
            rng_chance(rng, CHAIN_RESULT_RATE))
            subject = result;
    }
    return arrlen(generator->mutant->calls) >= CHAIN_MIN;
}

/* Evaluates damaged source code. Programs that always parse would miss half of the parser. */
bool mutate_add_source(Generator *generator)
{
    const char *eval = opcodes[OP_EVAL].name;
    Attribute *attribute = model_attribute(
        generator->model, &(AttributeKey){SYNTAX_SCOPE, (char *)eval, (char *)eval});
    if (!attribute->is_usable)
        return false;
    const Parameter *parameter = &attribute->constraints.parameters[0];
    buffer_clear(&generator->text);
    if (parameter->strings && rng_chance(generator->rng, REMEMBERED_SOURCE_RATE))
        buffer_add_text(&generator->text, rng_pick(generator->rng, parameter->strings));
    else
        write_source(generator);
    generator->wants_small_values = true;
    if (rng_chance(generator->rng, MUTATED_SOURCE_RATE))
        mutate_string(generator, parameter);
    Variable source = add_literal(generator, OP_STRING);
    call_finish(generator, &(PendingCall){attribute, .count = 1, .operands = {source}});
    return true;
}
