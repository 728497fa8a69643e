#include "worker/stage/stages.h"

#include "common/clock.h"
#include "worker/stage/stage.h"
#include "worker/stage/victims.h"

enum { CREDIT_MICROSECONDS_MAX = 200 * 1000 };

static const Stage *const STAGES[] = {&SWEEP_STAGE,      &REENTRY_STAGE,  &RETRY_STAGE,
                                      &SEQUENCE_STAGE,   &EXTREMES_STAGE, &SUBSTITUTION_STAGE,
                                      &COMPARISON_STAGE, &PROTOCOL_STAGE, &COROUTINE_STAGE,
                                      &GRAMMAR_STAGE,    &RECOMPILE_STAGE};

typedef struct {
    const Stage *stage;
    const Mutator *mutator;
    void *state;
    double credit; /* microseconds */
} ActiveStage;

struct Stages {
    Planner planner;
    ActiveStage active[COUNT_OF(STAGES)];
    ActiveStage *current;
};

Stages *stages_new(FuzzState *state, Rng *rng)
{
    Stages *stages = allocate(sizeof *stages);
    stages->planner =
        (Planner){state, {state->model, state->corpus, rng}, .victims = victims_new()};
    for (size_t i = 0; i < COUNT_OF(STAGES); i++) {
        const Mutator *mutator = mutators;
        while (strcmp(mutator->name, STAGES[i]->name) != 0)
            mutator++;
        stages->active[i] = (ActiveStage){STAGES[i], mutator, allocate(STAGES[i]->state_size)};
    }
    return stages;
}

void stages_free(Stages *stages)
{
    if (!stages)
        return;
    for (size_t i = 0; i < COUNT_OF(STAGES); i++) {
        if (STAGES[i]->close)
            STAGES[i]->close(stages->active[i].state);
        free(stages->active[i].state);
    }
    victims_free(stages->planner.victims);
    planner_free(&stages->planner);
    free(stages);
}

void stages_credit(Stages *stages, uint64_t microseconds)
{
    for (ActiveStage *active = stages->active; active < stages->active + COUNT_OF(STAGES); active++)
        if (model_uses(stages->planner.state->model, active->mutator->needs))
            active->credit =
                MIN(CREDIT_MICROSECONDS_MAX,
                    active->credit + active->stage->share(active->state, &stages->planner) *
                                         (double)microseconds);
}

void stages_observe(Stages *stages, const Testcase *testcase)
{
    for (ActiveStage *active = stages->active; active < stages->active + COUNT_OF(STAGES); active++)
        if (active->stage->observe)
            active->stage->observe(active->state, &stages->planner, testcase);
}

Plan stages_plan(Stages *stages, uint32_t milliseconds)
{
    Planner *planner = &stages->planner;
    ActiveStage *due = stages->active;
    for (size_t i = 1; i < COUNT_OF(STAGES); i++)
        due = stages->active[i].credit > due->credit ? &stages->active[i] : due;
    if (due->credit <= 0)
        return (Plan){0};
    stages->current = due;
    uint64_t start = clock_microseconds();
    planner->milliseconds = milliseconds;
    planner->aim = focus_pick(planner->state->focus, planner->generator.rng).attribute;
    if (!planner->aim && choose_table(&planner->generator) == &planner->state->model->extension)
        planner->aim =
            rng_pick(planner->generator.rng, planner->state->model->extension.attributes);
    due->stage->plan(due->state, planner);
    due->credit -= (double)(clock_microseconds() - start + 1);
    return (Plan){due->mutator, planner->planned};
}

void stages_review(Stages *stages, uint64_t microseconds)
{
    ActiveStage *active = stages->current;
    if (active->stage->review)
        active->stage->review(active->state, &stages->planner);
    planner_clear(&stages->planner);
    active->credit -= (double)microseconds;
}
