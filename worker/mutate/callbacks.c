/* Re-entrant callbacks: native code holds a pointer, calls back into the script, and the script
 * changes the object under it. A probe finds out which methods, or hooks, a call invokes on its
 * operands. Later calls pass an object whose hook mutates another operand, the target, and returns
 * something plausible. */
#include "worker/mutate/mutators.h"

enum { PROBE_CANDIDATES = 6, FIRST_PROBES = 8 };
enum { BODY_CANDIDATES = 12, FEW_ELEMENTS = 3, MANY_ELEMENTS = 20 };

static const double PROBE_INSIDE_RATE = 0.7;
static const double IN_PARENT_RATE = 0.4;
static const double RETURN_OPERAND_RATE = 0.6;
static const double PROVEN_RESULT_RATE = 0.7;
static const double FURTHER_HOOKS_RATE = 0.7;
static const double UNNEEDED_HOOKS_RATE = 0.08;
static const double EACH_HOOK_RATE = 0.8;
static const double MANY_ELEMENTS_RATE = 0.3;
/* The chance of passing a hook although no call is known to mutate any operand. */
static const double NO_TARGET_RATE = 0.25;
static const double TRIGGER_RATE = 0.7;
static const double LONGER_RATE = 0.5;
static const double IMMUTABLE_WEIGHT = 0.1;

static bool can_hook(const Generator *generator)
{
    return generator_has(generator, OP_HOOK) && generator->model->closures.attributes;
}

/* Where a hook would go to take this operand's place. */
static HookContainer container_for(const Generator *generator, Variable operand)
{
    TypeId type = generator_type_of(generator, operand);
    if (type == UNKNOWN_TYPE)
        return NO_CONTAINER;
    if (type == literal_type(generator, OP_ARRAY))
        return IN_ARRAY;
    return type == literal_type(generator, OP_MAP) ? IN_MAP : NO_CONTAINER;
}

/* Probing thins out once every attribute has had its first few. */
static Attribute *pick_least_probed(Generator *generator)
{
    Attribute *least = NULL;
    for (int i = 0; i < PROBE_CANDIDATES; i++) {
        Attribute *attribute = choose_any_attribute(generator);
        if (attribute && (!least || attribute->counts.probes < least->counts.probes))
            least = attribute;
    }
    if (!least || rng_below(generator->rng, least->counts.probes + 1) >= FIRST_PROBES)
        return NULL;
    least->counts.probes++;
    return least;
}

bool mutate_probe(Generator *generator)
{
    const Text *queries = generator->model->language->queries;
    PendingCall call;
    if (!can_hook(generator) || queries[QUERY_PROBE].size == 0 || queries[QUERY_HOOKS].size == 0 ||
        !call_prepare(generator, pick_least_probed(generator), MAY_EXPLORE, &call))
        return false;
    int position = (int)rng_below(generator->rng, call.count) - call.attribute->has_receiver;
    Variable *operand = call_operand(generator, &call, position);
    if (!operand)
        return false;
    HookContainer container = container_for(generator, *operand);
    if (position != RECEIVER && !rng_chance(generator->rng, PROBE_INSIDE_RATE))
        container = NO_CONTAINER;
    if (position == RECEIVER && container == NO_CONTAINER)
        return false;

    Variable probes[] = {add_query(generator, QUERY_PROBE), add_query(generator, QUERY_PROBE)};
    *operand = container == NO_CONTAINER
                   ? probes[0]
                   : add_collection(generator, container == IN_MAP ? OP_MAP : OP_ARRAY, probes, 2);
    call.signature = NULL;
    call.explores = false;
    call_finish(generator, &call);
    generator->mutant->probe = (Probe){call.attribute, position, container};
    return true;
}

/* Prefers an operand that some call is known to mutate. NULL if there is no other operand. */
static Variable *pick_target(Generator *generator, PendingCall *call, const Variable *excluded)
{
    Variable *picked = NULL;
    double total = 0;
    for (Variable *operand = call->operands; operand < call->operands + call->count; operand++) {
        TypeId type = generator_type_of(generator, *operand);
        double weight = generator->model->types[type].mutating_calls ? 1 : IMMUTABLE_WEIGHT;
        if (type == UNKNOWN_TYPE || operand == excluded)
            continue;
        if (rng_reservoir(generator->rng, &total, weight))
            picked = operand;
    }
    return picked;
}

/* The closure mutates the target, and returns `result` or else a new value of the type. */
static Variable make_hook_closure(Generator *generator, Variable target, Variable result,
                                  TypeId type)
{
    Variable closure = open_usual_closure(generator);
    generator->nesting++;
    if (target != NO_VARIABLE)
        mutate_target(generator, target);
    close_body(generator, result != NO_VARIABLE ? result : make_value(generator, type, NULL));
    generator->nesting--;
    return closure;
}

/* It is filled with integers. The hooks go in afterwards, so that they can refer to it. */
static Variable make_container(Generator *generator, HookContainer container)
{
    Variable filler[2 * MANY_ELEMENTS];
    size_t count = rng_chance(generator->rng, MANY_ELEMENTS_RATE) ? MANY_ELEMENTS : FEW_ELEMENTS;
    size_t stride = container == IN_MAP ? 2 : 1;
    for (size_t i = 0; i < count * stride; i++)
        filler[i] = i % stride == 0 ? make_small_integer(generator, (int)i) : filler[0];
    return add_collection(generator, container == IN_MAP ? OP_MAP : OP_ARRAY, filler,
                          count * stride);
}

static void put_hooks(Generator *generator, Variable collection, const Hook *hook, Variable closure)
{
    for (int i = (int)rng_below(generator->rng, 2); i < FEW_ELEMENTS; i++) {
        Variable object = add_hook(generator, hook->name, closure);
        bool is_key = hook->container == IN_MAP && rng_chance(generator->rng, 0.5);
        Variable operands[] = {collection, is_key ? object : make_small_integer(generator, i),
                               object};
        builder_add(&generator->builder, OP_SET_INDEX, NO_TEXT, operands, COUNT_OF(operands));
    }
}

static TypeId pick_result_type(Generator *generator, const Hook *hook)
{
    bool is_proven = hook->result != UNKNOWN_TYPE && rng_chance(generator->rng, PROVEN_RESULT_RATE);
    return is_proven ? hook->result : pick_any_type(generator, NULL);
}

/* A stream or a sequence needs several methods. The further ones only return a value. */
static Variable add_further_hooks(Generator *generator, Variable object)
{
    HookUse *use = &generator->mutant->hook;
    const Hook *hooks = use->attribute->constraints.hooks;
    const Hook *first = &hooks[use->indexes[0]];
    if (!generator_has(generator, OP_FURTHER_HOOK) ||
        !rng_chance(generator->rng, first->suffices ? UNNEEDED_HOOKS_RATE : FURTHER_HOOKS_RATE))
        return object;
    for (size_t i = 1; i < arrlenu(hooks) && use->count < HOOKS_OF_AN_OBJECT_MAX; i++) {
        size_t index = (use->indexes[0] + i) % arrlenu(hooks);
        const Hook *hook = &hooks[index];
        if (hook->position != first->position || hook->container != NO_CONTAINER ||
            !rng_chance(generator->rng, EACH_HOOK_RATE))
            continue;
        TypeId type = pick_result_type(generator, hook);
        use->indexes[use->count] = index;
        use->results[use->count++] = type;
        Variable operands[] = {make_hook_closure(generator, NO_VARIABLE, NO_VARIABLE, type),
                               object};
        object = builder_add(&generator->builder, OP_FURTHER_HOOK, hook->name, operands, 2);
        builder_typed(&generator->builder, object, literal_type(generator, OP_HOOK));
    }
    return object;
}

static bool pass_hook(Generator *generator, PendingCall *call)
{
    Rng *rng = generator->rng;
    size_t index = rng_below(rng, arrlenu(call->attribute->constraints.hooks));
    const Hook *hook = &call->attribute->constraints.hooks[index];
    Variable *operand = call_operand(generator, call, hook->position);
    bool is_direct = hook->container == NO_CONTAINER;
    if (!operand ||
        (is_direct ? hook->position == RECEIVER : !generator_has(generator, OP_SET_INDEX)) ||
        (hook->position == RECEIVER && container_for(generator, *operand) != hook->container))
        return false;
    /* A conversion mostly returns the operand that it replaces. */
    Variable result = is_direct && rng_chance(rng, RETURN_OPERAND_RATE) ? *operand : NO_VARIABLE;
    TypeId type = pick_result_type(generator, hook);
    TypeId returned = result == NO_VARIABLE ? type : generator_type_of(generator, result);
    generator->mutant->hook = (HookUse){call->attribute, 1, {index}, {returned}};
    if (!is_direct)
        *operand = make_container(generator, hook->container);
    Variable *target = pick_target(generator, call, is_direct ? operand : NULL);
    if (!(target && generator_type(generator, *target)->mutating_calls) &&
        !rng_chance(rng, NO_TARGET_RATE))
        return false;
    if (target && target != operand && rng_chance(rng, LONGER_RATE))
        *target = make_longer(generator, *target);
    Variable closure = make_hook_closure(generator, target ? *target : NO_VARIABLE, result, type);
    if (is_direct)
        *operand = add_further_hooks(generator, add_hook(generator, hook->name, closure));
    else
        put_hooks(generator, *operand, hook, closure);
    call->signature = NULL;
    call->explores = false;
    return true;
}

/* A call from the corpus has operands that are known to pass its checks. */
static bool hook_in_parent(Generator *generator)
{
    const Program *parent = generator_pick_parent(generator);
    for (Variable at = parent ? program_length(parent) : 0; at-- > 0;) {
        const Attribute *attribute = model_attribute_at(generator->model, parent, at);
        PendingCall call;
        if (!attribute || !attribute->constraints.hooks)
            continue;
        generator_copy_until(generator, at);
        if (!call_take_from_parent(generator, &call) || !pass_hook(generator, &call))
            return false;
        generator->renaming[at] = call_finish(generator, &call);
        return true;
    }
    return false;
}

bool mutate_hook(Generator *generator)
{
    if (!can_hook(generator))
        return false;
    if (rng_chance(generator->rng, IN_PARENT_RATE))
        return hook_in_parent(generator);
    PendingCall call;
    Attribute *attribute = choose_aimed(generator, &generator->model->hooked);
    if (!call_prepare(generator, attribute, MAY_EXPLORE, &call) || !pass_hook(generator, &call))
        return false;
    call_finish(generator, &call);
    return true;
}

static bool runs_a_body(const Model *model, const Attribute *attribute)
{
    if (attribute->opcode == OP_CONTROL)
        return attribute->max_arity > 0;
    for (size_t i = 0; i < attribute->signatures.with_coverage; i++) {
        const Signature *signature = attribute->signatures.all[i];
        for (size_t j = 0; j < signature->count; j++)
            if (signature->arguments[j].passing == PASS_BLOCK ||
                signature->arguments[j].type == model->literal_types[OP_CLOSURE])
                return true;
    }
    return attribute->constraints.wants_block;
}

/* A form may only register its body, as a destructor, which a later mutation then triggers. */
static bool add_reentrant_call(Generator *generator, Attribute *attribute)
{
    PendingCall call;
    if (!call_prepare(generator, attribute, MUST_SUCCEED, &call))
        return false;
    call_finish(generator, &call);
    bool has_mutated = arrlen(generator->mutant->calls) > 1;
    if (attribute->opcode == OP_CONTROL && rng_chance(generator->rng, TRIGGER_RATE))
        mutate_target(generator, call.operands[0]);
    return has_mutated;
}

/* A block, a callback or a loop that changes what is being iterated over. */
bool mutate_reentrant_body(Generator *generator)
{
    generator->is_reentrant = true;
    for (int i = 0; i < BODY_CANDIDATES; i++) {
        Attribute *attribute = choose_any_attribute(generator);
        if (attribute && runs_a_body(generator->model, attribute))
            return add_reentrant_call(generator, attribute);
    }
    return false;
}

/* Stores an object with a hook in any mutable collection, and then uses the collection. The hook
 * mutates that same collection. */
bool mutate_stored_hook(Generator *generator)
{
    Rng *rng = generator->rng;
    const Text *names = generator->model->hook_names;
    Variable collection = can_hook(generator) && names ? make_subject(generator) : NO_VARIABLE;
    if (collection == NO_VARIABLE)
        return false;
    const Use *use = choose_use(generator_type(generator, collection)->mutating_calls, rng);
    PendingCall call;
    if (!use || !call_prepare_using(generator, *use, collection, MUST_SUCCEED, &call))
        return false;
    int position = (int)call.count - 1 - call.attribute->has_receiver;
    Variable *operand = call_operand(generator, &call, position);
    if (!operand || position == use->position)
        return false;
    Variable closure =
        make_hook_closure(generator, collection, NO_VARIABLE, pick_any_type(generator, NULL));
    Text name = rng_pick(rng, names);
    call.signature = NULL;
    do {
        *operand = add_hook(generator, name, closure);
        call_finish(generator, &call);
    } while (rng_chance(rng, 0.5));
    return add_call_on(generator, collection, MUST_SUCCEED) != NO_VARIABLE;
}
