#include <criterion/criterion.h>

#include "tests/unit/worker/stage/stage_fixture.h"

TestSuite(protocols, .fini = close_all);

Test(protocols, a_mock_gains_the_method_that_an_error_asks_for)
{
    open_target("micropython");
    Attribute *with = NULL;
    array_each (form, fixture.model->controls.attributes)
        with = strncmp((*form)->key.name, "with ", strlen("with ")) == 0 ? *form : with;
    hints_add(fixture.model, with, (Hint){HINT_HOOK, 0, text_of("__enter__")});
    start_stage(&PROTOCOL_STAGE);
    for (size_t turn = 0; turn < TURNS; turn++) {
        stage->plan(stage_state, &planner);
        array_each (planned, planner.planned) {
            const char *script = script_of(&planned->program);
            if (planned->needs_sanitizer && strstr(script, "\"__enter__\"") &&
                strstr(script, "\"__exit__\""))
                return;
        }
        planner_clear(&planner);
    }
    cr_assert_fail("no mock has both methods");
}

static void reflect_class(const char *module, const char *name)
{
    Builder *builder = &fixture.generator.builder;
    Program *program = &fixture.testcase.mutant.program;
    start_mutant();
    Variable imported = builder_add(builder, OP_MODULE, text_of(module), NULL, 0);
    builder_add(builder, OP_CONSTANT, text_of(name), &imported, 1);
    runner_find_types(fixture.runner, fixture.model, program, 0);
    reflect_type(&fixture.state, program, imported);
    fixture_try(fixture_mutator("call"));
}

/* Each of the three methods needs its own answer, and two of them only a probe can name. */
Test(protocols, a_mock_learns_to_be_a_block_device_that_one_call_formats_and_another_mounts)
{
    open_target("micropython");
    reflect_class("vfs", "VfsLfs2");
    Hint first_method = {HINT_HOOK, 0, text_of("readblocks")};
    hints_add(fixture.model, attribute_named("Class#VfsLfs2", "static_method", "mkfs"),
              first_method);
    hints_add(fixture.model, attribute_named("Class#VfsLfs2", "constructor", "__new__"),
              first_method);
    start_stage(&PROTOCOL_STAGE);
    for (size_t turn = 0; turn < 10 * TURNS; turn++) {
        stage->plan(stage_state, &planner);
        array_each (planned, planner.planned) {
            runner_find_types(fixture.runner, fixture.model, &planned->program, 0);
            each_statement (at, &planned->program)
                if (program_type(&planned->program, at) == type_named("VfsLfs2"))
                    return;
        }
        planner_clear(&planner);
    }
    cr_assert_fail("no file system was mounted");
}
