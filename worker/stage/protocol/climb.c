#include "worker/stage/protocol/climb.h"

enum {
    /* It ends after this many steps that bring nothing, and more for each pair of methods. */
    PATIENCE = 4,
    PATIENCE_A_PAIR = 8,
    STEPS_MAX = 400,
    FOLLOW_UP_TRIALS = 6,
    PATH_TRIALS = 40,
    CALLS_COUNTED_MAX = 24,
    SAME_OWNER_WEIGHT = 8,
};

static const double TABLE_RATE = 0.2;
static const double UNCALLED_WEIGHT = 0.05;
static const double HANDOVER_RATE = 0.6;

static bool has_method(const Mock *mock, Text name)
{
    for (size_t i = 0; i < mock->method_count; i++)
        if (text_equals(mock->methods[i].name, name))
            return true;
    return false;
}

static MockMethod draw_method(Text name, Rng *rng)
{
    return (MockMethod){name, rng_next(rng), rng_chance(rng, TABLE_RATE) ? ROLE_TABLE : ROLE_FREE};
}

bool mock_add_method(Mock *mock, Text name, Rng *rng)
{
    if (mock->method_count == MOCK_METHODS_MAX || has_method(mock, name))
        return false;
    for (size_t i = 0; mock->method_count == 0 && i < MOCK_TABLE_LENGTH; i++)
        mock->table[i] = (uint8_t)rng_next(rng);
    mock->methods[mock->method_count++] = draw_method(name, rng);
    return true;
}

static bool is_wanted(const Planner *planner, const Mock *mock, Text name)
{
    return language_allows_hook(&planner->state->language, name) && !has_method(mock, name);
}

static Text read_missing(Planner *planner, const Mock *mock)
{
    Model *model = planner->state->model;
    const Run *run = &planner->run;
    Match match;
    if (run->outcome != OUTCOME_RAISED || mock->methods[0].name.size == 0 ||
        language_classify(model->language, text_of_buffer(&run->error), &match) != ERROR_HOOK ||
        !is_wanted(planner, mock, match.fields[FIELD_NAME]) ||
        dictionary_is_full(&model->dictionary))
        return NO_TEXT;
    return dictionary_keep(&model->dictionary, match.fields[FIELD_NAME]);
}

Headway try_mock(Planner *planner, const Mock *mock)
{
    Variable counter = mock_write(planner, mock, NULL);
    if (counter == NO_VARIABLE)
        return (Headway){.missing = NO_TEXT};
    const Run *run = planner_try(planner, QUERY_STATE, counter, 0);
    Headway headway = {.returns = run->outcome == OUTCOME_RETURNED,
                       .has_ended = run->outcome <= OUTCOME_RAISED,
                       .missing = read_missing(planner, mock)};
    for (const char *at = buffer_string(&run->query_result); (at = strchr(at, '-')); at++) {
        unsigned long number = strtoul(at + 1, NULL, 10);
        if (number - MOCK_FIRST_MARK < MOCK_METHODS_MAX)
            headway.called |= 1U << (number - MOCK_FIRST_MARK);
        else if (headway.calls == 0)
            headway.calls = (int)MIN(number, CALLS_COUNTED_MAX);
    }
    return headway;
}

int headway_score(Headway headway)
{
    if (!headway.has_ended || (headway.calls == 0 && headway.missing.size == 0))
        return 0;
    return headway.calls + CALLS_COUNTED_MAX * (headway.missing.size > 0 ? 2 : headway.returns);
}

Text probe_beside(Planner *planner, const Mock *mock)
{
    Mock probed = *mock;
    probed.is_probe = true;
    if (mock->base || mock->follow_up_count > 0 || mock->methods[0].name.size == 0 ||
        !generator_has(&planner->generator, OP_FURTHER_HOOK) ||
        planner->state->language.queries[QUERY_PROBE].size == 0 ||
        mock_write(planner, &probed, NULL) == NO_VARIABLE)
        return NO_TEXT;
    const Run *run = planner_try(planner, QUERY_HOOKS, NO_VARIABLE, RUN_NO_EDGES);
    size_t known = arrlenu(mock->attribute->constraints.hooks);
    for (Text names = text_of_buffer(&run->query_result); names.size > 0;) {
        Text name = text_split(&names, '\n');
        if (is_wanted(planner, mock, name))
            state_publish_hint(planner->state, mock->attribute,
                               (Hint){HINT_HOOK, mock->position, name});
    }
    const Hook *hooks = mock->attribute->constraints.hooks;
    return arrlenu(hooks) > known ? hooks[known].name : NO_TEXT;
}

static bool add_optional_method(Mock *mock, Rng *rng)
{
    const Hook *hooks = mock->attribute->constraints.hooks;
    const Hook *hook = hooks ? &rng_pick(rng, hooks) : NULL;
    return hook && hook->position == mock->position && hook->container == NO_CONTAINER &&
           mock->methods[0].name.size > 0 && mock_add_method(mock, hook->name, rng);
}

static bool has_role(const Mock *mock, Role role)
{
    for (size_t i = 0; i < mock->method_count; i++)
        if (mock->methods[i].role == role)
            return true;
    return false;
}

size_t mock_pick_method(const Mock *mock, unsigned called, Rng *rng)
{
    size_t picked = 0;
    double total = 0;
    for (size_t i = 0; i < mock->method_count; i++)
        if (rng_reservoir(rng, &total, called >> i & 1 ? 1 : UNCALLED_WEIGHT))
            picked = i;
    return picked;
}

/* A call that reads back what it wrote gets no further for either role alone. */
static bool pair_methods(Mock *mock, unsigned called, Rng *rng)
{
    MockMethod *writer = &mock->methods[mock_pick_method(mock, called, rng)];
    MockMethod *reader = &mock->methods[mock_pick_method(mock, called, rng)];
    for (size_t i = 0; i < mock->method_count; i++)
        mock->methods[i].role = mock->methods[i].role == ROLE_TABLE ? ROLE_TABLE : ROLE_FREE;
    writer->role = ROLE_WRITER;
    reader->role = ROLE_READER;
    return writer != reader;
}

/* Returns false if the step that it drew does not apply. */
static bool vary(const Generator *generator, Mock *mock, unsigned called)
{
    enum { ADD, ANSWER, ENTRY, PAIR, OPERANDS, STEP_COUNT };
    static const double totals[STEP_COUNT] = {4, 9, 17, 22, 23};
    Rng *rng = generator->rng;
    MockMethod *method = &mock->methods[mock_pick_method(mock, called, rng)];
    switch (rng_weighted(rng, totals, STEP_COUNT)) {
    case ADD:
        return add_optional_method(mock, rng);
    case ANSWER:
        *method = draw_method(method->name, rng);
        return true;
    case ENTRY:
        mock->table[rng_below(rng, MOCK_TABLE_LENGTH)] = (uint8_t)rng_next(rng);
        return has_role(mock, ROLE_TABLE);
    case PAIR:
        return has_idiom(generator, IDIOM_WRITER) && has_idiom(generator, IDIOM_READER) &&
               pair_methods(mock, called, rng);
    default:
        *(mock->follow_up_count > 0 ? &mock->follow_ups[mock->follow_up_count - 1].seed
                                    : &mock->seed) = rng_next(rng);
        return true;
    }
}

static size_t patience(const Mock *mock, Headway best)
{
    size_t count = MAX((size_t)__builtin_popcount(best.called), 1);
    bool has_hope = (best.calls > 0 || mock->method_count > 1) && !best.returns;
    return PATIENCE + mock->method_count * (has_hope ? PATIENCE_A_PAIR * count : 1);
}

Headway climb(Planner *planner, Mock *mock, Headway best)
{
    Rng *rng = planner->generator.rng;
    size_t probed_count = 0;
    for (size_t steps = 0, idle = 0; steps < STEPS_MAX && idle < patience(mock, best); steps++) {
        if (mock->method_count > probed_count) {
            probe_beside(planner, mock);
            probed_count = mock->method_count;
        }
        if (best.missing.size > 0 && mock_add_method(mock, best.missing, rng)) {
            best = try_mock(planner, mock);
            idle = 0;
            continue;
        }
        Mock varied;
        do
            varied = *mock;
        while (!vary(&planner->generator, &varied, best.called));
        Headway headway = try_mock(planner, &varied);
        int gain = headway_score(headway) - headway_score(best);
        idle = gain > 0 ? 0 : idle + 1;
        if (gain > 0 ||
            (gain == 0 && (varied.method_count == mock->method_count || !best.returns))) {
            *mock = varied;
            best = headway;
        }
    }
    return best;
}

bool may_take_mock(const Attribute *attribute, const Hook *hook)
{
    return hook->container == NO_CONTAINER && hook->position != RECEIVER && attribute->is_usable &&
           (attribute->placements & PLACEMENT_TOP) && !attribute_is_denied(attribute);
}

Use pick_taker(Planner *planner, const Mock *mock)
{
    const Attribute *near = mock->attribute;
    Text name = mock->methods[rng_below(planner->generator.rng, mock->method_count)].name;
    Attribute *neighbour = pick_neighbour(&planner->generator, near);
    bool may_take = neighbour && opcode_is(neighbour->opcode, HAS_ARGUMENTS) &&
                    neighbour->max_arity != 0 && !attribute_is_denied(neighbour);
    Use picked = {may_take ? neighbour : NULL};
    double total = may_take ? SAME_OWNER_WEIGHT : 0;
    array_each (attribute, planner->state->model->hooked.attributes) {
        bool is_near = strcmp(near->key.owner, (*attribute)->key.owner) == 0;
        array_each (hook, (*attribute)->constraints.hooks)
            if (*attribute != near && may_take_mock(*attribute, hook) &&
                text_equals(hook->name, name) &&
                rng_reservoir(planner->generator.rng, &total, is_near ? SAME_OWNER_WEIGHT : 1))
                picked = (Use){*attribute, hook->position};
    }
    return picked;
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

Headway find_follow_ups(Planner *planner, Mock *mock, Headway best)
{
    Rng *rng = planner->generator.rng;
    mock_write(planner, mock, NULL);
    for (int left = has_path(planner) ? PATH_TRIALS : FOLLOW_UP_TRIALS;
         left > 0 && mock->follow_up_count < MOCK_FOLLOW_UPS_MAX; left--) {
        Mock longer = *mock;
        FollowUp *next = &longer.follow_ups[longer.follow_up_count++];
        *next = (FollowUp){rng_next(rng)};
        /* What has written to the storage may have made it fit for another call. */
        if (has_role(mock, ROLE_WRITER) && mock->follow_up_count == 0 &&
            rng_chance(rng, HANDOVER_RATE))
            next->taker = pick_taker(planner, mock);
        Headway headway = try_mock(planner, &longer);
        /* The error may have been about another object. */
        if (headway.calls == 0 && headway.missing.size > 0 &&
            mock_add_method(&longer, headway.missing, rng))
            headway = try_mock(planner, &longer);
        if (headway.has_ended && headway.calls > 0) {
            *mock = longer;
            best = climb(planner, mock, headway);
            left = best.returns || rng_chance(rng, 0.5) ? left : 0;
        }
    }
    return best;
}
