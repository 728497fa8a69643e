/* Objects that behave well for a while, and then badly. A hill climb finds the methods that a call
 * wants of an argument, from probes and from errors, and answers with which it gets further. Then
 * each planned program has one method misbehave once. */
#include "worker/stage/mock.h"
#include "worker/stage/stage.h"

enum {
    CHOICE_ATTEMPTS = 256,
    /* The climb ends after this many steps that bring nothing, and a few more for each method. */
    PATIENCE = 4,
    PATIENCE_A_METHOD = 8,
    STEPS_MAX = 160,
    FOLLOW_UP_TRIALS = 6,
    PATH_TRIALS = 40,
    FAULTS_A_METHOD = 8,
    FAULTY_CALL_MAX = 4,
    CALLS_COUNTED_MAX = 24,
    BASES_MAX = 32,
    /* Pairs of a class and a parameter that one turn tries, at a run each. */
    BASE_TRIALS = 24,
};

static const double SHARE = 0.08;
static const double HEIR_RATE = 0.35;
static const double KNOWN_BASE_RATE = 0.5;
static const double LENIENT_RATE = 0.02;
static const double SECOND_ARGUMENT_RATE = 0.3;
static const double OBJECT_RATE = 0.3;
static const double OPERANDS_RATE = 0.25;

typedef struct {
    /* Constructors of the classes that leave methods to their heirs, as an abstract stream does. */
    Attribute **bases;
} Protocols;

/* What a trial of a mock has shown. */
typedef struct {
    int calls; /* of its methods */
    bool returns;
    bool has_ended; /* it did not hang or crash */
    Text missing;   /* a method that an error has asked for */
} Headway;

static double share(void *context, const Planner *planner)
{
    (void)context;
    const Generator *generator = &planner->generator;
    return planner_has_basics(planner) && has_idiom(generator, IDIOM_METHOD) &&
                   generator_has(generator, OP_HOOK) && generator_has(generator, OP_REASSIGN)
               ? SHARE
               : 0;
}

static bool has_method(const Mock *mock, Text name)
{
    for (size_t i = 0; i < mock->method_count; i++)
        if (text_equals(mock->methods[i].name, name))
            return true;
    return false;
}

static bool add_method(Mock *mock, Text name, Rng *rng)
{
    if (mock->method_count == MOCK_METHODS_MAX || has_method(mock, name))
        return false;
    mock->methods[mock->method_count++] = (MockMethod){name, rng_next(rng)};
    return true;
}

/* An error that names something in the script is about another value. */
static Text read_missing(Planner *planner, const Mock *mock)
{
    Model *model = planner->state->model;
    const Run *run = &planner->run;
    Match match;
    if (run->outcome != OUTCOME_RAISED || mock->methods[0].name.size == 0 ||
        language_classify(model->language, text_of_buffer(&run->error), &match) != ERROR_HOOK)
        return NO_TEXT;
    Text name = match.fields[FIELD_NAME];
    if (!language_allows_hook(model->language, name) || has_method(mock, name) ||
        dictionary_is_full(&model->dictionary))
        return NO_TEXT;
    AUTO_FREE char *called = string_format(".%.*s(", (int)name.size, name.bytes);
    return strstr(buffer_string(&run->request.script), called)
               ? NO_TEXT
               : dictionary_keep(&model->dictionary, name);
}

static Headway try_mock(Planner *planner, const Mock *mock)
{
    Variable counter = mock_write(planner, mock, NULL);
    if (counter == NO_VARIABLE)
        return (Headway){.missing = NO_TEXT};
    const Run *run = planner_try(planner, QUERY_STATE, counter, 0);
    /* The counter has run down from zero. */
    const char *minus = strchr(buffer_string(&run->query_result), '-');
    long calls = minus ? -strtol(minus, NULL, 10) : 0;
    return (Headway){(int)MIN(MAX(calls, 0), CALLS_COUNTED_MAX), run->outcome == OUTCOME_RETURNED,
                     run->outcome <= OUTCOME_RAISED, read_missing(planner, mock)};
}

static int score(Headway progress)
{
    if (!progress.has_ended || (progress.calls == 0 && progress.missing.size == 0))
        return 0;
    return progress.calls + CALLS_COUNTED_MAX * (progress.missing.size > 0 ? 2 : progress.returns);
}

static void vary(Mock *mock, Rng *rng)
{
    const Hook *hooks = mock->attribute->constraints.hooks;
    const Hook *hook = hooks ? &rng_pick(rng, hooks) : NULL;
    /* A method that the call only looks for raises no error. */
    if (hook && hook->position == mock->position && mock->methods[0].name.size > 0 &&
        rng_chance(rng, OPERANDS_RATE) && add_method(mock, hook->name, rng))
        return;
    size_t method =
        rng_chance(rng, 0.5) ? mock->method_count - 1 : rng_below(rng, mock->method_count);
    if (rng_chance(rng, OPERANDS_RATE) && mock->follow_up_count == 0)
        mock->seed = rng_next(rng);
    else
        mock->methods[method].seed = rng_next(rng);
}

static Headway climb(Planner *planner, Mock *mock, Headway best)
{
    Rng *rng = planner->generator.rng;
    for (size_t steps = 0, idle = 0;
         steps < STEPS_MAX &&
         idle < PATIENCE +
                    (best.calls > 0 && !best.returns ? PATIENCE_A_METHOD : 1) * mock->method_count;
         steps++) {
        if (best.missing.size > 0 && add_method(mock, best.missing, rng)) {
            best = try_mock(planner, mock);
            idle = 0;
            continue;
        }
        Mock varied = *mock;
        vary(&varied, rng);
        Headway progress = try_mock(planner, &varied);
        idle = score(progress) > score(best) ? 0 : idle + 1;
        if (score(progress) > score(best) ||
            (score(progress) == score(best) && varied.method_count == mock->method_count)) {
            *mock = varied;
            best = progress;
        }
    }
    return best;
}

static bool has_path(const Planner *planner)
{
    const Program *program = &planner->mutant.program;
    array_each (instruction, program->instructions)
        if (instruction->opcode == OP_STRING &&
            text_equals(program_text(program, (Variable)(instruction - program->instructions)),
                        text_of(MOCK_PATH)))
            return true;
    return false;
}

/* The call may only have stored the mock. A later one counts if it leads to the mock again. */
static Headway find_follow_ups(Planner *planner, Mock *mock, Headway best)
{
    mock_write(planner, mock, NULL);
    for (int left = has_path(planner) ? PATH_TRIALS : FOLLOW_UP_TRIALS;
         left > 0 && mock->follow_up_count < MOCK_FOLLOW_UPS_MAX; left--) {
        Mock longer = *mock;
        longer.follow_ups[longer.follow_up_count++] = rng_next(planner->generator.rng);
        Headway progress = try_mock(planner, &longer);
        if (progress.has_ended && (progress.calls > best.calls || progress.missing.size > 0)) {
            *mock = longer;
            best = climb(planner, mock, progress);
        }
    }
    return best;
}

static Signature *pick_signature(Planner *planner, const Attribute *attribute, int position)
{
    Signature *signature =
        attribute->signatures.all
            ? signatures_pick(&attribute->signatures, UNKNOWN_TYPE, planner->generator.rng)
            : NULL;
    return signature && position < (int)signature->count ? signature : NULL;
}

/* By its name first, since conversions would drown the rare protocols. */
static bool choose_hooked(Planner *planner, Mock *mock)
{
    Model *model = planner->state->model;
    Rng *rng = planner->generator.rng;
    if (!model->hook_names)
        return false;
    Text name = rng_pick(rng, model->hook_names);
    double total = 0;
    array_each (attribute, model->hooked.attributes)
        array_each (hook, (*attribute)->constraints.hooks) {
            bool suits = planner->aim && planner->aim->constraints.hooks
                             ? *attribute == planner->aim
                             : text_equals(hook->name, name);
            if (suits && hook->container == NO_CONTAINER && hook->position != RECEIVER &&
                !attribute_is_denied(*attribute) && rng_reservoir(rng, &total, 1))
                *mock = (Mock){*attribute, hook->position, .methods = {{hook->name}}};
        }
    if (!mock->attribute || !mock->attribute->is_usable ||
        !(mock->attribute->placements & PLACEMENT_TOP))
        return false;
    mock->signature = pick_signature(planner, mock->attribute, mock->position);
    return true;
}

static bool takes_literal(const Planner *planner, const Mock *mock)
{
    const Argument *own = &mock->signature->arguments[mock->position];
    array_each (signature, mock->attribute->signatures.all)
        for (size_t i = 0; i < (*signature)->count; i++) {
            const Argument *other = &(*signature)->arguments[i];
            bool is_same = own->passing == PASS_KEYWORD
                               ? text_equals(own->name, other->name)
                               : (int)i == mock->position && other->passing == own->passing;
            if (is_same && other->type != literal_type(&planner->generator, OP_NIL) &&
                is_literal_type(planner->state->model, other->type))
                return true;
        }
    return false;
}

static bool is_object_type(const Model *model, TypeId type)
{
    return type != UNKNOWN_TYPE && !is_literal_type(model, type) &&
           !type_is_namespace(&model->types[type]);
}

/* A parameter that takes an object, or with `takes_arrays` an array. One that takes a literal too
 * seldom asks anything of an object. */
static bool choose_parameter(Planner *planner, Mock *mock, bool takes_arrays)
{
    Model *model = planner->state->model;
    Rng *rng = planner->generator.rng;
    for (int i = 0; model->reflected.attributes && i < CHOICE_ATTEMPTS; i++) {
        Attribute *attribute =
            planner->aim && i == 0 ? planner->aim : rng_pick(rng, model->attributes);
        Signature *signature =
            is_worth_trying(attribute) ? rng_pick(rng, attribute->signatures.all) : NULL;
        int position = signature ? (int)rng_below(rng, signature->count) : 0;
        TypeId type =
            signature && signature->count > 0 ? signature->arguments[position].type : UNKNOWN_TYPE;
        *mock = (Mock){attribute, position, signature, .methods = {{NO_TEXT}}};
        if (opcode_is(attribute->opcode, REBINDS))
            continue;
        if (is_object_type(model, type)
                ? rng_chance(rng, LENIENT_RATE) || !takes_literal(planner, mock)
                : takes_arrays && type && type == model->literal_types[OP_ARRAY])
            return true;
    }
    return false;
}

/* An heir of the class that the parameter takes overrides one of its methods. */
static bool choose_override(Planner *planner, Mock *mock)
{
    Generator *generator = &planner->generator;
    Type *type = &generator->model->types[mock->signature->arguments[mock->position].type];
    array_each (producer, type->producers)
        if (producer->attribute->opcode == OP_CONSTRUCTOR)
            mock->base = producer->attribute;
    for (int i = 0; mock->base && type->choices.attributes && i < CHOICE_ATTEMPTS; i++) {
        const Attribute *own = rng_pick(generator->rng, type->choices.attributes);
        if (own->opcode == OP_METHOD && own->key.name[0] != '_' &&
            strcmp(own->key.owner, type->name) == 0 &&
            language_allows_hook(generator->model->language, attribute_text(own)) &&
            mock->method_count < MOCK_METHODS_MAX / 2)
            add_method(mock, attribute_text(own), generator->rng);
    }
    return mock->method_count > 0;
}

static bool choose_base(const Protocols *protocols, Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    Attribute **constructors = planner->state->model->constructors.attributes;
    if (protocols->bases && rng_chance(rng, KNOWN_BASE_RATE))
        mock->base = rng_pick(rng, protocols->bases);
    /* An abstract class has few methods, if any. */
    double total = 0;
    for (size_t i = 0, count = mock->base ? 0 : arrlenu(constructors); i < count; i++) {
        if (!is_worth_trying(constructors[i]) || constructors[i]->min_arity > 0)
            continue;
        const Type *made =
            &planner->state->model->types[constructors[i]->signatures.all[0]->result];
        double methods = 1 + (double)arrlen(made->choices.attributes);
        if (rng_reservoir(rng, &total, 1 / (methods * methods)))
            mock->base = constructors[i];
    }
    return mock->base && add_method(mock, text_of("a"), rng);
}

/* Tries pairs until a call asks the heir for a method, or calls one that it overrides. */
static Headway find_heir(Protocols *protocols, Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    for (int i = 0; i < BASE_TRIALS; i++) {
        bool overrides = rng_chance(rng, 0.3);
        if (!choose_parameter(planner, mock, false) ||
            !(overrides ? choose_override(planner, mock) : choose_base(protocols, planner, mock)))
            continue;
        mock->seed = rng_next(rng);
        Headway progress = try_mock(planner, mock);
        if (score(progress) == 0)
            continue;
        if (overrides)
            return progress;
        /* It is the base that matters only if a plain object is not asked the same. */
        Mock plain = *mock;
        plain.base = NULL;
        if (text_equals(try_mock(planner, &plain).missing, progress.missing))
            continue;
        if (arrlen(protocols->bases) < BASES_MAX && !array_contains(protocols->bases, mock->base))
            arrput(protocols->bases, mock->base);
        mock->method_count = 0;
        add_method(mock, progress.missing.size > 0 ? progress.missing : text_of("a"), rng);
        return try_mock(planner, mock);
    }
    return (Headway){0};
}

/* Of one of the first two arguments that the method gets. */
static TypeId find_lent_type(Planner *planner, const Mock *mock, Fault fault)
{
    Generator *generator = &planner->generator;
    fault.kind = FAULT_LOOK;
    Variable kept = mock_write(planner, mock, &fault);
    if (kept == NO_VARIABLE)
        return UNKNOWN_TYPE;
    const Run *run = planner_try(planner, QUERY_TYPES, read_counter(generator, kept, UNKNOWN_TYPE),
                                 RUN_NO_EDGES);
    Text answer = text_of_buffer(&run->query_result);
    TypeId type = model_find_type(generator->model, text_split(&answer, '\n'));
    victim_study(planner, type);
    return type;
}

static void plan_faults(Planner *planner, const Mock *mock, Headway progress)
{
    static const double totals[] = {7, 8, 13, 15, 16, 18};
    Rng *rng = planner->generator.rng;
    for (size_t i = 0; i < FAULTS_A_METHOD * mock->method_count; i++) {
        int call =
            rng_chance(rng, 0.5) ? 1 : rng_between(rng, 1, MIN(progress.calls, FAULTY_CALL_MAX));
        Fault fault = {(FaultKind)rng_weighted(rng, totals, COUNT_OF(totals)),
                       i % mock->method_count, call, rng_chance(rng, SECOND_ARGUMENT_RATE)};
        if (fault.kind == FAULT_LENT || fault.kind == FAULT_KEEP) {
            fault.lent_type = find_lent_type(planner, mock, fault);
            if (!type_has_state(planner->state->model, fault.lent_type))
                continue;
        }
        if (mock_write(planner, mock, &fault) != NO_VARIABLE)
            planner_submit(planner, true);
    }
}

static void plan(void *context, Planner *planner)
{
    Generator *generator = &planner->generator;
    Mock mock = {0};
    Headway progress;
    bool is_object = has_idiom(generator, IDIOM_OBJECT) && rng_chance(generator->rng, OBJECT_RATE);
    if (generator_has(generator, OP_SUBCLASS_HOOK) && rng_chance(generator->rng, HEIR_RATE)) {
        progress = find_heir(context, planner, &mock);
        if (score(progress) == 0)
            return;
    } else if (is_object ? choose_parameter(planner, &mock, true) : choose_hooked(planner, &mock)) {
        mock.seed = rng_next(generator->rng);
        mock.methods[mock.method_count++].seed = rng_next(generator->rng);
        progress = try_mock(planner, &mock);
    } else {
        return;
    }
    progress = climb(planner, &mock, progress);
    if (progress.returns && progress.calls > 0)
        progress = find_follow_ups(planner, &mock, progress);
    if (progress.calls > 0)
        plan_faults(planner, &mock, progress);
}

static void close_protocols(void *context)
{
    Protocols *protocols = context;
    arrfree(protocols->bases);
}

const Stage PROTOCOL_STAGE = {"protocol", sizeof(Protocols), share, plan, NULL, close_protocols};
