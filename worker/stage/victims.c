#include "worker/stage/victims.h"

#include <ctype.h>
#include <math.h>

#include "common/hash.h"
#include "worker/program/slice.h"

enum {
    SPECIMEN_ATTEMPTS = 12,
    SIGNATURE_CANDIDATES = 6,
    MEDIUM_STRING = 50,
    FEW_TIMES = 3,
    STRONG_MAX = 32,
    FAINT_MAX = 32,
    STORERS_MAX = 4,
    GROWERS_TRIED = 4,
    /* A method that more types than this inherit is every object's. */
    OWN_RECEIVERS_MAX = 24,
    /* A larger number in a state is an address or a time, and no length. */
    LENGTH_MAX = 1 << 16,
};

static const double CLEAR_EFFECT = 0.04;
static const double COSTLY_RATE_MAX = 0.05;

/* How a disturbance is given its arguments. */
typedef enum {
    DOSE_DRAIN,    /* zeros and short strings, many times over */
    DOSE_SPAN,     /* a zero and then large numbers, or a string that is shorter but not tiny */
    DOSE_FLOOD,    /* large values */
    DOSE_COUNTING, /* many times over, with the turn as each argument */
    DOSE_COUNT,
} Dose;

typedef struct {
    Victim victim;
    Program specimen;
    Variable value;
    double size;
    size_t producers; /* that were known when it was chosen */
    Attribute **tried;
    bool is_under_study;
} Study;

struct Victims {
    Study *studies; /* by TypeId */
    struct {
        const Attribute *key;
        bool value;
    } * rebinding_forms;
};

typedef struct {
    double size; /* 0 if the program did not return */
    uint64_t hash;
} Measure;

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

bool is_literal_type(const Model *model, TypeId type)
{
    for (Opcode opcode = 0; opcode < OP_PROPERTY; opcode++)
        if (model->literal_types[opcode] == type)
            return true;
    return type == model->false_type;
}

bool is_worth_trying(const Attribute *attribute)
{
    return attribute->is_usable && attribute->signatures.all && !attribute_is_denied(attribute) &&
           (attribute->placements & PLACEMENT_TOP) &&
           counts_costly_rate(&attribute->counts) < COSTLY_RATE_MAX;
}

static bool is_text_type(const Generator *generator, TypeId type)
{
    return type == literal_type(generator, OP_STRING) || type == literal_type(generator, OP_BYTES);
}

/* The padding comes last, so that a format or a pattern keeps its meaning. */
static Variable pad_text(Generator *generator, TypeId type, size_t size)
{
    char padding = rng_chance(generator->rng, 0.5) ? ' ' : 'a';
    while (generator->text.size < size)
        buffer_add_byte(&generator->text, padding);
    return add_literal(generator,
                       type == literal_type(generator, OP_STRING) ? OP_STRING : OP_BYTES);
}

static Variable make_filled(Generator *generator, Opcode opcode)
{
    Variable operands[MAX(LARGE_ARRAY, 2 * LARGE_MAP)], few[3];
    bool has_strings = rng_chance(generator->rng, 0.3);
    for (size_t i = 0; i < COUNT_OF(few); i++)
        few[i] = has_strings ? add_constant(generator, OP_STRING, "abc")
                             : make_small_integer(generator, (int)(COUNT_OF(few) - i));
    size_t count = opcode == OP_MAP ? 2 * LARGE_MAP : LARGE_ARRAY;
    for (size_t i = 0; i < count; i++)
        operands[i] = opcode == OP_MAP && i % 2 == 0 ? make_small_integer(generator, (int)i / 2)
                                                     : few[i % COUNT_OF(few)];
    return add_collection(generator, opcode, operands, count);
}

static Variable copy_specimen(Generator *generator, const Study *study)
{
    Renaming renaming;
    builder_copy_range(&generator->builder, &study->specimen, 0, program_length(&study->specimen),
                       renaming);
    return renaming[study->value];
}

Variable make_large(Planner *planner, TypeId type, const Parameter *parameter)
{
    Generator *generator = &planner->generator;
    const Study *study = &planner->victims->studies[type];
    if (type == literal_type(generator, OP_INTEGER))
        return make_small_integer(generator, LARGE_STRING);
    if (is_text_type(generator, type)) {
        buffer_clear(&generator->text);
        if (parameter && rng_chance(generator->rng, 0.8))
            write_literal(generator, OP_STRING, parameter);
        return pad_text(generator, type, LARGE_STRING);
    }
    if (type == literal_type(generator, OP_ARRAY))
        return make_filled(generator, OP_ARRAY);
    if (type == literal_type(generator, OP_MAP))
        return make_filled(generator, OP_MAP);
    return study->size > 0 ? copy_specimen(generator, study)
                           : make_value(generator, type, parameter);
}

Variable pass_as(Generator *generator, const Argument *argument, Variable value)
{
    static const Opcode wrappers[] = {
        [PASS_SPLAT] = OP_SPLAT, [PASS_KEYWORD] = OP_KEYWORD, [PASS_BLOCK] = OP_BLOCK_ARGUMENT};
    if (argument->passing == PASS_PLAIN || argument->passing == PASS_HOOK)
        return value;
    return builder_add(&generator->builder, wrappers[argument->passing],
                       argument->passing == PASS_KEYWORD ? argument->name : NO_TEXT, &value, 1);
}

/* A state shows a size by its length, or by a number in it. */
static Measure measure(Planner *planner, Variable value)
{
    const Run *run = planner_try(planner, QUERY_STATE, value, 0);
    if (run->outcome != OUTCOME_RETURNED || run->query_result.size == 0)
        return (Measure){0};
    Measure result = {0};
    for (const char *next = buffer_string(&run->query_result); *next;) {
        char *end = (char *)next + 1;
        unsigned long long number = isdigit((unsigned char)*next) ? strtoull(next, &end, 0) : 0;
        if (number < LENGTH_MAX) {
            result.size += 1 + (double)number;
            result.hash = result.hash * 31 + hash_bytes(next, (size_t)(end - next));
        }
        next = end;
    }
    return result;
}

static Variable make_dosed(Planner *planner, const Argument *argument, Dose dose, bool is_first,
                           Variable turn)
{
    Generator *generator = &planner->generator;
    TypeId type = argument->type;
    if (argument->passing == PASS_BLOCK) {
        Variable closure = open_usual_closure(generator);
        close_body(generator, add_constant(generator, OP_BOOLEAN, dose % 2 ? "false" : "true"));
        return closure;
    }
    /* A specimen with hooks among its elements would fail in many calls. */
    if (argument->passing == PASS_HOOK)
        return turn != NO_VARIABLE ? turn : make_small_integer(generator, 1);
    if (dose == DOSE_COUNTING && argument->passing == PASS_PLAIN)
        return turn;
    if (dose == DOSE_FLOOD)
        return make_large(planner, type, NULL);
    if (type == literal_type(generator, OP_INTEGER))
        return make_small_integer(generator, dose == DOSE_SPAN && !is_first ? LARGE_STRING : 0);
    if (is_text_type(generator, type)) {
        buffer_clear(&generator->text);
        return pad_text(generator, type, dose == DOSE_SPAN ? MEDIUM_STRING : 1);
    }
    if (type == literal_type(generator, OP_ARRAY))
        return add_collection(generator, OP_ARRAY, NULL, 0);
    return make_value(generator, type, NULL);
}

/* The subject is the receiver, or else the first argument. It may be NO_VARIABLE. */
static Variable add_dosed_call(Planner *planner, Attribute *attribute, const Signature *signature,
                               Variable subject, Dose dose, Variable turn)
{
    Generator *generator = &planner->generator;
    PendingCall call = {attribute};
    size_t first = 0;
    if (subject != NO_VARIABLE) {
        call.operands[call.count++] = subject;
        first = !attribute->has_receiver;
    } else if (attribute->has_receiver) {
        call.operands[call.count++] = make_large(planner, signature->receiver, NULL);
    }
    for (size_t i = first; i < signature->count; i++) {
        const Argument *argument = &signature->arguments[i];
        Variable value = make_dosed(planner, argument, dose, i == first, turn);
        call.operands[call.count++] = pass_as(generator, argument, value);
    }
    return call_finish(generator, &call);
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
    Disturbance disturbance = {(uint32_t)id};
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
    /* A state need not show that the object has let go of its storage. */
    bool may_be_hidden = has_ended && dose == DOSE_SPAN && is_own_method(call.attribute) &&
                         call.attribute->opcode != OP_PROPERTY &&
                         !is_literal_type(planner->state->model, type);
    bool is_kept = changes ? after.size != *last_size : may_be_hidden && *last_size == 0;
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
    TypeId inner = accessor.signature->result;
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
    bool changes = false, has_arguments = attribute->max_arity != !attribute->has_receiver;
    double last_size = 0;
    for (Dose dose = 0; dose < DOSE_COUNT; dose++) {
        call.signature = pick_signature(&planner->generator, attribute, type, dose);
        if (!call.signature)
            return;
        if (dose > DOSE_SPAN && !has_arguments)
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
    } else if (is_own_method(attribute) && call.signature->count == 0 &&
               !is_literal_type(model, type) && call.signature->result != type) {
        try_part(planner, type, call, before);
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

static int compare_disturbances(const void *left, const void *right)
{
    const Disturbance *one = left, *other = right;
    if (one->is_faint != other->is_faint)
        return one->is_faint - other->is_faint;
    return (one->effect > other->effect) - (one->effect < other->effect);
}

static void rank(Disturbance *disturbances)
{
    size_t count = arrlenu(disturbances), strong = 0;
    qsort(disturbances, count, sizeof *disturbances, compare_disturbances);
    while (strong < count && !disturbances[strong].is_faint)
        strong++;
    Disturbance sorted[STRONG_MAX];
    memcpy(sorted, disturbances, strong * sizeof *sorted);
    for (size_t i = 0; i < strong; i++)
        disturbances[i] = sorted[i % 2 ? strong - 1 - i / 2 : i / 2];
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
    /* Such as a clock. */
    bool changes_by_itself = before.hash != measure_after(planner, study, NULL).hash;
    array_each (attribute, candidates) {
        arrput(study->tried, *attribute);
        if (before.size > 0 && !changes_by_itself)
            try_attribute(planner, type, *attribute, before);
    }
    if (!study->victim.disturbances)
        return;
    rank(study->victim.disturbances);
    study->victim.is_copied = is_copied(planner, study, before);
}

/* The program in the writing becomes the specimen, if its value is clearly larger. */
static bool offer_specimen(Planner *planner, TypeId type, Variable value)
{
    Study *study = &planner->victims->studies[type];
    if (program_length(&planner->mutant.program) > INSTRUCTIONS_MAX / 8 ||
        program_is_seeded(&planner->mutant.program))
        return false;
    const Run *run = planner_try(planner, QUERY_TYPES, value, RUN_NO_EDGES);
    Text answer = text_of_buffer(&run->query_result);
    if (run->outcome != OUTCOME_RETURNED ||
        !text_equals(text_split(&answer, '\n'), text_of(planner->state->model->types[type].name)))
        return false;
    double size = measure(planner, value).size;
    if (size <= 2 * study->size)
        return false;
    builder_typed(&planner->generator.builder, value, type);
    program_copy(&study->specimen, &planner->mutant.program);
    study->value = value;
    study->size = size;
    return true;
}

static bool find_specimen(Planner *planner, TypeId type)
{
    Model *model = planner->state->model;
    const Producer *producers = model->types[type].producers;
    bool is_literal = is_literal_type(model, type), has_grown = false;
    planner->victims->studies[type].producers = arrlenu(producers);
    for (int i = 0; i < (is_literal ? 1 : SPECIMEN_ATTEMPTS); i++) {
        Generator *generator = planner_start(planner);
        Attribute *producer = producers ? rng_pick(generator->rng, producers).attribute : NULL;
        /* A constructor is the likeliest to take a size or the contents. */
        array_each (other, producers)
            if (i % 2 && other->attribute->opcode == OP_CONSTRUCTOR &&
                other->signature->receiver != type)
                producer = other->attribute;
        const Signature *signature = producer && is_worth_trying(producer)
                                         ? rng_pick(generator->rng, producer->signatures.all)
                                         : NULL;
        Variable value =
            is_literal ? make_large(planner, type, NULL)
            : i > 0 && signature && signature->result == type &&
                    !opcode_is(producer->opcode, OPENS_BODY)
                ? add_dosed_call(planner, producer, signature, NO_VARIABLE, DOSE_FLOOD, NO_VARIABLE)
                : make_value(generator, type, NULL);
        has_grown |= offer_specimen(planner, type, value);
    }
    return has_grown;
}

/* An empty container shows none of the calls that shrink it. */
static bool fill_specimen(Planner *planner, TypeId type)
{
    Study *study = &planner->victims->studies[type];
    const Disturbance *grower = NULL;
    array_each (disturbance, study->victim.disturbances)
        if (!grower || disturbance->effect > grower->effect)
            grower = disturbance;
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
