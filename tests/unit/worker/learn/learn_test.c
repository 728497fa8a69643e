/* What a real interpreter teaches, one call at a time. */
#include <criterion/criterion.h>

#include "tests/unit/worker/fuzzer_fixture.h"
#include "worker/learn/learn.h"
#include "worker/mutate/repair.h"

enum { DRAWS = 1000 };

TestSuite(learning, .init = open_mruby, .fini = fixture_close);

static size_t count_guesses(const Attribute *attribute, const char *type)
{
    size_t count = 0;
    start_mutant();
    for (size_t i = 0; i < DRAWS; i++) {
        Signature shape = {.receiver = type_named("String")};
        explore_arguments(&fixture.generator, attribute, NULL, &shape);
        count += shape.count > 0 && shape.arguments[0].type == type_named(type);
    }
    return count;
}

Test(learning, a_type_error_narrows_the_next_calls_arguments)
{
    start_with_string();
    Attribute *repeat = string_method("*");
    size_t integers_before = count_guesses(repeat, "Integer");
    size_t strings_before = count_guesses(repeat, "String");
    explore("*", OP_STRING, "three");
    cr_assert_eq(fixture.run.outcome, OUTCOME_RAISED);
    cr_assert_gt(count_guesses(repeat, "Integer"), 3 * integers_before);
    cr_assert_lt(count_guesses(repeat, "String") * 10, strings_before);
}

Test(learning, types_that_failed_only_on_their_values_are_tried_again)
{
    start_with_string();
    size_t before = count_guesses(string_method("*"), "Float");
    const Attribute *repeat = explore("*", OP_FLOAT, "-1.5");
    cr_assert_eq(arrlen(repeat->signatures.near_misses), 1, "%s",
                 buffer_string(&fixture.run.error));
    cr_assert_gt(count_guesses(repeat, "Float"), 5 * before);
    explore("*", OP_FLOAT, "1.5");
    cr_assert_null(repeat->signatures.near_misses);
}

Test(learning, an_arity_error_sets_the_number_of_arguments)
{
    const Attribute *index = explore("index", OP_NIL, NULL);
    cr_assert_eq(index->min_arity, 1, "%s", buffer_string(&fixture.run.error));
    cr_assert_eq(index->max_arity, 2);
}

Test(learning, a_call_that_succeeds_gives_a_signature_that_is_then_followed)
{
    Attribute *index = explore("index", OP_STRING, "text");
    cr_assert_eq(arrlen(index->signatures.all), 1);
    const Signature *signature = index->signatures.all[0];
    cr_assert(signature->count == 1 && signature->arguments[0].type == type_named("String"));
    cr_assert_eq(signature->result, type_named("Integer"));

    Variable call = add_call_using(&fixture.generator, (Use){index, RECEIVER}, start_with_string(),
                                   MUST_SUCCEED);
    const Program *program = &fixture.testcase.mutant.program;
    cr_assert_eq(operand_type(program, call, 1), type_named("String"));
}

Test(learning, an_inherited_method_is_counted_under_the_type_that_defines_it)
{
    Variable string = start_with_string();
    Variable call =
        builder_add(&fixture.generator.builder, OP_METHOD, text_of("frozen?"), &string, 1);
    const Attribute *found =
        model_attribute_at(fixture.model, &fixture.testcase.mutant.program, call);
    cr_assert_str_eq(found->key.owner, "Kernel");
}

Test(learning, a_call_that_changes_its_receiver_is_told_from_one_that_does_not)
{
    for (size_t i = 0; i < 100; i++) {
        explore("upcase", OP_NIL, NULL);
        explore("upcase!", OP_NIL, NULL);
    }
    const Type *string = &fixture.model->types[type_named("String")];
    cr_assert(type_is_mutated_by(string, (Use){string_method("upcase!"), RECEIVER}));
    cr_assert_gt(string_method("upcase")->counts.experiments, 0);
    cr_assert_not(type_is_mutated_by(string, (Use){string_method("upcase"), RECEIVER}));
}

Test(learning, a_value_passed_to_its_own_method_is_not_taken_to_change_as_the_argument)
{
    for (size_t i = 0; i < 300; i++) {
        Variable string = start_with_string();
        call_finish(&fixture.generator,
                    &(PendingCall){string_method("concat"), .count = 2, {string, string}});
        fixture_try(fixture_mutator("call"));
        explore("concat", OP_STRING, "more");
    }
    const Type *string = &fixture.model->types[type_named("String")];
    cr_assert(type_is_mutated_by(string, (Use){string_method("concat"), RECEIVER}));
    cr_assert_not(type_is_mutated_by(string, (Use){string_method("concat"), 0}));
}

Test(learning_python, a_call_that_changes_an_argument_is_known_to, .fini = fixture_close)
{
    fixture_open("micropython");
    Attribute *push = attribute_named("Module#heapq", "static_method", "heappush");
    for (size_t i = 0; i < 100; i++) {
        start_mutant();
        Variable heapq =
            builder_add(&fixture.generator.builder, OP_MODULE, text_of("heapq"), NULL, 0);
        builder_typed(&fixture.generator.builder, heapq, type_named("Module#heapq"));
        reflect_type(&fixture.state, &fixture.testcase.mutant.program, heapq);
        Variable list = add_collection(&fixture.generator, OP_ARRAY, NULL, 0);
        call_finish(&fixture.generator,
                    &(PendingCall){push, .count = 3, {heapq, list, literal(OP_INTEGER, "1")}});
        fixture_try(fixture_mutator("call"));
    }
    cr_assert(type_is_mutated_by(&fixture.model->types[type_named("list")], (Use){push, 0}));
}

/* The error names the type that it wants, but not the argument. */
Test(learning_python, a_wanted_type_is_tried_in_each_place, .fini = fixture_close)
{
    fixture_open("micropython");
    TypeId wanted = type_named("bytes");
    Attribute *attribute = attribute_named(GLOBAL_SCOPE, "function", "no_such_function");
    PendingCall call = {attribute, .count = 3};
    start_mutant();
    for (size_t i = 0; i < call.count; i++)
        call.operands[i] = literal(OP_INTEGER, "1");
    call_finish(&fixture.generator, &call);
    buffer_add_string(&fixture.run.error,
                      "TypeError: a bytes-like object is required, not 'other'");
    learn_from_error(&fixture.state, &fixture.testcase.mutant.program,
                     fixture.testcase.mutant.calls, &fixture.run);
    size_t tries = 0;
    for (size_t i = 0; i < DRAWS; i++) {
        Signature shape = {0};
        explore_arguments(&fixture.generator, attribute, NULL, &shape);
        tries += shape.count == 3 && shape.arguments[1].type == wanted;
    }
    cr_assert_gt(tries, DRAWS / 20);
}

/* A module may call itself by another name than it is imported by. */
Test(learning_python, every_native_module_has_attributes, .fini = fixture_close)
{
    fixture_open(fixture_wants("cpython") ? "cpython" : "micropython");
    size_t modules = 0;
    for (ptrdiff_t i = 0; i < arrlen(fixture.model->types[GLOBAL_TYPE].choices.attributes); i++) {
        const Attribute *module = fixture.model->types[GLOBAL_TYPE].choices.attributes[i];
        if (module->opcode != OP_MODULE || module->key.name[0] != '_')
            continue;
        start_mutant();
        Variable at =
            builder_add(&fixture.generator.builder, OP_MODULE, attribute_text(module), NULL, 0);
        const Run *run = reflect_describe(fixture.runner, &fixture.testcase.mutant.program, at);
        cr_assert_gt(run->query_result.size, 0, "%s", module->key.name);
        modules++;
    }
    cr_assert_gt(modules, 0);
    cr_assert(attribute_named(GLOBAL_SCOPE, "function", "len")->is_usable);
}

Test(learning, a_repaired_call_leaves_a_signature)
{
    Error error;
    fixture.generator.repairs = repairs_new(&fixture.state.language, &error);
    Attribute *repeat = string_method("*");
    /* So that nothing gets the program kept, which would leave one too. */
    fixture.model->without = FEATURE_TYPES;
    for (uint32_t edge = 0; edge < fixture.build->edge_count; edge++)
        executor_mark_seen(fixture.runner->executor, edge);
    for (int i = 0; i < 500; i++) {
        Variable operands[] = {start_with_string(), literal(OP_STRING, "three")};
        builder_add(&fixture.generator.builder, OP_SOURCE, text_of("0"), NULL, 0);
        call_finish(&fixture.generator,
                    &(PendingCall){repeat, .count = 2, {operands[0], operands[1]}});
        fixture_try(fixture_mutator("call"));
        repairs_offer(fixture.generator.repairs, &fixture.testcase);
        if (mutator_write(fixture_mutator("repair"), &fixture.generator, &fixture.testcase.mutant))
            fixture_try(fixture_mutator("repair"));
    }
    cr_assert(repeat->signatures.all);
    array_each (signature, repeat->signatures.all)
        cr_assert_eq((*signature)->receiver, type_named("String"));
    repairs_free(fixture.generator.repairs);
}

Test(learning, a_call_inside_a_seeds_statement_that_raises_is_not_taken_to_succeed)
{
    PendingCall repeat = {string_method("*"), .count = 1, {start_with_string()}};
    Variable call = call_finish(&fixture.generator, &repeat);
    builder_add(&fixture.generator.builder, OP_SOURCE, text_of("p({0})"), &call, 1);
    fixture_try(fixture_mutator("call"));
    cr_assert_eq(fixture.run.outcome, OUTCOME_RAISED);
    cr_assert_eq(repeat.attribute->counts.calls.succeeded, 0);
}

Test(learning, a_denied_method_is_never_offered)
{
    start_mutant();
    Variable io = builder_add(&fixture.generator.builder, OP_GLOBAL, text_of("IO"), NULL, 0);
    runner_find_types(fixture.runner, fixture.model, &fixture.testcase.mutant.program, 0);
    reflect_type(&fixture.state, &fixture.testcase.mutant.program, io);
    cr_assert(attribute_named("Class#IO", "method", "pipe")->is_usable);
    cr_assert_not(attribute_named("Class#IO", "method", "popen")->is_usable);
}

Test(learning, a_literal_that_the_interpreter_lacks_is_not_used)
{
    /* mruby 3.1 has no integers past 64 bits. */
    cr_assert_eq(fixture.model->literal_types[OP_BIG_INTEGER], UNKNOWN_TYPE);
    cr_assert_eq(fixture.model->literal_types[OP_RANGE], type_named("Range"));
}

static bool has_word(const Text *words, const char *wanted)
{
    array_each (word, words)
        if (text_equals(*word, text_of(wanted)))
            return true;
    return false;
}

Test(learning_lua, the_words_that_an_error_lists_are_remembered, .fini = fixture_close)
{
    fixture_open("lua");
    Attribute *load = attribute_named(GLOBAL_SCOPE, "function", "load");
    start_mutant();
    write_literal(&fixture.generator, OP_STRING, NULL);
    Variable mode = add_literal(&fixture.generator, OP_STRING);
    call_finish(&fixture.generator, &(PendingCall){load, .count = 1, .operands = {mode}});
    buffer_add_string(&fixture.run.error, "sorry, [7, 8, 9] is none of b, B, u or d) at all");
    learn_from_error(&fixture.state, &fixture.testcase.mutant.program,
                     fixture.testcase.mutant.calls, &fixture.run);
    const Text *strings = load->constraints.parameters[0].strings;
    cr_assert(has_word(strings, "b") && has_word(strings, "u") && has_word(strings, "d"));
    cr_assert_not(has_word(strings, "sorry") || has_word(strings, "8") || has_word(strings, "at"));
}

static void pass_often(Attribute *function, const char *string)
{
    for (int i = 0; i < 200; i++) {
        start_mutant();
        Variable argument = literal(OP_STRING, string);
        call_finish(&fixture.generator,
                    &(PendingCall){function, .count = 1, .operands = {argument}});
        fixture_try(fixture_mutator("call"));
    }
}

Test(learning_lua, what_an_argument_is_compared_with_is_remembered_for_its_parameter,
     .fini = fixture_close)
{
    fixture_open("lua");
    Attribute *collect = attribute_named(GLOBAL_SCOPE, "function", "collectgarbage");
    pass_often(collect, "no option");
    cr_assert(has_word(collect->constraints.parameters[0].strings, "generational"));
    cr_assert_null(collect->constraints.parameters[1].strings);
}

Test(learning_lua, a_parameter_that_is_full_still_teaches_the_dictionary, .fini = fixture_close)
{
    fixture_open("lua");
    Attribute *collect = attribute_named(GLOBAL_SCOPE, "function", "collectgarbage");
    for (int i = 0; i < 60; i++) {
        AUTO_FREE char *word = string_format("word %d", i);
        hints_add(fixture.model, collect, (Hint){HINT_STRING, 0, text_of(word)});
    }
    pass_often(collect, "no option");
    cr_assert_not(has_word(collect->constraints.parameters[0].strings, "generational"));
    cr_assert(has_word(fixture.model->dictionary.learned, "generational"));
}

Test(learning_lua, a_string_that_was_only_hinted_counts_once_it_is_kept, .fini = fixture_close)
{
    fixture_open("lua");
    Attribute *collect = attribute_named(GLOBAL_SCOPE, "function", "collectgarbage");
    hints_add(fixture.model, collect, (Hint){HINT_STRING, 0, text_of("isrunning")});
    cr_assert_null(fixture.model->string_uses);
    pass_often(collect, "isrunning");
    cr_assert_eq(arrlen(fixture.model->string_uses), 1);
    cr_assert_eq(fixture.model->string_uses[0].attribute, collect);
}

Test(learning_python, what_a_variable_of_the_same_name_is_compared_with_is_not_remembered,
     .fini = fixture_close)
{
    fixture_open("micropython");
    Attribute *length = attribute_named(GLOBAL_SCOPE, "function", "len");
    for (int i = 0; i < 200; i++) {
        start_mutant();
        builder_add(&fixture.generator.builder, OP_STATEMENT, text_of("zebra = 1"), NULL, 0);
        Variable name = literal(OP_STRING, "zebra");
        call_finish(&fixture.generator, &(PendingCall){length, .count = 1, .operands = {name}});
        fixture_try(fixture_mutator("call"));
        cr_assert_eq(fixture.run.outcome, OUTCOME_RETURNED);
    }
    cr_assert_not(has_word(length->constraints.parameters[0].strings, "while"));
}
