/* The values that calls get, once a real interpreter has taught a few calls. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "tests/unit/worker/fuzzer_fixture.h"

enum { DRAWS = 3000 };

static void open_patient_mruby(void)
{
    open_mruby();
    fixture.runner->milliseconds = RUNNER_LONG_MILLISECONDS;
}

TestSuite(values, .init = open_patient_mruby, .fini = fixture_close);

static Program *mutant_program(void)
{
    return &fixture.testcase.mutant.program;
}

static bool write_mutant(const char *mutator)
{
    return mutator_write(fixture_mutator(mutator), &fixture.generator, &fixture.testcase.mutant);
}

static bool has_literal(Opcode opcode, const char *text)
{
    for (Variable at = 0; at < program_length(mutant_program()); at++)
        if (program_opcode(mutant_program(), at) == opcode &&
            text_equals(program_text(mutant_program(), at), text_of(text)))
            return true;
    return false;
}

static void assert_comes(const char *mutator, Opcode opcode, const char *text)
{
    for (int i = 0; i < 10 * DRAWS; i++)
        if (write_mutant(mutator) && has_literal(opcode, text))
            return;
    cr_assert_fail("'%s' never wrote %s", mutator, text);
}

/* Of the value, as the query `state` gives it. */
static const char *inspect(Variable value)
{
    return buffer_string(
        &runner_query(fixture.runner, mutant_program(), QUERY_STATE, value)->query_result);
}

Test(values, a_method_learns_from_its_namesake_to_take_its_own_type)
{
    explore("+", OP_STRING, "more");
    start_mutant();
    reflect_type(&fixture.state, mutant_program(),
                 add_collection(&fixture.generator, OP_ARRAY, NULL, 0));
    size_t followed = 0;
    for (int i = 0; i < DRAWS; i++) {
        Signature guess = {.receiver = type_named("Array")};
        if (!follow_sibling(&fixture.generator, attribute_named("Array", "method", "+"), &guess))
            continue;
        followed++;
        cr_assert(guess.count == 1 && guess.arguments[0].type == type_named("Array"));
    }
    cr_assert_gt(followed, DRAWS / 4);
}

Test(values, the_letters_of_a_format_are_read_from_the_code_that_a_call_reached)
{
    fixture.model->comparisons = comparisons_new(fixture.build);
    explore("size", OP_NIL, NULL);
    const Attribute *unpack = explore("unpack", OP_STRING, "C");
    size_t picks[UINT8_MAX] = {0};
    start_mutant();
    fixture.generator.callee = unpack;
    for (int i = 0; i < DRAWS; i++) {
        int64_t character;
        if (pick_compared(&fixture.generator, COMPARED_CHARACTER, &character))
            picks[character]++;
    }
    for (const char *known = "UmZwHq"; *known; known++)
        cr_expect_gt(picks[(int)*known], picks['k'] + picks['R'], "%c", *known);
}

Test(values, a_factor_is_chosen_so_that_its_product_with_a_size_wraps)
{
    explore("*", OP_INTEGER, "2");
    /* The receiver has 9 bytes, and this is 2^64 / 9, rounded up. */
    assert_comes("boundary", OP_INTEGER, "2049638230412172402");
}

Test(values, the_lowest_integer_and_the_odd_floats_can_be_written)
{
    start_mutant();
    cr_assert_str_eq(
        inspect(make_wide_integer(&fixture.generator, type_named("Integer"), INT64_MIN)),
        "-9223372036854775808");
    bool has_nan = false, has_infinity = false;
    for (size_t i = 0; i < CHIEF_ODD_FLOATS; i++) {
        start_mutant();
        const char *shown = inspect(make_odd_float(&fixture.generator, i));
        has_nan |= strcmp(shown, "NaN") == 0;
        has_infinity |= strcmp(shown, "-Infinity") == 0;
    }
    cr_assert(has_nan && has_infinity);
}

Test(values, a_method_is_called_on_an_object_that_was_only_allocated)
{
    explore("size", OP_NIL, NULL);
    start_mutant();
    Variable class = builder_add(&fixture.generator.builder, OP_GLOBAL, text_of("String"), NULL, 0);
    builder_typed(&fixture.generator.builder, class, type_named("Class#String"));
    reflect_type(&fixture.state, mutant_program(), class);
    call_finish(&fixture.generator, &(PendingCall){attribute_named("Class", "method", "allocate"),
                                                   .explores = true,
                                                   .count = 1,
                                                   {class}});
    fixture_try(fixture_mutator("call"));
    for (int i = 0; i < DRAWS; i++) {
        if (!write_mutant("uninitialized"))
            continue;
        runner_write(fixture.runner, &fixture.run, mutant_program(), 0);
        const char *allocation = strstr(buffer_string(&fixture.run.request.script), ".allocate()");
        if (allocation && strstr(allocation, ".size()"))
            return;
    }
    cr_assert_fail();
}

static bool has_counts_that_wrap(const char *format)
{
    unsigned __int128 sum = 0;
    for (char *rest; *format; format = rest + 1) {
        uint64_t count = strtoull(format, &rest, 10);
        if (*rest != 's' || count >= UINT64_C(1) << 62)
            return false;
        sum += count;
    }
    return sum >> 64 == 1 && (uint64_t)sum < 64;
}

Test(values, counts_in_a_string_are_each_modest_and_wrap_together)
{
    start_mutant();
    for (int i = 0; i < DRAWS; i++) {
        buffer_set_text(&fixture.generator.text, text_of("2s"));
        mutate_structure(&fixture.generator);
        if (has_counts_that_wrap(buffer_string(&fixture.generator.text)))
            return;
    }
    cr_assert_fail();
}

Test(values, a_short_script_nests_brackets_deeply_and_closes_them)
{
    explore("index", OP_STRING, "[1]");
    for (int i = 0; i < 10 * DRAWS; i++) {
        if (!write_mutant("stretch") || !has_literal(OP_INTEGER, "300") ||
            !has_literal(OP_STRING, "[") || !has_literal(OP_STRING, "1"))
            continue;
        const Call *call = fixture.testcase.mutant.calls;
        Variable argument = call_argument(call->attribute, mutant_program(), call->at, 0);
        runner_query(fixture.runner, mutant_program(), QUERY_STRING, argument);
        const Run *run = &fixture.runner->run;
        if (run->query_result.size != 601)
            continue;
        cr_assert_lt(run->request.script.size, 300);
        cr_assert(strspn(run->query_result.data, "[") == 300 &&
                  strspn(run->query_result.data + 301, "]") == 300);
        return;
    }
    cr_assert_fail();
}

Test(values, what_one_call_returned_is_passed_to_another)
{
    explore("index", OP_STRING, "text");
    cr_assert_eq(arrlen(explore("reverse", OP_NIL, NULL)->constraints.outputs), 1);
    assert_comes("round trip", OP_STRING, "txet emos");
}

Test(values, an_extreme_value_does_not_count_against_its_call)
{
    const Attribute *repeat = explore("*", OP_INTEGER, "2");
    fixture.runner->milliseconds = 20;
    for (int tried = 0; tried < 20;)
        if (write_mutant("boundary") && ++tried)
            fixture_try(fixture_mutator("boundary"));
    cr_assert_gt(repeat->counts.extremes.chosen, 0);
    cr_assert_eq(repeat->counts.calls.chosen, 1);
}

Test(contents, a_value_is_made_anew_with_contents_though_the_known_one_is_empty,
     .fini = fixture_close)
{
    fixture_open("micropython");
    fixture.runner->milliseconds = RUNNER_LONG_MILLISECONDS;
    Generator *generator = &fixture.generator;
    start_mutant();
    Variable class = builder_add(&generator->builder, OP_GLOBAL, text_of("bytearray"), NULL, 0);
    reflect_type(&fixture.state, mutant_program(),
                 builder_typed(&generator->builder, class, type_named("Class#bytearray")));
    call_finish(generator,
                &(PendingCall){attribute_named("Class#bytearray", "constructor", "__new__"),
                               .explores = true,
                               .count = 2,
                               {class, literal(OP_INTEGER, "0")}});
    fixture_try(fixture_mutator("call"));

    start_mutant();
    Variable operands[] = {add_filled_value(generator, type_named("bytearray")),
                           literal(OP_INTEGER, "7")};
    cr_assert_neq(operands[0], NO_VARIABLE);
    builder_add(&generator->builder, OP_INDEX, NO_TEXT, operands, 2);
    cr_assert_eq(runner_try(fixture.runner, mutant_program(), 0)->outcome, OUTCOME_RETURNED);
}

typedef struct {
    char name[16];
} Target;

ParameterizedTestParameters(languages, a_string_is_repeated_joined_and_read_back)
{
    static const Target all[] = {{"mruby"},   {"micropython"}, {"lua"}, {"mujs"}, {"quickjs"},
                                 {"cpython"}, {"cruby"},       {"php"}, {"jim"},  {"v8"}};
    static Target wanted[COUNT_OF(all)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (fixture_wants(all[i].name))
            wanted[count++] = all[i];
    return cr_make_param_array(Target, wanted, count);
}

ParameterizedTest(Target *target, languages, a_string_is_repeated_joined_and_read_back,
                  .fini = fixture_close)
{
    fixture_open(target->name);
    const Text *glue = fixture.state.language.syntax.glue;
    Builder *builder = &fixture.generator.builder;
    start_mutant();
    Variable repeated =
        builder_add(builder, OP_EXPRESSION, glue[GLUE_REPEAT],
                    (Variable[]){literal(OP_STRING, "a("), literal(OP_INTEGER, "3")}, 2);
    Variable whole = builder_add(builder, OP_EXPRESSION, glue[GLUE_CONCATENATE],
                                 (Variable[]){repeated, literal(OP_STRING, "b")}, 2);
    const Run *run = runner_query(fixture.runner, mutant_program(), QUERY_STRING, whole);
    cr_assert_str_eq(buffer_string(&run->query_result), "a(a(a(b", "%s",
                     buffer_string(&run->error));
}

Test(values, a_program_that_raises_gets_other_constants)
{
    cr_assert_not(write_mutant("failure"));
    explore("size", OP_NIL, NULL);
    explore("to_i", OP_INTEGER, "77");
    cr_assert_eq(fixture.run.outcome, OUTCOME_RAISED);
    assert_comes("failure", OP_INTEGER, "2");
    Variable last = program_length(mutant_program()) - 1;
    cr_assert(text_equals(program_text(mutant_program(), last), text_of("to_i")));
}

Test(values, a_name_may_have_the_sigil_of_one_of_the_grammar_s_tokens)
{
    bool has_come = false;
    for (int i = 0; i < DRAWS && !has_come; i++) {
        start_mutant();
        write_literal(&fixture.generator, OP_SYMBOL, NULL);
        has_come = strcmp(buffer_string(&fixture.generator.text), "@@a") == 0;
    }
    cr_assert(has_come);
}
