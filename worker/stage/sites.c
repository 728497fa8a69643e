#include "worker/stage/sites.h"

enum {
    SITES_MAX = 128,
    /* A position that takes more types than this takes anything. */
    CHOOSY_TYPES_MAX = 5,
    CHOOSY_RECEIVERS_MAX = 16,
    CHOOSY_RESULTS_MAX = 3,
    ATTEMPTS = 12,
    /* If none of these calls back, the rest are not made. */
    HOPEFUL_ATTEMPTS = 6,
    /* The same where no probe has seen a callback: any Ruby method takes a block. */
    UNPROVEN_ATTEMPTS = 3,
    /* Later arguments that take anything are treated like these. */
    VARIADIC_POSITIONS = 2,
    PROBE_ATTEMPTS = 3,
    PROBE_ATTEMPTS_WITH_STRINGS = 6,
    VIEW_USES = 5,
    /* What a trial puts in the hole. Further callbacks count it down, and keep its first digits. */
    MARK = 7654999,
};

#define MARK_DIGITS "7654"

static const double FAR_INDEX_RATE = 0.7;
static const double OPERAND_RESULT_RATE = 0.7;
static const double HOOKED_ARGUMENT_RATE = 0.3;
static const double LATER_CALLBACK_RATE = 0.3;

static bool takes_anything(const Attribute *attribute, int position)
{
    if (position == RECEIVER)
        return arrlen(attribute->receivers) > CHOOSY_RECEIVERS_MAX;
    AUTO_ARRAY TypeId *types = NULL;
    array_each (signature, attribute->signatures.all)
        if (!array_contains(types, signature_type_at(*signature, position)))
            arrput(types, signature_type_at(*signature, position));
    return arrlen(types) > CHOOSY_TYPES_MAX;
}

/* The types of operand that are swept at a position. Of anything, those of the literals will do. */
static TypeId *list_types(Planner *planner, const Attribute *attribute, int position)
{
    TypeId *types = NULL;
    bool is_any = takes_anything(attribute, position);
    if (is_any && position >= VARIADIC_POSITIONS)
        return NULL;
    array_each (signature, attribute->signatures.all) {
        TypeId type = signature_type_at(*signature, position);
        if (type != UNKNOWN_TYPE && !array_contains(types, type) &&
            (!is_any || is_literal_type(planner->state->model, type)))
            arrput(types, type);
    }
    return types;
}

static bool can_hold(const Planner *planner, TypeId type)
{
    const Generator *generator = &planner->generator;
    return type != UNKNOWN_TYPE &&
           (type == literal_type(generator, OP_ARRAY) || type == literal_type(generator, OP_MAP) ||
            victim_of(planner, type)->storers);
}

/* Such as a call that takes an element out. */
static bool returns_anything(const Attribute *attribute)
{
    AUTO_ARRAY TypeId *types = NULL;
    array_each (signature, attribute->signatures.all)
        if (!array_contains(types, (*signature)->result))
            arrput(types, (*signature)->result);
    return arrlen(types) > CHOOSY_RESULTS_MAX;
}

static bool may_be_view(const Model *model, const Signature *signature, TypeId owner)
{
    const Type *result = &model->types[signature->result];
    return result->choices.attributes && !strchr(result->name, '#') &&
           (signature->result == owner || !is_literal_type(model, signature->result));
}

static bool suits(const Planner *planner, const Site *site, const Signature *signature)
{
    const Generator *generator = &planner->generator;
    bool has_position = site->position < (int)signature->count;
    Passing passing = has_position && site->position != RECEIVER
                          ? signature->arguments[site->position].passing
                          : PASS_PLAIN;
    TypeId type = signature_type_at(signature, site->position);
    if (signature_type_at(signature, site->victim) != site->victim_type)
        return false;
    switch (site->kind) {
    case PLACE_HOOK:
        return has_position && passing != PASS_BLOCK && passing != PASS_SPLAT;
    case PLACE_ELEMENT:
        return can_hold(planner, type);
    case PLACE_CLOSURE:
        return passing == PASS_BLOCK || (type && type == literal_type(generator, OP_CLOSURE));
    case PLACE_SEQUENCE:
        return type == literal_type(generator, OP_ARRAY);
    case PLACE_BODY:
        return true;
    default:
        return may_be_view(generator->model, signature, site->victim_type);
    }
}

static Signature *pick_signature(Planner *planner, const Site *site)
{
    Signature *picked = NULL;
    double total = 0;
    const SignatureSet *set = &site->attribute->signatures;
    for (size_t i = 0; i < arrlenu(set->all); i++) {
        double weight = (i < set->with_coverage ? 4 : 1) * signature_success_rate(set->all[i]);
        if (suits(planner, site, set->all[i]) &&
            rng_reservoir(planner->generator.rng, &total, weight))
            picked = set->all[i];
    }
    return picked;
}

static void add_site(Planner *planner, Site **sites, Site site)
{
    bool replaces_victim = site.position == site.victim && site.kind != PLACE_ELEMENT &&
                           site.kind < PLACE_SEQUENCE &&
                           (site.hook.size > 0 || site.kind != PLACE_HOOK);
    array_each (other, *sites)
        if (other->kind == site.kind && other->position == site.position &&
            other->is_nested == site.is_nested && other->victim == site.victim &&
            other->victim_type == site.victim_type && text_equals(other->hook, site.hook))
            return;
    if (!replaces_victim && arrlen(*sites) < SITES_MAX && pick_signature(planner, &site))
        arrput(*sites, site);
}

static int count_positions(const Attribute *attribute)
{
    size_t most = 0;
    array_each (signature, attribute->signatures.all)
        most = MAX(most, (*signature)->count);
    return (int)most;
}

Site *sites_list_probes(Planner *planner, Attribute *attribute)
{
    Site *sites = NULL;
    int positions = count_positions(attribute);
    for (int position = -attribute->has_receiver; position < positions; position++) {
        AUTO_ARRAY TypeId *types = list_types(planner, attribute, position);
        array_each (type, types) {
            Site site = {attribute, PLACE_ELEMENT, position, NO_TEXT, position, *type};
            victim_study(planner, *type);
            add_site(planner, &sites, site);
            site.kind = PLACE_HOOK;
            if (position != RECEIVER && type < types + 2)
                add_site(planner, &sites, site);
        }
    }
    return sites;
}

static void add_sites_of_victim(Planner *planner, Site **sites, Site site)
{
    const Generator *generator = &planner->generator;
    array_each (hook, site.attribute->constraints.hooks) {
        site.kind = hook->container == NO_CONTAINER ? PLACE_HOOK : PLACE_ELEMENT;
        site.position = hook->position;
        site.hook = hook->name;
        bool is_alike =
            site.position > VARIADIC_POSITIONS && takes_anything(site.attribute, site.position);
        if (!is_alike && (site.kind == PLACE_ELEMENT || site.position != RECEIVER))
            add_site(planner, sites, site);
        Site nested = site;
        nested.is_nested = true;
        if (site.kind == PLACE_ELEMENT && site.position == site.victim)
            add_site(planner, sites, nested);
    }
    site.hook = NO_TEXT;
    for (site.position = count_positions(site.attribute); site.position-- > 0;) {
        site.kind = PLACE_CLOSURE;
        add_site(planner, sites, site);
        site.kind = PLACE_SEQUENCE;
        if (has_idiom(generator, IDIOM_SEQUENCE) && !takes_anything(site.attribute, site.position))
            add_site(planner, sites, site);
    }
    site.position = RECEIVER;
    site.kind = PLACE_SEQUENCE;
    if (has_idiom(generator, IDIOM_SEQUENCE) && site.victim == RECEIVER &&
        !takes_anything(site.attribute, RECEIVER))
        add_site(planner, sites, site);
    site.kind = site.attribute->opcode == OP_CONTROL ? PLACE_BODY : PLACE_RESULT;
    if (site.victim <= 0 &&
        (site.kind == PLACE_BODY || !takes_anything(site.attribute, site.victim)))
        add_site(planner, sites, site);
}

Site *sites_list(Planner *planner, Attribute *attribute)
{
    Site *sites = NULL;
    int positions = count_positions(attribute);
    for (int victim = -attribute->has_receiver; victim < positions; victim++) {
        AUTO_ARRAY TypeId *types = list_types(planner, attribute, victim);
        array_each (type, types)
            if (victim_study(planner, *type)->disturbances)
                add_sites_of_victim(planner, &sites,
                                    (Site){attribute, .victim = victim, .victim_type = *type});
    }
    return sites;
}

/* Minimizing takes a block that is ignored out of a kept program. */
static bool is_known_to_run_closure(const Planner *planner, const Site *site)
{
    const SignatureSet *set = &site->attribute->signatures;
    for (size_t i = 0; i < set->with_coverage; i++)
        if (suits(planner, site, set->all[i]))
            return true;
    return site->attribute->constraints.wants_block;
}

bool site_is_promising(const Planner *planner, const Site *site)
{
    const Model *model = planner->state->model;
    const Victim *victim = victim_of(planner, site->victim_type);
    const Attribute *attribute = site->attribute;
    bool is_syntax = strcmp(attribute->key.owner, SYNTAX_SCOPE) == 0;
    if (victim->disturbances->is_faint ||
        (victim->is_copied && !is_syntax &&
         !type_is_mutated_by(&model->types[site->victim_type],
                             (Use){site->attribute, site->victim})))
        return false;
    if (site->kind == PLACE_CLOSURE && !is_known_to_run_closure(planner, site))
        return false;
    /* A call seldom looks inside an argument that may be anything, unless it has to convert it. */
    if (site->victim > 0 && takes_anything(attribute, site->victim) &&
        site->victim != site->position)
        return false;
    return site->kind != PLACE_RESULT ||
           !(is_literal_type(model, site->victim_type) || returns_anything(attribute));
}

char *site_name(const Model *model, const Site *site)
{
    static const char *const places[] = {"hook",     "element", "closure",
                                         "sequence", "body",    "result"};
    enum { PART_MAX = NAME_SIZE_MAX / 3 };
    return string_format("%s %d %.*s, victim %d %.*s",
                         site->is_nested ? "nested" : places[site->kind], site->position,
                         (int)MIN(site->hook.size, PART_MAX), site->hook.bytes, site->victim,
                         PART_MAX, model->types[site->victim_type].name);
}

/* One attempt at a program that reaches a site. */
typedef struct {
    Planner *planner;
    Generator *generator;
    const Site *site;
    const Signature *signature;
    int attempt;
    int far_index; /* near the victim's end, so that it is out of bounds once that has shrunk */
    Variable counter, callback, hole, victim;
    Variable values[1 + SIGNATURE_ARGUMENTS_MAX]; /* by position + 1 */
} Draft;

static bool is_probe(const Site *site)
{
    return site->kind <= PLACE_ELEMENT && site->hook.size == 0;
}

static int pick_far_index(const Draft *draft)
{
    static const int lengths[] = {LARGE_STRING, LARGE_ARRAY, LARGE_MAP};
    const Site *site = draft->site;
    size_t which = (size_t)draft->attempt % COUNT_OF(lengths);
    if (site->victim_type == literal_type(draft->generator, OP_ARRAY))
        which = site->kind == PLACE_ELEMENT && site->position == site->victim ? 2 : 1;
    if (site->victim_type == literal_type(draft->generator, OP_STRING))
        which = 0;
    return lengths[which] - lengths[which] / 10;
}

static Variable make_holder(Draft *draft, TypeId type)
{
    Generator *generator = draft->generator;
    bool is_array = type == literal_type(generator, OP_ARRAY);
    bool is_map = type == literal_type(generator, OP_MAP);
    /* Other elements could end the call before it comes to the hooks. */
    array_each (producer, generator->model->types[type].producers)
        if (!is_array && !is_map && draft->attempt % 3 != 1 && producer->signature->count == 0 &&
            producer->attribute->opcode == OP_CONSTRUCTOR &&
            can_make(generator, producer->signature->receiver)) {
            Variable empty = add_call_like(generator, producer->attribute, producer->signature);
            if (empty != NO_VARIABLE)
                return empty;
        }
    if (!is_array && !is_map)
        return draft->attempt % 2 ? make_large(draft->planner, type, NULL)
                                  : make_value(generator, type, NULL);
    Variable zeros[LARGE_MAP];
    zeros[0] = make_small_integer(generator, 0);
    for (size_t i = 1; i < LARGE_MAP; i++)
        zeros[i] = zeros[0];
    return add_collection(generator, is_array ? OP_ARRAY : OP_MAP, zeros, is_array ? LARGE_MAP : 0);
}

static Variable make_operand(Draft *draft, int position)
{
    Generator *generator = draft->generator;
    const Site *site = draft->site;
    TypeId type = signature_type_at(draft->signature, position);
    const Argument *argument = position == RECEIVER ? NULL : &draft->signature->arguments[position];
    const Parameter *parameter =
        argument ? &site->attribute->constraints.parameters[position] : NULL;
    if (argument && argument->passing >= PASS_BLOCK) {
        Variable closure = make_closure(generator, NO_VARIABLE);
        return argument->passing == PASS_HOOK ? add_hook(generator, argument->name, closure)
                                              : closure;
    }
    if (site->kind == PLACE_ELEMENT && position == site->position)
        return make_holder(draft, type);
    if (is_probe(site))
        return make_value(generator, type, parameter);
    if (position == site->victim || (site->kind == PLACE_SEQUENCE && position == site->position))
        return make_large(draft->planner, type, parameter);
    /* The first attempts are the most likely to show a bug, and the later ones to succeed. */
    if (type == literal_type(generator, OP_INTEGER) && draft->attempt < ATTEMPTS * 3 / 4) {
        bool is_far = draft->attempt < ATTEMPTS / 2 &&
                      (draft->attempt == 0 || rng_chance(generator->rng, FAR_INDEX_RATE));
        return make_small_integer(generator,
                                  is_far ? draft->far_index : rng_between(generator->rng, 0, 2));
    }
    return make_value(generator, type, parameter);
}

/* What the hook is known to return, on every other attempt. */
static Variable make_result(Draft *draft)
{
    array_each (hook, draft->site->attribute->constraints.hooks)
        if (hook->result && text_equals(hook->name, draft->site->hook) && draft->attempt % 2)
            return make_value(draft->generator, hook->result, NULL);
    return make_plausible(draft->generator);
}

static void add_hole(Draft *draft)
{
    add_idiom(draft->generator, IDIOM_COUNTDOWN, &draft->counter);
    draft->hole = program_length(draft->generator->builder.program);
    close_body(draft->generator, NO_VARIABLE);
}

/* A conversion mostly returns the operand that it replaces. */
static void add_callback(Draft *draft)
{
    Generator *generator = draft->generator;
    const Site *site = draft->site;
    bool returns_operand = site->kind == PLACE_HOOK &&
                           (draft->attempt == 0 || rng_chance(generator->rng, OPERAND_RESULT_RATE));
    Variable result = returns_operand ? draft->values[site->position + 1] : make_result(draft);
    draft->callback = open_usual_closure(generator);
    add_hole(draft);
    close_body(generator, result);
}

/* On later attempts it has others of the hooks that the call wants there. */
static Variable make_hooked(Draft *draft)
{
    Generator *generator = draft->generator;
    const Site *site = draft->site;
    if (is_probe(site))
        return add_query(generator, QUERY_PROBE);
    Variable object = add_hook(generator, site->hook, draft->callback);
    const Hook *hooks = site->attribute->constraints.hooks;
    for (int left = draft->attempt > 1 && generator_has(generator, OP_FURTHER_HOOK) ? 2 : 0;
         left > 0; left--) {
        const Hook *other = &rng_pick(generator->rng, hooks);
        if (other->position != site->position || text_equals(other->name, site->hook))
            continue;
        Variable operands[] = {open_usual_closure(generator), object};
        close_body(generator, other->result ? make_value(generator, other->result, NULL)
                                            : make_plausible(generator));
        object = builder_add(&generator->builder, OP_FURTHER_HOOK, other->name, operands, 2);
        drop_variable(generator, operands[1]);
    }
    return object;
}

/* The holder ends up as the only owner of its elements, so that removing one frees it. */
static void fill_holder(Draft *draft)
{
    Generator *generator = draft->generator;
    Variable holder = draft->values[draft->site->position + 1];
    TypeId type = signature_type_at(draft->signature, draft->site->position);
    Variable key = open_repeat(generator, LARGE_MAP);
    Variable object = make_hooked(draft), element = object;
    if (is_probe(draft->site) ? draft->attempt == PROBE_ATTEMPTS - 1 : draft->site->is_nested)
        element = add_collection(generator, OP_ARRAY, (Variable[]){object, key, key}, 3);
    if (type != literal_type(generator, OP_ARRAY) && rng_chance(generator->rng, 0.4))
        key = object;
    const Storer *storers = victim_of(draft->planner, type)->storers;
    if (is_literal_type(generator->model, type) || !storers)
        builder_add(&generator->builder, OP_SET_INDEX, NO_TEXT, (Variable[]){holder, key, element},
                    3);
    else
        add_store(generator, rng_pick(generator->rng, storers), holder, key, element);
    drop_variable(generator, object);
    if (element != object)
        drop_variable(generator, element);
    close_body(generator, NO_VARIABLE);
    /* A search compares the elements with its argument only if that is their like. */
    for (int i = 0; i < (int)draft->signature->count; i++)
        if (i != draft->site->position && i != draft->site->victim &&
            draft->signature->arguments[i].passing == PASS_PLAIN &&
            rng_chance(generator->rng, HOOKED_ARGUMENT_RATE))
            draft->values[i + 1] = make_hooked(draft);
}

static void add_caller(Draft *draft)
{
    const Site *site = draft->site;
    Variable *operand = &draft->values[site->position + 1];
    if (site->kind < PLACE_BODY && !is_probe(site))
        add_callback(draft);
    if (site->kind == PLACE_HOOK)
        *operand = make_hooked(draft);
    else if (site->kind == PLACE_ELEMENT)
        fill_holder(draft);
    else if (site->kind == PLACE_CLOSURE)
        *operand = draft->callback;
    else if (site->kind == PLACE_SEQUENCE)
        *operand =
            add_idiom(draft->generator, IDIOM_SEQUENCE, (Variable[]){*operand, draft->callback});
}

/* Storing the elements may have called them back already, which must not count. */
static void arm(Draft *draft)
{
    Generator *generator = draft->generator;
    const Site *site = draft->site;
    if (is_probe(site)) {
        add_query(generator, QUERY_HOOKS);
        return;
    }
    bool is_repeated = site->kind != PLACE_HOOK && site->kind != PLACE_RESULT;
    /* A sequence's first callbacks may be for its method and its length, before the call begins. */
    bool is_sequence = site->kind == PLACE_SEQUENCE;
    bool is_later = is_repeated && rng_chance(generator->rng, is_sequence ? 1 - LATER_CALLBACK_RATE
                                                                          : LATER_CALLBACK_RATE);
    int callback = is_later ? rng_between(generator->rng, 2, 3) + is_sequence : 1;
    set_counter(generator, draft->counter, make_small_integer(generator, callback));
}

static Variable add_the_call(Draft *draft)
{
    Generator *generator = draft->generator;
    Attribute *attribute = draft->site->attribute;
    PendingCall call = {attribute};
    if (attribute->has_receiver)
        call.operands[call.count++] = draft->values[0];
    for (size_t i = 0; i < draft->signature->count; i++)
        call.operands[call.count++] =
            pass_as(generator, &draft->signature->arguments[i], draft->values[i + 1]);
    Variable result = builder_add(&generator->builder, attribute->opcode, attribute_text(attribute),
                                  call.operands, call.count);
    if (opcode_is(attribute->opcode, OPENS_BODY)) {
        builder_add_parameters(&generator->builder, result);
        if (draft->site->kind == PLACE_BODY)
            add_hole(draft);
        close_body(generator, NO_VARIABLE);
    }
    bool has_value = opcode_is(attribute->opcode, HAS_VALUE);
    return builder_typed(&generator->builder, result,
                         has_value ? draft->signature->result : UNKNOWN_TYPE);
}

/* A stale length or pointer may show only in a later call. */
static void add_later_uses(Draft *draft, Variable result)
{
    Generator *generator = draft->generator;
    bool has_result = generator_type_of(generator, result) != UNKNOWN_TYPE;
    generator->wants_small_values = true;
    if (draft->site->kind == PLACE_RESULT) {
        if (rng_chance(generator->rng, 0.5))
            add_guarded_call_on(generator, result);
        add_hole(draft);
    }
    for (int left = draft->site->kind == PLACE_RESULT ? VIEW_USES : 1; has_result && left > 0;
         left--)
        add_guarded_call_on(generator, result);
    add_guarded_call_on(generator, draft->victim);
}

static bool write_draft(Draft *draft, Planner *planner, const Site *site, int attempt)
{
    *draft = (Draft){planner, planner_start(planner), site, pick_signature(planner, site), attempt};
    if (!draft->signature)
        return false;
    draft->generator->wants_small_values = true;
    draft->far_index = pick_far_index(draft);
    draft->counter = add_idiom(draft->generator, IDIOM_COUNTER, NULL);
    for (int i = -site->attribute->has_receiver; i < (int)draft->signature->count; i++)
        draft->values[i + 1] = make_operand(draft, i);
    draft->victim = draft->values[site->victim + 1];
    add_caller(draft);
    arm(draft);
    Variable result = add_the_call(draft);
    if (!is_probe(site))
        add_later_uses(draft, result);
    return arrlen(planner->mutant.program.instructions) < INSTRUCTIONS_MAX * 3 / 4;
}

static bool takes_strings(const Generator *generator, const Signature *signature)
{
    for (int position = RECEIVER; position < (int)signature->count; position++)
        if (signature_type_at(signature, position) == literal_type(generator, OP_STRING))
            return signature->count > 1;
    return false;
}

/* What a call does with an argument may depend on a format, so those with strings get more runs. */
void site_probe(Planner *planner, const Site *site)
{
    Draft draft;
    bool is_map = site->victim_type == literal_type(&planner->generator, OP_MAP) &&
                  site->victim_type != literal_type(&planner->generator, OP_ARRAY);
    HintKind kind = site->kind == PLACE_HOOK ? HINT_HOOK
                    : is_map                 ? HINT_KEY_HOOK
                                             : HINT_ELEMENT_HOOK;
    for (int attempt = 0, attempts = PROBE_ATTEMPTS; attempt < attempts; attempt++) {
        if (!write_draft(&draft, planner, site, attempt))
            continue;
        if (takes_strings(draft.generator, draft.signature))
            attempts = PROBE_ATTEMPTS_WITH_STRINGS;
        const Run *run = planner_try(planner, QUERY_HOOKS, NO_VARIABLE, RUN_EDGES);
        for (Text names = text_of_buffer(&run->query_result); names.size > 0;)
            state_publish_hint(planner->state, site->attribute,
                               (Hint){kind, site->position, text_split(&names, '\n')});
    }
}

static bool calls_back(Planner *planner, const Harness *harness, Variable counter)
{
    Renaming renaming;
    Generator *generator = planner_start(planner);
    harness_enter(generator, harness, renaming);
    set_counter(generator, counter, make_small_integer(generator, MARK));
    harness_leave(generator, harness, renaming);
    const Run *run = planner_try(planner, QUERY_STATE, counter, RUN_EDGES);
    return run->outcome <= OUTCOME_RAISED &&
           text_contains(text_of_buffer(&run->query_result), text_of(MARK_DIGITS));
}

bool site_find_harness(Planner *planner, const Site *site, Harness *harness, uint32_t **edges)
{
    Draft draft;
    Harness candidate = {0};
    bool is_found = false, returns = false;
    int hopeful =
        site->kind <= PLACE_ELEMENT && !site->is_nested ? HOPEFUL_ATTEMPTS : UNPROVEN_ATTEMPTS;
    /* The victim may be a format, and few formats lead to the hook. */
    if (site->kind == PLACE_HOOK && site->victim < site->position &&
        site->victim_type == literal_type(&planner->generator, OP_STRING))
        hopeful = ATTEMPTS;
    for (int attempt = 0; !returns && attempt < (is_found ? ATTEMPTS : hopeful); attempt++) {
        /* Every third of the first attempts is as cautious as the last. */
        int style = !is_found && attempt % 3 == 2 ? ATTEMPTS - 1 - attempt / 3 : attempt;
        if (!write_draft(&draft, planner, site, style))
            continue;
        program_copy(&candidate.program, &planner->mutant.program);
        candidate.hole = draft.hole;
        candidate.victim = draft.victim;
        if (!calls_back(planner, &candidate, draft.counter))
            continue;
        returns = planner->run.outcome == OUTCOME_RETURNED;
        if (is_found && !returns)
            continue;
        is_found = true;
        Harness earlier = *harness;
        *harness = candidate;
        candidate = earlier;
        array_clear(*edges);
        array_each (edge, planner->run.feedback.edges)
            arrput(*edges, *edge);
    }
    program_free(&candidate.program);
    return is_found;
}
