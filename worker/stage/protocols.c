/* Objects that behave well for a while, and then badly. This stage chooses a call and a mock for
 * it, which climb.c improves. Then each planned program has one method misbehave once. */
#include "worker/stage/climb.h"
#include "worker/stage/stage.h"

enum {
    CHOICE_ATTEMPTS = 256,
    FAULTS_A_METHOD = 8,
    FAULTY_CALL_MAX = 4,
    BASES_MAX = 32,
    /* Pairs of a class and a parameter that one turn tries, at a run each. */
    BASE_TRIALS = 24,
    PLAYERS_MAX = 64,
    PLAYER_METHODS_MIN = 3,
};

static const double SHARE = 0.08;
static const double HEIR_RATE = 0.35;
static const double KNOWN_BASE_RATE = 0.5;
static const double LENIENT_RATE = 0.02;
static const double SECOND_ARGUMENT_RATE = 0.3;
static const double OBJECT_RATE = 0.3;
static const double WRAPPER_RATE = 0.3;
static const double PLAYER_RATE = 0.25;
static const double OTHER_CALL_RATE = 0.5;

/* A mock with several methods, which one turn seldom gets right. */
typedef struct {
    Mock mock;
    int score;
    unsigned turns;
} Player;

typedef struct {
    /* Constructors of the classes that leave methods to their heirs, as an abstract stream does. */
    Attribute **bases;
    Player *players; /* the best for each parameter */
} Protocols;

static double share(void *context, const Planner *planner)
{
    (void)context;
    const Generator *generator = &planner->generator;
    return planner_has_basics(planner) && has_idiom(generator, IDIOM_METHOD) &&
                   generator_has(generator, OP_HOOK) && generator_has(generator, OP_REASSIGN)
               ? SHARE
               : 0;
}

static Signature *pick_signature(Planner *planner, const Attribute *attribute, int position)
{
    Signature *signature =
        attribute->signatures.all
            ? signatures_pick(&attribute->signatures, UNKNOWN_TYPE, planner->generator.rng)
            : NULL;
    return signature && position < (int)signature->count ? signature : NULL;
}

static bool give_to(Planner *planner, Mock *mock, Use use)
{
    mock->attribute = use.attribute;
    mock->position = use.position;
    mock->signature = use.attribute ? pick_signature(planner, use.attribute, use.position) : NULL;
    return use.attribute;
}

/* By its name first, since conversions would drown the rare protocols. */
static bool choose_hooked(Planner *planner, Mock *mock)
{
    Attribute *aim = planner->aim;
    Rng *rng = planner->generator.rng;
    if (!planner->state->model->hook_names)
        return false;
    const Hook *hook =
        aim && aim->constraints.hooks ? &rng_pick(rng, aim->constraints.hooks) : NULL;
    bool is_aimed = hook && hook->container == NO_CONTAINER && hook->position != RECEIVER &&
                    (aim->placements & PLACEMENT_TOP);
    Text name = is_aimed ? hook->name : rng_pick(rng, planner->state->model->hook_names);
    *mock = (Mock){0};
    return mock_add_method(mock, name, rng) &&
           give_to(planner, mock,
                   is_aimed ? (Use){aim, hook->position} : pick_taker(planner, name, NULL));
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
 * seldom asks anything of an object, unless the call wraps it and leaves that to its result. */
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
        if (type && attribute->opcode == OP_CONSTRUCTOR && position == 0 &&
            is_object_type(model, signature->result) && rng_chance(rng, WRAPPER_RATE)) {
            mock->follow_ups[mock->follow_up_count++].seed = rng_next(rng);
            return true;
        }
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
    mock->base = type_constructor(type);
    for (int i = 0; mock->base && type->choices.attributes && i < CHOICE_ATTEMPTS; i++) {
        const Attribute *own = rng_pick(generator->rng, type->choices.attributes);
        if (own->opcode == OP_METHOD && own->key.name[0] != '_' &&
            strcmp(own->key.owner, type->name) == 0 &&
            language_allows_hook(generator->model->language, attribute_text(own)) &&
            mock->method_count < MOCK_METHODS_MAX / 2)
            mock_add_method(mock, attribute_text(own), generator->rng);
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
    return mock->base && mock_add_method(mock, text_of("a"), rng);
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
        if (headway_score(progress) == 0)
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
        mock_add_method(mock, progress.missing.size > 0 ? progress.missing : text_of("a"), rng);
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

static void keep_player(Protocols *protocols, const Mock *mock, Headway progress, Rng *rng)
{
    if (mock->method_count < PLAYER_METHODS_MIN || progress.calls < 2 || mock->follow_up_count > 0)
        return;
    Player *slot = NULL, player = {*mock, headway_score(progress)};
    array_each (known, protocols->players)
        if (known->mock.attribute == mock->attribute && known->mock.position == mock->position)
            slot = known;
    if (slot && player.score >= slot->score) {
        player.turns = player.score > slot->score ? 0 : slot->turns;
        *slot = player;
    } else if (!slot && arrlen(protocols->players) < PLAYERS_MAX) {
        arrput(protocols->players, player);
    } else if (!slot) {
        rng_pick(rng, protocols->players) = player;
    }
}

/* It climbs on, or plays for another call that wants one of its methods. */
static bool choose_player(Protocols *protocols, Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    Player *player = NULL;
    double total = 0;
    array_each (known, protocols->players)
        if (rng_reservoir(rng, &total, known->score / (known->turns + 1.0)))
            player = known;
    if (!player)
        return false;
    player->turns++;
    *mock = player->mock;
    return mock->base || !rng_chance(rng, OTHER_CALL_RATE) ||
           give_to(planner, mock, pick_taker(planner, mock->methods[0].name, NULL));
}

/* Its score is 0 if there is none. */
static Headway start_mock(Protocols *protocols, Planner *planner, Mock *mock)
{
    Generator *generator = &planner->generator;
    Rng *rng = generator->rng;
    if (rng_chance(rng, PLAYER_RATE) && choose_player(protocols, planner, mock))
        return try_mock(planner, mock);
    if (generator_has(generator, OP_SUBCLASS_HOOK) && rng_chance(rng, HEIR_RATE))
        return find_heir(protocols, planner, mock);
    bool is_object = has_idiom(generator, IDIOM_OBJECT) && rng_chance(rng, OBJECT_RATE);
    if (!(is_object ? choose_parameter(planner, mock, true) && mock_add_method(mock, NO_TEXT, rng)
                    : choose_hooked(planner, mock)))
        return (Headway){0};
    mock->seed = rng_next(rng);
    Headway progress = try_mock(planner, mock);
    /* Other operands may yet lead to it. */
    return headway_score(progress) > 0 ? progress : climb(planner, mock, progress);
}

static void plan(void *context, Planner *planner)
{
    Mock mock = {0};
    Headway progress = start_mock(context, planner, &mock);
    if (headway_score(progress) == 0)
        return;
    progress = climb(planner, &mock, progress);
    keep_player(context, &mock, progress, planner->generator.rng);
    if (progress.returns)
        progress = find_follow_ups(planner, &mock, progress);
    if (progress.calls > 0)
        plan_faults(planner, &mock, progress);
}

static void close_protocols(void *context)
{
    Protocols *protocols = context;
    arrfree(protocols->bases);
    arrfree(protocols->players);
}

const Stage PROTOCOL_STAGE = {"protocol", sizeof(Protocols), share, plan, NULL, close_protocols};
