#include "tests/unit/worker/stage/stage_fixture.h"

#include <criterion/criterion.h>

#include "worker/stage/victims.h"

Planner planner;
const Stage *stage;
void *stage_state;

static void end_stage(void)
{
    if (stage && stage->close)
        stage->close(stage_state);
    free(stage_state);
    stage = stage_state = NULL;
}

void start_stage(const Stage *wanted)
{
    end_stage();
    stage = wanted;
    stage_state = allocate(stage->state_size);
}

void open_target(const char *target)
{
    fixture_open(target);
    fixture.runner->milliseconds = RUNNER_LONG_MILLISECONDS;
    planner = (Planner){&fixture.state,
                        {fixture.model, fixture.state.corpus, &fixture.rng},
                        .milliseconds = MILLISECONDS,
                        .victims = victims_new()};
}

void close_all(void)
{
    end_stage();
    if (planner.victims)
        victims_free(planner.victims);
    planner_free(&planner);
    fixture_close();
}

Variable start_with_list(void)
{
    start_mutant();
    Variable elements[] = {literal(OP_INTEGER, "2"), literal(OP_INTEGER, "1")};
    Variable list = add_collection(&fixture.generator, OP_ARRAY, elements, 2);
    reflect_type(&fixture.state, &fixture.testcase.mutant.program, list);
    return list;
}

Attribute *teach(PendingCall call)
{
    call.explores = true;
    call_finish(&fixture.generator, &call);
    fixture_try(fixture_mutator("call"));
    cr_assert(call.attribute->signatures.all, "%s", buffer_string(&fixture.run.error));
    return call.attribute;
}

Attribute *teach_list(const char *name, bool has_argument)
{
    Variable list = start_with_list();
    return teach((PendingCall){attribute_named("list", "method", name),
                               .count = 1 + has_argument,
                               {list, literal(OP_INTEGER, "1")}});
}

const char *script_of(const Program *program)
{
    runner_write(fixture.runner, &fixture.run, program, 0);
    return buffer_string(&fixture.run.request.script);
}
