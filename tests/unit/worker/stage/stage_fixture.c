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

Variable start_with(const char *module, const char *name)
{
    Builder *builder = &fixture.generator.builder;
    Program *program = &fixture.testcase.mutant.program;
    start_mutant();
    Variable value = builder_add(builder, OP_MODULE, text_of(module), NULL, 0);
    if (name)
        value = builder_add(builder, OP_CONSTANT, text_of(name), &value, 1);
    runner_find_types(fixture.runner, fixture.model, program, 0);
    reflect_type(&fixture.state, program, 0);
    fixture_try(fixture_mutator("call"));
    return value;
}

Attribute *teach_constructor(const char *module, const char *name, Opcode opcode, const char *text)
{
    AUTO_FREE char *owner = string_format("Class#%s", name);
    Variable class = start_with(module, name);
    PendingCall call = {attribute_named(owner, "constructor", "__new__"), .count = 1, {class}};
    if (text)
        call.operands[call.count++] = literal(opcode, text);
    return teach(call);
}
