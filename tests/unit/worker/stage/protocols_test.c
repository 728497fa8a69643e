#include <criterion/criterion.h>

#include "tests/unit/worker/stage/stage_fixture.h"
#include "worker/stage/protocol/climb.h"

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

/* Each of the three methods needs its own answer, and two of them only a probe can name. */
Test(protocols, a_mock_learns_to_be_a_block_device_that_one_call_formats_and_another_mounts)
{
    open_target("micropython");
    start_with("vfs", "VfsLfs2");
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

/* The buffer lies on the C stack, so its type has to be told from a copy. micropython#19075 */
Test(protocols, a_stream_grows_the_buffer_that_it_is_lent)
{
    open_target("micropython");
    teach_constructor("io", "IOBase", OP_NIL, NULL);
    Attribute *constructor = teach_constructor("builtins", "bytearray", OP_INTEGER, "1");
    Variable class = start_with("builtins", "bytearray");
    Variable buffer =
        call_finish(&fixture.generator,
                    &(PendingCall){constructor, .count = 2, {class, literal(OP_INTEGER, "1")}});
    builder_typed(&fixture.generator.builder, buffer, type_named("bytearray"));
    teach((PendingCall){attribute_named("bytearray", "method", "append"),
                        .count = 2,
                        {buffer, literal(OP_INTEGER, "1")}});
    Variable json = start_with("json", NULL);
    call_finish(&fixture.generator,
                &(PendingCall){attribute_named("Module#json", "static_method", "dump"),
                               .count = 3,
                               {json, literal(OP_INTEGER, "1"), literal(OP_INTEGER, "1")}});
    cr_assert(fixture_try(fixture_mutator("call")).is_kept);
    constructor = teach_constructor("io", "StringIO", OP_NIL, NULL);
    json = start_with("json", NULL);
    Variable stream = add_call(&fixture.generator, constructor, MUST_SUCCEED);
    teach((PendingCall){attribute_named("Module#json", "static_method", "dump"),
                        .count = 3,
                        {json, literal(OP_INTEGER, "1"), stream}});

    start_stage(&PROTOCOL_STAGE);
    for (size_t turn = 0; turn < 10 * TURNS; turn++) {
        stage->plan(stage_state, &planner);
        array_each (planned, planner.planned) {
            const char *script = script_of(&planned->program);
            if (strstr(script, ".IOBase") && strstr(script, "\"write\"") &&
                strstr(script, ".append(") &&
                runner_may_have_crashed(runner_try(fixture.runner, &planned->program, 0)))
                return;
        }
        planner_clear(&planner);
    }
    cr_assert_fail("no stream has crashed the call that writes to it");
}

Test(protocols, a_wrapper_is_given_an_object_with_the_method_that_is_called)
{
    open_target("micropython");
    teach_constructor("io", "BytesIO", OP_BYTES, "a");
    teach_constructor("deflate", "DeflateIO", OP_INTEGER, "1");
    for (int i = 0; i < 100 * TURNS; i++) {
        if (!mutator_write(fixture_mutator("wrapper"), &fixture.generator,
                           &fixture.testcase.mutant))
            continue;
        const Program *program = &fixture.testcase.mutant.program;
        Variable last = program_length(program) - 1, outer = program_operand(program, last, 0);
        if (program_type(program, outer) != type_named("DeflateIO"))
            continue;
        cr_assert_eq(operand_type(program, outer, 1), type_named("BytesIO"));
        if (text_equals(program_text(program, last), text_of("read")))
            return;
    }
    cr_assert_fail("no decompressor was read from");
}

Test(protocols, a_hook_that_is_added_to_one_lua_probe_leaves_the_next_alone)
{
    open_target("lua");
    Generator *generator = planner_start(&planner);
    Variable closure = open_usual_closure(generator);
    close_body(generator, NO_VARIABLE);
    builder_add(&generator->builder, OP_FURTHER_HOOK, text_of("__unm"),
                (Variable[]){closure, add_query(generator, QUERY_PROBE)}, 2);
    builder_add(&generator->builder, OP_UNARY, text_of("-"),
                (Variable[]){add_query(generator, QUERY_PROBE)}, 1);
    const Run *run = planner_try(&planner, QUERY_HOOKS, NO_VARIABLE, 0);
    cr_assert_str_eq(buffer_string(&run->query_result), "__unm");
}

static size_t find_answer(Text *answer)
{
    const Program *program = &planner.mutant.program;
    size_t count = 0;
    for (Variable at = 0; at < program_length(program); at++)
        array_each (idiom, fixture.state.language.idioms.of[IDIOM_ANSWER])
            if (text_equals(program_text(program, at), idiom->text) && count++ == 0)
                *answer = idiom->text;
    return count;
}

Test(protocols, a_mock_with_a_fault_has_the_answers_that_it_was_tried_with)
{
    open_target("micropython");
    Attribute *extend = attribute_named("list", "method", "extend");
    Variable list = start_with_list();
    teach((PendingCall){extend, .count = 2, {list, list}});
    size_t answers = 0;
    for (uint64_t seed = 0; seed < TURNS; seed++) {
        Mock mock = {extend,
                     0,
                     true,
                     *extend->signatures.all[0],
                     .method_count = 1,
                     .methods = {{text_of("__iter__"), seed}}};
        Text tried = NO_TEXT, planned = NO_TEXT;
        mock_write(&planner, &mock, NULL);
        answers += find_answer(&tried);
        mock_write(&planner, &mock, &(Fault){FAULT_RAISE, 0, 1});
        find_answer(&planned);
        cr_assert_eq(tried.bytes, planned.bytes);
    }
    cr_assert_gt(answers, 5);
}

Test(protocols, a_probe_behind_a_ruby_mock_names_the_method_that_it_lacks)
{
    open_target("mruby");
    Mock mock = {attribute_named(SYNTAX_SCOPE, "binary", "+")};
    mock_add_method(&mock, text_of("a"), &fixture.rng);
    cr_assert(text_equals(probe_beside(&planner, &mock), text_of("+")));
}
