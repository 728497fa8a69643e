#include "tests/unit/worker/fuzzer_fixture.h"

#include <criterion/criterion.h>

#include "worker/mutate/scheduler.h"
#include "worker/target/target.h"

enum { SEED = 1, TESTCASE_MILLISECONDS = 50 };

Fixture fixture;

void fixture_open(const char *target)
{
    Error error;
    fixture.build = target_build(target, &error);
    cr_assert(fixture.build, "%s", error.message);
    FuzzState *state = &fixture.state;
    cr_assert(state_open(state, fixture.build, fake_sync_port(&fixture.fake_sync), NULL, &error) &&
                  learn_interpreter(state, &error),
              "%s", error.message);
    fixture.rng.state = SEED;
    fixture.runner = &state->runner;
    fixture.model = state->model;
    fixture.generator = (Generator){state->model, state->corpus, &fixture.rng};
    fixture.evaluator = (Evaluator){state};
    fixture.testcase.run = &fixture.run;
    fixture.runner->milliseconds = TESTCASE_MILLISECONDS;
}

void fixture_close(void)
{
    if (!fixture.build)
        return;
    run_free(&fixture.run);
    testcase_free(&fixture.testcase);
    evaluator_free(&fixture.evaluator);
    generator_free(&fixture.generator);
    state_close(&fixture.state);
    fake_sync_free(&fixture.fake_sync);
    build_close(fixture.build);
}

Evaluation fixture_try(const Mutator *mutator)
{
    fixture.testcase.mutator = mutator;
    testcase_prepare(&fixture.testcase, fixture.runner, &fixture.rng);
    runner_run(fixture.runner, &fixture.run, 1);
    cr_assert_not(fixture.runner->has_failed, "%s", fixture.runner->error.message);
    return learn_from_testcase(&fixture.evaluator, &fixture.testcase, &fixture.rng);
}

void fixture_fuzz(size_t programs)
{
    Scheduler scheduler = {0};
    while (programs > 0) {
        const Mutator *mutator = scheduler_pick(&scheduler, &fixture.rng);
        if (!mutator_write(mutator, &fixture.generator, &fixture.testcase.mutant))
            continue;
        Evaluation evaluation = fixture_try(mutator);
        bool is_valid = fixture.run.outcome == OUTCOME_RETURNED;
        scheduler_note(
            &scheduler, mutator,
            (MutatorCount){NULL, 1, is_valid, 1, evaluation.new_edges, evaluation.new_types});
        programs--;
    }
}

const Mutator *fixture_mutator(const char *name)
{
    for (size_t i = 0; i < MUTATOR_COUNT; i++)
        if (strcmp(mutators[i].name, name) == 0)
            return &mutators[i];
    cr_assert_fail("no mutator is named %s", name);
    return NULL;
}

bool fixture_wants(const char *target)
{
    static const char *const quick[] = {"mruby", "micropython", "lua", "mujs", "quickjs"};
    for (size_t i = 0; i < COUNT_OF(quick); i++)
        if (strcmp(quick[i], target) == 0)
            return true;
    return getenv("SPECULAR_TEST_ALL") != NULL;
}

TypeId type_named(const char *name)
{
    return model_type(fixture.model, text_of(name));
}

Attribute *attribute_named(const char *owner, const char *kind, const char *name)
{
    return model_attribute(fixture.model,
                           &(AttributeKey){(char *)owner, (char *)kind, (char *)name});
}

void start_mutant(void)
{
    generator_start(&fixture.generator, &fixture.testcase.mutant);
}

Variable literal(Opcode opcode, const char *text)
{
    return add_constant(&fixture.generator, opcode, text);
}

void open_mruby(void)
{
    fixture_open("mruby");
}

Variable start_with_string(void)
{
    start_mutant();
    Variable string = literal(OP_STRING, "some text");
    reflect_type(&fixture.state, &fixture.testcase.mutant.program, string);
    return string;
}

Attribute *string_method(const char *name)
{
    return attribute_named("String", "method", name);
}

Attribute *explore(const char *name, Opcode opcode, const char *text)
{
    PendingCall call = {string_method(name), .explores = true, .count = 1, {start_with_string()}};
    if (text)
        call.operands[call.count++] = literal(opcode, text);
    call_finish(&fixture.generator, &call);
    fixture_try(fixture_mutator("call"));
    return call.attribute;
}
