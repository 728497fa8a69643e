#include "worker/stage/climb.h"

enum {
    /* It ends after this many steps that bring nothing, and more for each pair of methods. */
    PATIENCE = 4,
    PATIENCE_A_PAIR = 8,
    STEPS_MAX = 400,
    FOLLOW_UP_TRIALS = 6,
    PATH_TRIALS = 40,
    CALLS_COUNTED_MAX = 24,
    SAME_OWNER_WEIGHT = 20,
};

static const double TABLE_RATE = 0.15;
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

/* A name that the script itself uses is about another value. */
static bool is_wanted(const Planner *planner, const Mock *mock, Text name)
{
    AUTO_FREE char *called = string_format(".%.*s(", (int)name.size, name.bytes);
    return language_allows_hook(&planner->state->language, name) && !has_method(mock, name) &&
           !strstr(buffer_string(&planner->run.request.script), called);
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
    /* The counter has run down from zero. */
    const char *minus = strchr(buffer_string(&run->query_result), '-');
    long calls = minus ? -strtol(minus, NULL, 10) : 0;
    return (Headway){(int)MIN(MAX(calls, 0), CALLS_COUNTED_MAX), run->outcome == OUTCOME_RETURNED,
                     run->outcome <= OUTCOME_RAISED, read_missing(planner, mock)};
}

int headway_score(Headway progress)
{
    if (!progress.has_ended || (progress.calls == 0 && progress.missing.size == 0))
        return 0;
    return progress.calls + CALLS_COUNTED_MAX * (progress.missing.size > 0 ? 2 : progress.returns);
}

/* A call may look for a method without raising, and only once it has found the others. */
static void probe_beside(Planner *planner, const Mock *mock)
{
    Mock probed = *mock;
    probed.is_probe = true;
    if (mock->base || mock->follow_up_count > 0 || mock->methods[0].name.size == 0 ||
        !generator_has(&planner->generator, OP_FURTHER_HOOK) ||
        planner->state->language.queries[QUERY_PROBE].size == 0 ||
        mock_write(planner, &probed, NULL) == NO_VARIABLE)
        return;
    const Run *run = planner_try(planner, QUERY_HOOKS, NO_VARIABLE, RUN_NO_EDGES);
    for (Text names = text_of_buffer(&run->query_result); names.size > 0;) {
        Text name = text_split(&names, '\n');
        if (is_wanted(planner, mock, name) &&
            !text_contains(text_of_buffer(&run->request.script), name))
            state_publish_hint(planner->state, mock->attribute,
                               (Hint){HINT_HOOK, mock->position, name});
    }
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

/* A call that reads back what it wrote gets no further for either role alone. */
static bool pair_methods(Mock *mock, Rng *rng)
{
    MockMethod *writer = &mock->methods[rng_below(rng, mock->method_count)];
    MockMethod *reader = &mock->methods[rng_below(rng, mock->method_count)];
    if (writer == reader || writer->role == ROLE_TABLE || reader->role == ROLE_TABLE)
        return false;
    for (size_t i = 0; i < mock->method_count; i++)
        mock->methods[i].role = mock->methods[i].role == ROLE_TABLE ? ROLE_TABLE : ROLE_FREE;
    writer->role = ROLE_WRITER;
    reader->role = ROLE_READER;
    return true;
}

/* Returns false if the step that it drew does not apply. */
static bool vary(const Generator *generator, Mock *mock)
{
    enum { ADD, ANSWER, ENTRY, PAIR, OPERANDS, STEP_COUNT };
    static const double totals[STEP_COUNT] = {4, 8, 16, 19, 21};
    Rng *rng = generator->rng;
    size_t newest = mock->method_count - 1;
    MockMethod *method = &mock->methods[rng_chance(rng, 0.5) ? newest : rng_below(rng, newest + 1)];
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
               pair_methods(mock, rng);
    default:
        *(mock->follow_up_count > 0 ? &mock->follow_ups[mock->follow_up_count - 1].seed
                                    : &mock->seed) = rng_next(rng);
        return true;
    }
}

static size_t patience(const Mock *mock, Headway best)
{
    size_t count = mock->method_count;
    return PATIENCE + count * (best.calls > 0 && !best.returns ? PATIENCE_A_PAIR * count : 1);
}

Headway climb(Planner *planner, Mock *mock, Headway best)
{
    Rng *rng = planner->generator.rng;
    size_t probed_count = 0;
    for (size_t steps = 0, idle = 0; steps < STEPS_MAX && idle < patience(mock, best); steps++) {
        if (mock->method_count > probed_count && headway_score(best) > 0) {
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
        while (!vary(&planner->generator, &varied));
        Headway progress = try_mock(planner, &varied);
        int gain = headway_score(progress) - headway_score(best);
        idle = gain > 0 ? 0 : idle + 1;
        if (gain > 0 ||
            (gain == 0 && (varied.method_count == mock->method_count || !best.returns))) {
            *mock = varied;
            best = progress;
        }
    }
    return best;
}

Use pick_taker(Planner *planner, Text name, const Attribute *near)
{
    Use picked = {0};
    double total = 0;
    array_each (attribute, planner->state->model->hooked.attributes) {
        if (*attribute == near || attribute_is_denied(*attribute) || !(*attribute)->is_usable ||
            !((*attribute)->placements & PLACEMENT_TOP))
            continue;
        bool is_near = near && strcmp(near->key.owner, (*attribute)->key.owner) == 0;
        array_each (hook, (*attribute)->constraints.hooks)
            if (hook->container == NO_CONTAINER && hook->position != RECEIVER &&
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
            next->taker = pick_taker(planner, mock->methods[0].name, mock->attribute);
        Headway progress = try_mock(planner, &longer);
        if (headway_score(progress) > 0) {
            *mock = longer;
            best = climb(planner, mock, progress);
        }
    }
    return best;
}
