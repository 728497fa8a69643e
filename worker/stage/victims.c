#include <math.h>

#include "worker/stage/study.h"

enum {
    SIGNATURE_CANDIDATES = 6,
    GROUP_SIZE = 8,
    FEW_TIMES = 3,
    STRONG_MAX = 32,
    FAINT_MAX = 32,
    STORERS_MAX = 4,
    GROWERS_TRIED = 4,
    /* A method that more types than this inherit is every object's. */
    OWN_RECEIVERS_MAX = 24,
};

static const double CLEAR_EFFECT = 0.04;
static const double COSTLY_RATE_MAX = 0.05;

Victims *victims_new(void)
{
    Victims *victims = allocate(sizeof *victims);
    victims->studies = allocate(TYPES_MAX * sizeof *victims->studies);
    return victims;
}

static void forget_disturbances(Study *study)
{
    array_each (disturbance, study->victim.disturbances)
        program_free(&disturbance->program);
    arrfree(study->victim.disturbances);
    arrfree(study->victim.storers);
    arrfree(study->tried);
}

void victims_free(Victims *victims)
{
    for (size_t i = 0; i < TYPES_MAX; i++) {
        if (!victims->studies[i].specimen.instructions)
            continue;
        forget_disturbances(&victims->studies[i]);
        program_free(&victims->studies[i].specimen);
    }
    hmfree(victims->rebinding_forms);
    free(victims->studies);
    free(victims);
}

const Victim *victim_of(const Planner *planner, TypeId type)
{
    return &planner->victims->studies[type].victim;
}

const Disturbance *victim_grower(const Victim *victim)
{
    const Disturbance *grower = NULL;
    array_each (disturbance, victim->disturbances)
        if (disturbance->effect > (grower ? grower->effect : 0))
            grower = disturbance;
    return grower;
}

const Disturbance *pick_disturbance(const Victim *victim, Rng *rng)
{
    const Disturbance *all = victim->disturbances;
    return all ? &all[rng_below(rng, 1 + rng_below(rng, 1 + rng_below(rng, arrlenu(all))))] : NULL;
}

bool is_worth_trying(const Attribute *attribute)
{
    return attribute->is_usable && attribute->signatures.all && !attribute_is_denied(attribute) &&
           (attribute->placements & PLACEMENT_TOP) &&
           counts_costly_rate(&attribute->counts) < COSTLY_RATE_MAX;
}

/* Of a few signatures, the one whose arguments a dose has the most say in. */
static Signature *pick_signature(Generator *generator, Attribute *attribute, TypeId type, Dose dose)
{
    Signature *best = NULL;
    int best_score = 0;
    for (int i = 0; i < SIGNATURE_CANDIDATES; i++) {
        Signature *signature = signatures_pick_taking(
            &attribute->signatures, attribute->has_receiver ? RECEIVER : 0, type, generator->rng);
        int score = 0;
        for (size_t j = !attribute->has_receiver; signature && j < signature->count; j++) {
            TypeId given = signature->arguments[j].type;
            bool is_sized = given == literal_type(generator, OP_INTEGER) || given == type ||
                            is_text_type(generator, given) ||
                            given == literal_type(generator, OP_ARRAY);
            score += !is_sized ? -2 : dose == DOSE_DRAIN || j > 2 ? -1 : 1;
        }
        if (signature && (!best || score > best_score)) {
            best = signature;
            best_score = score;
        }
    }
    return best;
}

static Variable start_disturbance(Planner *planner, TypeId type)
{
    Generator *generator = planner_start(planner);
    generator->nesting = 1;
    Variable victim = builder_add(&generator->builder, OP_NIL, NO_TEXT, NULL, 0);
    add_idiom(generator, IDIOM_GUARD, NULL);
    return builder_typed(&generator->builder, victim, type);
}

static Disturbance finish_disturbance(Planner *planner, uint64_t id)
{
    Disturbance disturbance = {(uint32_t)id, .is_faint = true};
    /* It would not fit into a harness, so it does nothing. */
    if (arrlen(planner->mutant.program.instructions) > INSTRUCTIONS_MAX / 2)
        start_disturbance(planner, UNKNOWN_TYPE);
    while (builder_depth(&planner->generator.builder) > 0)
        close_body(&planner->generator, NO_VARIABLE);
    program_copy(&disturbance.program, &planner->mutant.program);
    return disturbance;
}

void add_disturbance(Generator *generator, const Disturbance *disturbance, Variable victim)
{
    Renaming renaming = {victim};
    builder_copy_range(&generator->builder, &disturbance->program, 1,
                       program_length(&disturbance->program), renaming);
}

static Measure measure_after(Planner *planner, const Study *study, const Disturbance *disturbance)
{
    Generator *generator = planner_start(planner);
    Variable victim = copy_specimen(generator, study);
    if (disturbance)
        add_disturbance(generator, disturbance, victim);
    return measure(planner, victim);
}

/* Takes over the disturbance. */
static void keep(Study *study, Disturbance disturbance)
{
    size_t alike = 0;
    Disturbance *weakest = NULL;
    array_each (other, study->victim.disturbances) {
        if (other->is_faint != disturbance.is_faint)
            continue;
        alike++;
        weakest = !weakest || fabs(other->effect) < fabs(weakest->effect) ? other : weakest;
    }
    if (alike < (disturbance.is_faint ? FAINT_MAX : STRONG_MAX)) {
        arrput(study->victim.disturbances, disturbance);
    } else if (weakest && fabs(weakest->effect) < fabs(disturbance.effect)) {
        program_free(&weakest->program);
        *weakest = disturbance;
    } else {
        program_free(&disturbance.program);
    }
}

void add_store(Generator *generator, Storer storer, Variable container, Variable key,
               Variable element)
{
    PendingCall call = {storer.attribute, .count = 1, {container}};
    for (size_t i = !storer.attribute->has_receiver; i < storer.signature->count; i++)
        call.operands[call.count++] = i + 1 < storer.signature->count ? key : element;
    call_finish(generator, &call);
}

static void try_storer(Planner *planner, Study *study, Storer storer)
{
    size_t count = storer.signature->count;
    Generator *generator = planner_start(planner);
    if (arrlen(study->victim.storers) == STORERS_MAX || count == !storer.attribute->has_receiver ||
        storer.signature->arguments[count - 1].passing != PASS_PLAIN ||
        !generator_has(generator, OP_HOOK))
        return;
    Variable container = copy_specimen(generator, study);
    Variable closure = open_usual_closure(generator);
    close_body(generator, NO_VARIABLE);
    Variable turn = open_repeat(generator, LARGE_MAP);
    add_store(generator, storer, container, turn, add_hook(generator, text_of("a"), closure));
    close_body(generator, NO_VARIABLE);
    double size = measure(planner, container).size;
    if (size > 0 && size != study->size)
        arrput(study->victim.storers, storer);
}

/* A form such as a swap changes what a variable holds, and leaves the value alone. */
static bool only_rebinds(Planner *planner, const Attribute *form, const Disturbance *disturbance)
{
    Victims *victims = planner->victims;
    if (hmgeti(victims->rebinding_forms, form) < 0) {
        Generator *generator = planner_start(planner);
        Variable number = make_small_integer(generator, LARGE_ARRAY + 1);
        uint64_t before = measure(planner, number).hash;
        add_disturbance(generator, disturbance, number);
        bool rebinds = measure(planner, number).hash != before;
        hmput(victims->rebinding_forms, form, rebinds);
    }
    return hmget(victims->rebinding_forms, form);
}

static bool is_own_method(const Attribute *attribute)
{
    return attribute->has_receiver && arrlen(attribute->receivers) <= OWN_RECEIVERS_MAX;
}

static bool has_arguments(const Attribute *attribute)
{
    return attribute->max_arity != !attribute->has_receiver;
}

/* A state need not show that the object has let go of its storage. */
static bool may_act_unseen(const Model *model, TypeId type, const Attribute *attribute)
{
    return is_own_method(attribute) && attribute->opcode != OP_PROPERTY &&
           !is_literal_type(model, type);
}

static Disturbance write_dose(Planner *planner, TypeId type, Storer call, Dose dose, int times)
{
    Variable victim = start_disturbance(planner, type);
    Variable turn = times > 1 ? open_repeat(&planner->generator, times) : NO_VARIABLE;
    add_dosed_call(planner, call.attribute, call.signature, victim, dose, turn);
    return finish_disturbance(planner, attribute_key_hash(&call.attribute->key) + dose);
}

/* Returns whether it changes the specimen. */
static bool try_dose(Planner *planner, TypeId type, Storer call, Dose dose, Measure before,
                     double *last_size)
{
    Study *study = &planner->victims->studies[type];
    bool repeats = dose == DOSE_DRAIN || dose == DOSE_COUNTING;
    Disturbance disturbance = write_dose(planner, type, call, dose, repeats ? FEW_TIMES : 1);
    Measure after = measure_after(planner, study, &disturbance);
    /* Most calls change nothing, and would be slow to repeat on a large value. */
    if (repeats && after.size > 0 && after.hash != before.hash) {
        program_free(&disturbance.program);
        disturbance = write_dose(planner, type, call, dose, LARGE_ARRAY);
        after = measure_after(planner, study, &disturbance);
    }
    bool has_ended = planner->run.outcome <= OUTCOME_RAISED;
    bool is_form = opcode_is(call.attribute->opcode, IS_TEMPLATE);
    bool changes = after.size > 0 && after.hash != before.hash &&
                   !(is_form && only_rebinds(planner, call.attribute, &disturbance));
    disturbance.effect = changes ? log((after.size + 0.5) / before.size) : 0;
    disturbance.is_faint = fabs(disturbance.effect) < CLEAR_EFFECT;
    bool is_kept = changes ? after.size != *last_size
                           : has_ended && dose == DOSE_SPAN && *last_size == 0 &&
                                 may_act_unseen(planner->state->model, type, call.attribute);
    if (changes)
        *last_size = after.size;
    if (is_kept)
        keep(study, disturbance);
    else
        program_free(&disturbance.program);
    return changes;
}

/* Such as the buffer of a typed array. */
/* NOLINTNEXTLINE(misc-no-recursion): no type is studied twice at once. */
static void try_part(Planner *planner, TypeId type, Storer accessor, Measure before)
{
    const Model *model = planner->state->model;
    TypeId inner = accessor.signature->result;
    if (!is_own_method(accessor.attribute) || accessor.signature->count > 0 || inner == type ||
        is_literal_type(model, type) || !model->types[inner].is_mutable)
        return;
    const Disturbance *known = victim_study(planner, inner)->disturbances;
    for (size_t i = 0; i < MIN(arrlenu(known), GROWERS_TRIED); i++) {
        Variable victim = start_disturbance(planner, type);
        Variable part = add_dosed_call(planner, accessor.attribute, accessor.signature, victim,
                                       DOSE_SPAN, NO_VARIABLE);
        add_disturbance(&planner->generator, &known[i], part);
        Disturbance disturbance =
            finish_disturbance(planner, attribute_key_hash(&accessor.attribute->key) ^ known[i].id);
        Measure after = measure_after(planner, &planner->victims->studies[type], &disturbance);
        disturbance.effect = known[i].effect;
        disturbance.is_faint = false;
        if (after.size > 0 && after.hash != before.hash)
            keep(&planner->victims->studies[type], disturbance);
        else
            program_free(&disturbance.program);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void try_attribute(Planner *planner, TypeId type, Attribute *attribute, Measure before)
{
    Model *model = planner->state->model;
    Storer call = {attribute};
    bool changes = false;
    double last_size = 0;
    for (Dose dose = 0; dose < DOSE_COUNT; dose++) {
        call.signature = pick_signature(&planner->generator, attribute, type, dose);
        if (!call.signature)
            return;
        if (dose > DOSE_SPAN && !has_arguments(attribute))
            break;
        if (dose <= DOSE_SPAN || attribute->has_receiver || changes ||
            attribute->opcode != OP_FUNCTION)
            changes |= try_dose(planner, type, call, dose, before, &last_size);
    }
    if (changes) {
        state_publish_hint(planner->state, attribute,
                           (Hint){HINT_CHANGES, attribute->has_receiver ? RECEIVER : 0,
                                  text_of(model->types[type].name)});
        try_storer(planner, &planner->victims->studies[type], call);
    } else {
        try_part(planner, type, call, before);
    }
}

/* Most calls change nothing, which one run can tell of several. */
static bool is_harmless(Planner *planner, TypeId type, Attribute **group, size_t count,
                        Measure before)
{
    Generator *generator = planner_start(planner);
    Variable victim = copy_specimen(generator, &planner->victims->studies[type]);
    generator->nesting = 1;
    for (size_t i = 0; i < count; i++) {
        for (Dose dose = 0; dose <= (has_arguments(group[i]) ? DOSE_FLOOD : 0); dose++) {
            const Signature *signature = pick_signature(generator, group[i], type, dose);
            if (!signature)
                break;
            add_idiom(generator, IDIOM_GUARD, NULL);
            add_dosed_call(planner, group[i], signature, victim, dose, NO_VARIABLE);
            close_body(generator, NO_VARIABLE);
        }
    }
    Measure after = measure(planner, victim);
    return after.size > 0 && after.hash == before.hash;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void try_group(Planner *planner, TypeId type, Attribute **group, size_t count,
                      Measure before)
{
    bool has_effect = !is_harmless(planner, type, group, count, before);
    for (size_t i = 0; i < count; i++) {
        Storer call = {group[i], pick_signature(&planner->generator, group[i], type, DOSE_SPAN)};
        if (has_effect) {
            try_attribute(planner, type, group[i], before);
        } else if (call.signature) {
            if (may_act_unseen(planner->state->model, type, group[i]))
                keep(&planner->victims->studies[type],
                     write_dose(planner, type, call, DOSE_SPAN, 1));
            try_part(planner, type, call, before);
        }
    }
}

static void add_candidate(Attribute ***candidates, const Study *study, Attribute *attribute)
{
    if (is_worth_trying(attribute) && !opcode_is(attribute->opcode, OPENS_BODY | REBINDS) &&
        attribute->placements == PLACEMENT_ANY && !array_contains(study->tried, attribute) &&
        !array_contains(*candidates, attribute))
        arrput(*candidates, attribute);
}

/* Global functions count only for a type without methods, such as Lua's table. */
static Attribute **list_candidates(const Model *model, const Study *study, TypeId type)
{
    Attribute **candidates = NULL;
    const Type *described = &model->types[type];
    array_each (use, described->mutating_calls)
        if (use->position == (use->attribute->has_receiver ? RECEIVER : 0))
            add_candidate(&candidates, study, use->attribute);
    array_each (attribute, described->choices.attributes)
        if (is_own_method(*attribute))
            add_candidate(&candidates, study, *attribute);
    array_each (use, described->consumers) {
        Opcode opcode = use->attribute->opcode;
        bool is_function = opcode == OP_FUNCTION && !described->choices.attributes &&
                           type != model->literal_types[OP_STRING];
        if (use->position == 0 && !use->attribute->has_receiver &&
            (is_function || !opcode_is(opcode, HAS_VALUE)))
            add_candidate(&candidates, study, use->attribute);
    }
    return candidates;
}

/* How unlike the first few, and unlike no change at all, a disturbance is. */
static double novelty(const Disturbance *disturbance, const Disturbance *first, size_t count)
{
    double distance = fabs(disturbance->effect);
    for (size_t i = 0; i < count; i++)
        distance = fmin(distance, fabs(disturbance->effect - first[i].effect));
    return disturbance->is_faint ? -1 : distance;
}

/* An emptied object may keep its contents inline, where no check sees. So the first few should
 * empty it, leave it a little, and make it large. */
static void rank(Disturbance *disturbances)
{
    size_t count = arrlenu(disturbances);
    for (size_t ranked = 0; ranked < count; ranked++) {
        size_t best = ranked;
        for (size_t i = ranked + 1; i < count; i++)
            if (novelty(&disturbances[i], disturbances, ranked) >
                novelty(&disturbances[best], disturbances, ranked))
                best = i;
        Disturbance chosen = disturbances[best];
        disturbances[best] = disturbances[ranked];
        disturbances[ranked] = chosen;
    }
}

static bool is_copied(Planner *planner, const Study *study, Measure before)
{
    Generator *generator = planner_start(planner);
    Variable value = copy_specimen(generator, study);
    Variable alias = builder_add(&generator->builder, OP_EXPRESSION, text_of("{0}"), &value, 1);
    add_disturbance(generator, study->victim.disturbances, alias);
    return !study->victim.disturbances->is_faint && measure(planner, value).hash == before.hash;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void try_new_attributes(Planner *planner, TypeId type)
{
    Study *study = &planner->victims->studies[type];
    AUTO_ARRAY Attribute **candidates = list_candidates(planner->state->model, study, type);
    if (!candidates)
        return;
    Measure before = measure_after(planner, study, NULL);
    Measure again = measure_after(planner, study, NULL);
    if (before.size == 0 || again.size == 0)
        return;
    /* Such as a clock. */
    bool changes_by_itself = before.hash != again.hash;
    array_each (attribute, candidates)
        arrput(study->tried, *attribute);
    for (size_t i = 0; i < arrlenu(candidates) && !changes_by_itself; i += GROUP_SIZE)
        try_group(planner, type, candidates + i, MIN(GROUP_SIZE, arrlenu(candidates) - i), before);
    if (!study->victim.disturbances)
        return;
    rank(study->victim.disturbances);
    study->victim.is_copied = is_copied(planner, study, before);
}

/* An empty container shows none of the calls that shrink it. */
static bool fill_specimen(Planner *planner, TypeId type)
{
    Study *study = &planner->victims->studies[type];
    const Disturbance *grower = victim_grower(&study->victim);
    if (!grower || study->size > LARGE_STRING || is_literal_type(planner->state->model, type))
        return false;
    Generator *generator = planner_start(planner);
    Variable value = copy_specimen(generator, study);
    add_disturbance(generator, grower, value);
    return offer_specimen(planner, type, value);
}

static bool may_change(const Generator *generator, TypeId type)
{
    bool is_container = is_text_type(generator, type) ||
                        type == literal_type(generator, OP_ARRAY) ||
                        type == literal_type(generator, OP_MAP);
    /* A class or a module is every script's. */
    return type >= FIRST_REAL_TYPE && can_make(generator, type) &&
           (is_container || !is_literal_type(generator->model, type)) &&
           !strchr(generator->model->types[type].name, '#');
}

/* NOLINTNEXTLINE(misc-no-recursion) */
const Victim *victim_study(Planner *planner, TypeId type)
{
    Study *study = &planner->victims->studies[type];
    if (study->is_under_study || !may_change(&planner->generator, type))
        return &study->victim;
    study->is_under_study = true;
    size_t producers = arrlenu(planner->state->model->types[type].producers);
    bool is_first = !study->specimen.instructions;
    if (is_first)
        arrsetcap(study->specimen.instructions, 1);
    if ((is_first || producers > 2 * study->producers) && find_specimen(planner, type))
        forget_disturbances(study);
    size_t tried = arrlenu(study->tried);
    if (study->size > 0)
        try_new_attributes(planner, type);
    if (arrlenu(study->tried) > tried && fill_specimen(planner, type)) {
        forget_disturbances(study);
        try_new_attributes(planner, type);
    }
    study->is_under_study = false;
    return &study->victim;
}
