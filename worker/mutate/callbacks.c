#include "worker/mutate/callbacks.h"

#include "worker/generate/blocks.h"
#include "worker/generate/calls.h"
#include "worker/generate/values.h"
#include "worker/model/weights.h"
#include "worker/mutate/mutators.h"

enum { BODY_CANDIDATES = 12, FEW_HELD = 3, MANY_HELD = 20 };

static const double FORM_RATE = 0.15;
static const double IN_PARENT_RATE = 0.4;
static const double STANDS_IN_RATE = 0.6;
static const double PROVEN_RESULT_RATE = 0.7;
static const double FURTHER_HOOKS_RATE = 0.7;
static const double NEEDLESS_HOOKS_RATE = 0.08;
static const double EACH_HOOK_RATE = 0.8;
static const double MANY_HELD_RATE = 0.3;
/* Of going on where no operand is known to be changeable. */
static const double AIMLESS_RATE = 0.25;
static const double SET_OFF_RATE = 0.7;
static const double LONGER_RATE = 0.5;
static const double UNCHANGEABLE_WEIGHT = 0.1;

bool can_hook(const Author *author)
{
    return author_has(author, OP_HOOK) && author->known->closures.attributes;
}

Attribute *pick_any_attribute(Author *author)
{
    Knowledge *known = author->known;
    bool is_form = rng_chance(author->rng, FORM_RATE);
    return pick_rare_attribute(is_form ? &known->types[SYNTAX_TYPE].menu : &known->reflected,
                               author->rng);
}

Holding holding_for(const Author *author, Variable operand)
{
    TypeId type = author_type_of(author, operand);
    if (type == UNKNOWN_TYPE)
        return HELD_DIRECTLY;
    if (type == author->known->literal_types[OP_ARRAY])
        return HELD_IN_ARRAY;
    return type == author->known->literal_types[OP_MAP] ? HELD_IN_MAP : HELD_DIRECTLY;
}

/* An operand that is known to be changeable, if there is one; NULL if there is no other operand. */
static Variable *pick_victim(Author *author, Invocation *call, const Variable *spared)
{
    Variable *picked = NULL;
    double total = 0;
    for (Variable *operand = call->operands; operand < call->operands + call->count; operand++) {
        TypeId type = author_type_of(author, *operand);
        double weight = author->known->types[type].changers ? 1 : UNCHANGEABLE_WEIGHT;
        if (type == UNKNOWN_TYPE || operand == spared)
            continue;
        total += weight;
        if (rng_fraction(author->rng) * total < weight)
            picked = operand;
    }
    return picked;
}

/* The result is a variable from outside, or else a new value of the type. */
static Variable make_hook_closure(Author *author, Variable victim, Variable result, TypeId type)
{
    Variable closure = open_usual_closure(author);
    author->nesting++;
    if (victim != NO_VARIABLE)
        disturb(author, victim);
    close_body(author, result != NO_VARIABLE ? result : make_value(author, type, NULL));
    author->nesting--;
    return closure;
}

/* The hooks must be able to name what holds them, so they go in afterwards. */
static Variable make_holder(Author *author, Holding holding)
{
    Variable filler[2 * MANY_HELD];
    size_t count = rng_chance(author->rng, MANY_HELD_RATE) ? MANY_HELD : FEW_HELD;
    size_t stride = holding == HELD_IN_MAP ? 2 : 1;
    for (size_t i = 0; i < count * stride; i++)
        filler[i] = i % stride == 0 ? make_small_integer(author, (int)i) : filler[0];
    return add_collection(author, holding == HELD_IN_MAP ? OP_MAP : OP_ARRAY, filler,
                          count * stride);
}

static void put_hooks(Author *author, Variable holder, const Hook *hook, Variable closure)
{
    for (int i = (int)rng_below(author->rng, 2); i < FEW_HELD; i++) {
        Variable object = add_hook(author, hook->name, closure);
        bool is_key = hook->holding == HELD_IN_MAP && rng_chance(author->rng, 0.5);
        Variable operands[] = {holder, is_key ? object : make_small_integer(author, i), object};
        builder_add(&author->builder, OP_SET_INDEX, NO_TEXT, operands, COUNT_OF(operands));
    }
}

static TypeId pick_result_type(Author *author, const Hook *hook)
{
    bool is_proven = hook->result != UNKNOWN_TYPE && rng_chance(author->rng, PROVEN_RESULT_RATE);
    return is_proven ? hook->result : pick_any_type(author, NULL);
}

/* A stream or a sequence takes several methods. Those besides the hostile one only answer. */
static Variable add_further_hooks(Author *author, Variable object)
{
    HookUse *use = &author->draft->hook;
    const Hook *hooks = use->attribute->hooks;
    const Hook *first = &hooks[use->indexes[0]];
    if (!author_has(author, OP_FURTHER_HOOK) ||
        !rng_chance(author->rng, first->suffices ? NEEDLESS_HOOKS_RATE : FURTHER_HOOKS_RATE))
        return object;
    for (size_t i = 1; i < arrlenu(hooks) && use->count < HOOKS_OF_AN_OBJECT_MAX; i++) {
        size_t index = (use->indexes[0] + i) % arrlenu(hooks);
        const Hook *hook = &hooks[index];
        if (hook->position != first->position || hook->holding != HELD_DIRECTLY ||
            !rng_chance(author->rng, EACH_HOOK_RATE))
            continue;
        TypeId type = pick_result_type(author, hook);
        use->indexes[use->count] = index;
        use->results[use->count++] = type;
        Variable operands[] = {make_hook_closure(author, NO_VARIABLE, NO_VARIABLE, type), object};
        object = builder_add(&author->builder, OP_FURTHER_HOOK, hook->name, operands, 2);
        builder_typed(&author->builder, object, author->known->literal_types[OP_HOOK]);
    }
    return object;
}

static bool pass_hook(Author *author, Invocation *call)
{
    Rng *rng = author->rng;
    size_t index = rng_below(rng, arrlenu(call->attribute->hooks));
    const Hook *hook = &call->attribute->hooks[index];
    Variable *operand = invocation_operand(author, call, hook->position);
    bool is_direct = hook->holding == HELD_DIRECTLY;
    if (!operand || (is_direct ? hook->position == RECEIVER : !author_has(author, OP_SET_INDEX)) ||
        (hook->position == RECEIVER && holding_for(author, *operand) != hook->holding))
        return false;
    /* A conversion should give what the call would have been given. */
    Variable result = is_direct && rng_chance(rng, STANDS_IN_RATE) ? *operand : NO_VARIABLE;
    TypeId type = pick_result_type(author, hook);
    author->draft->hook =
        (HookUse){call->attribute,
                  1,
                  {index},
                  {result == NO_VARIABLE ? type : author_type_of(author, result)}};
    if (!is_direct)
        *operand = make_holder(author, hook->holding);
    Variable *victim = pick_victim(author, call, is_direct ? operand : NULL);
    if (!(victim && author->known->types[author_type_of(author, *victim)].changers) &&
        !rng_chance(rng, AIMLESS_RATE))
        return false;
    if (victim && victim != operand && rng_chance(rng, LONGER_RATE))
        *victim = make_longer(author, *victim);
    Variable closure = make_hook_closure(author, victim ? *victim : NO_VARIABLE, result, type);
    if (is_direct)
        *operand = add_further_hooks(author, add_hook(author, hook->name, closure));
    else
        put_hooks(author, *operand, hook, closure);
    call->signature = NULL;
    call->explores = false;
    return true;
}

/* A call in the corpus has operands that are known to reach far. */
static bool hook_in_parent(Author *author)
{
    const Program *parent = author_adopt_parent(author);
    for (Variable at = parent ? program_length(parent) : 0; at-- > 0;) {
        const Attribute *attribute = knowledge_attribute_at(author->known, parent, at);
        Invocation call;
        if (!attribute || !attribute->hooks)
            continue;
        author_copy_until(author, at);
        if (!invocation_take_over(author, &call) || !pass_hook(author, &call))
            return false;
        author->renaming[at] = invocation_finish(author, &call);
        return true;
    }
    return false;
}

bool mutate_hook(Author *author)
{
    if (!can_hook(author))
        return false;
    if (rng_chance(author->rng, IN_PARENT_RATE))
        return hook_in_parent(author);
    Invocation call;
    Attribute *attribute = pick_rare_attribute(&author->known->hooked, author->rng);
    if (!invocation_prepare(author, (CallPlan){attribute, NO_VARIABLE, RECEIVER}, &call) ||
        !pass_hook(author, &call))
        return false;
    invocation_finish(author, &call);
    return true;
}

static bool runs_a_body(const Knowledge *known, const Attribute *attribute)
{
    if (attribute->opcode == OP_CONTROL)
        return attribute->max_arity > 0;
    for (size_t i = 0; i < attribute->fruitful_count; i++) {
        const Signature *signature = attribute->signatures[i];
        for (size_t j = 0; j < signature->count; j++)
            if (signature->arguments[j].passing == PASS_BLOCK ||
                signature->arguments[j].type == known->literal_types[OP_CLOSURE])
                return true;
    }
    return attribute->wants_block;
}

/* A form may only install its body, as a destructor, which a later change sets off. */
static bool add_hostile_call(Author *author, Attribute *attribute)
{
    Invocation call;
    if (!invocation_prepare(author, (CallPlan){attribute, NO_VARIABLE, RECEIVER, true}, &call))
        return false;
    invocation_finish(author, &call);
    bool has_disturbed = arrlen(author->draft->calls) > 1;
    if (attribute->opcode == OP_CONTROL && rng_chance(author->rng, SET_OFF_RATE))
        disturb(author, call.operands[0]);
    return has_disturbed;
}

/* A block, a callback or a loop that changes what is being iterated over. */
bool mutate_hostile_body(Author *author)
{
    author->is_hostile = true;
    for (int i = 0; i < BODY_CANDIDATES; i++) {
        Attribute *attribute = pick_any_attribute(author);
        if (attribute && runs_a_body(author->known, attribute))
            return add_hostile_call(author, attribute);
    }
    return false;
}

/* Puts a hook into any object that can be changed, aimed at that object, and then uses it. */
bool mutate_plant(Author *author)
{
    Rng *rng = author->rng;
    const Text *names = author->known->hook_names;
    Variable holder = can_hook(author) && names ? make_subject(author) : NO_VARIABLE;
    if (holder == NO_VARIABLE)
        return false;
    const Use *use = pick_use(author->known->types[author_type_of(author, holder)].changers, rng);
    Invocation call;
    if (!use ||
        !invocation_prepare(author, (CallPlan){use->attribute, holder, use->position, true}, &call))
        return false;
    int position = (int)call.count - 1 - call.attribute->has_receiver;
    Variable *operand = invocation_operand(author, &call, position);
    if (!operand || position == use->position)
        return false;
    Variable closure = make_hook_closure(author, holder, NO_VARIABLE, pick_any_type(author, NULL));
    Text name = names[rng_below(rng, arrlenu(names))];
    call.signature = NULL;
    do {
        *operand = add_hook(author, name, closure);
        invocation_finish(author, &call);
    } while (rng_chance(rng, 0.5));
    return add_call_on(author, holder, true) != NO_VARIABLE;
}
