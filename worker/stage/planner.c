#include "worker/stage/planner.h"

enum {
    /* A flaky edge would otherwise have every trial run twice. */
    PLANNED_TRIALS_MAX = 12,
    TEXT_SIZE_MAX = PROGRAM_SIZE_MAX / 2,
    BYTES_A_MILLISECOND = 500,
};

void planner_free(Planner *planner)
{
    planner_clear(planner);
    arrfree(planner->planned);
    array_each (harness, planner->harnesses)
        program_free(&harness->program);
    arrfree(planner->harnesses);
    generator_free(&planner->generator);
    mutant_free(&planner->mutant);
    run_free(&planner->run);
}

bool planner_has_basics(const Planner *planner)
{
    const Generator *generator = &planner->generator;
    for (IdiomKind kind = IDIOM_COUNTER; kind <= IDIOM_GUARD; kind++)
        if (!has_idiom(generator, kind))
            return false;
    return generator->model->closures.attributes && generator_has(generator, OP_SET_INDEX) &&
           generator_has(generator, OP_INDEX) && generator_has(generator, OP_ARRAY) &&
           planner->state->language.queries[QUERY_STATE].size > 0;
}

Generator *planner_start(Planner *planner)
{
    generator_start(&planner->generator, &planner->mutant);
    return &planner->generator;
}

static bool fits(const Program *program)
{
    return arrlen(program->instructions) <= INSTRUCTIONS_MAX && program->text.size <= TEXT_SIZE_MAX;
}

static uint32_t time_limit(const Planner *planner)
{
    return planner->milliseconds +
           (uint32_t)planner->mutant.program.text.size / BYTES_A_MILLISECOND;
}

const Run *planner_try(Planner *planner, Query query, Variable value, unsigned flags)
{
    Runner *runner = &planner->state->runner;
    const Program *program = &planner->mutant.program;
    Run *run = &planner->run;
    if (!fits(program)) {
        run_reset(run);
        return run;
    }
    runner_write(runner, run, program, flags | RUN_TOLERANT);
    run->request.milliseconds = time_limit(planner);
    runner_add_query(runner, run, program, query, &value, value != NO_VARIABLE);
    runner_run_watched(runner, program, run);
    /* A program with a probe runs only beside the prelude. */
    if (run->feedback.has_new_edge && query != QUERY_HOOKS &&
        arrlen(planner->planned) < PLANNED_TRIALS_MAX)
        planner_submit(planner, false);
    return run;
}

bool planner_submit(Planner *planner, bool needs_sanitizer)
{
    Error invalid;
    if (!fits(&planner->mutant.program) || !program_validate(&planner->mutant.program, &invalid))
        return false;
    PlannedProgram planned = {
        .milliseconds = time_limit(planner), planner->mutant.traits, needs_sanitizer, OUTCOME_LOST};
    program_copy(&planned.program, &planner->mutant.program);
    arrput(planner->planned, planned);
    return true;
}

void planner_clear(Planner *planner)
{
    array_each (planned, planner->planned)
        program_free(&planned->program);
    array_clear(planner->planned);
}

void harness_enter(Generator *generator, const Harness *harness, Renaming renaming)
{
    builder_copy_range(&generator->builder, &harness->program, 0, harness->hole, renaming);
}

void harness_leave(Generator *generator, const Harness *harness, Renaming renaming)
{
    builder_copy_range(&generator->builder, &harness->program, harness->hole,
                       program_length(&harness->program), renaming);
}
