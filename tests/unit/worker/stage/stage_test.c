/* The stages, on real interpreters. Each test teaches the few calls that it needs. */
#include <criterion/criterion.h>

#include "proto/sweep.h"
#include "tests/unit/worker/stage/stage_fixture.h"
#include "worker/language/grammar.h"
#include "worker/stage/derivation.h"
#include "worker/stage/sites.h"
#include "worker/stage/sources.h"

enum { DERIVATIONS = 600 };

TestSuite(stages, .fini = close_all);

Test(stages, a_victim_s_disturbances_are_the_calls_that_change_its_size_strongest_first)
{
    open_target("micropython");
    teach_list("count", true);
    teach_list("append", true);
    teach_list("clear", false);
    teach_list("copy", false);
    const Victim *victim = victim_study(&planner, type_named("list"));
    cr_assert_geq(arrlen(victim->disturbances), 2);
    cr_assert(strstr(script_of(&victim->disturbances[0].program), ".clear()"));
    cr_assert(strstr(script_of(&victim->disturbances[1].program), ".append("));
    array_each (disturbance, victim->disturbances) {
        const char *script = script_of(&disturbance->program);
        cr_assert(!strstr(script, ".count(") && !strstr(script, ".copy("), "%s", script);
    }
    cr_assert(arrlen(victim->storers) == 1 &&
              victim->storers[0].attribute == attribute_named("list", "method", "append"));
}

/* Returns how many of its programs with this call crashed. */
static size_t run_stage(const Stage *wanted, const char *call, size_t turns, size_t *programs)
{
    size_t crashes = 0;
    *programs = 0;
    start_stage(wanted);
    for (size_t turn = 0; turn < turns; turn++) {
        stage->plan(stage_state, &planner);
        array_each (planned, planner.planned) {
            if (!planned->needs_sanitizer || !strstr(script_of(&planned->program), call))
                continue;
            ++*programs;
            crashes += runner_may_have_crashed(runner_try(fixture.runner, &planned->program, 0));
        }
        if (stage->review)
            stage->review(stage_state, &planner);
        planner_clear(&planner);
    }
    return crashes;
}

static void teach_sorting(void)
{
    open_target("micropython");
    teach_list("sort", false);
    teach_list("clear", false);
}

/* micropython#17941 */
Test(stages, the_sweep_finds_a_comparison_that_clears_the_list_being_sorted)
{
    size_t programs;
    teach_sorting();
    cr_assert_gt(run_stage(&SWEEP_STAGE, ".sort()", TURNS, &programs), 0, "in %zu programs",
                 programs);
}

Test(stages, a_later_worker_sweeps_again_only_what_its_build_has_changed)
{
    size_t programs, first_programs, round = 2;
    teach_sorting();
    run_stage(&SWEEP_STAGE, ".sort()", TURNS, &first_programs);
    run_stage(&SWEEP_STAGE, ".sort()", round, &programs);
    cr_assert(first_programs > 0 && programs == 0, "%zu and %zu", first_programs, programs);

    for (ptrdiff_t i = 0; i < hmlen(fixture.state.swept); i++) {
        SweepRecord *record = &fixture.state.swept[i].record;
        cr_assert_eq(record->left, 0, "%s", record->site);
        if (strcmp(record->attribute.name, "sort") == 0)
            record->functions[0] ^= 1;
    }
    run_stage(&SWEEP_STAGE, ".sort()", round, &programs);
    cr_assert_gt(programs, 0);
    for (ptrdiff_t i = 0; i < hmlen(fixture.state.swept); i++) {
        const SweepRecord *record = &fixture.state.swept[i].record;
        cr_assert_eq(record->generation, strcmp(record->attribute.name, "sort") == 0);
    }
}

Test(stages, the_first_disturbances_empty_a_victim_make_it_large_and_leave_it_a_little)
{
    open_target("mruby");
    explore("clear", OP_NIL, NULL);
    explore("replace", OP_STRING, "a");
    explore("concat", OP_STRING, "a");
    const Disturbance *first = victim_study(&planner, type_named("String"))->disturbances;
    size_t emptied = 0, small = 0, large = 0;
    cr_assert_geq(arrlen(first), 4);
    for (size_t i = 0; i < 4; i++) {
        Generator *generator = planner_start(&planner);
        Variable text = make_large(&planner, type_named("String"), NULL);
        add_disturbance(generator, &first[i], text);
        size_t size = planner_try(&planner, QUERY_STATE, text, 0)->query_result.size;
        emptied += size < 10;
        small += size > 30 && size < LARGE_STRING / 2;
        large += size > LARGE_STRING * 3 / 2;
    }
    cr_assert(emptied > 0 && small > 0 && large > 0, "%zu %zu %zu", emptied, small, large);
}

Test(stages, the_sweep_has_each_callback_raise_once_and_marks_that_for_the_leak_check)
{
    teach_sorting();
    start_stage(&SWEEP_STAGE);
    size_t raising = 0;
    for (size_t turn = 0; turn < TURNS; turn++) {
        stage->plan(stage_state, &planner);
        array_each (planned, planner.planned) {
            bool raises = strstr(script_of(&planned->program), "raise ");
            cr_assert_eq(raises, (planned->traits & TRAIT_RAISES) != 0);
            raising += raises;
        }
        stage->review(stage_state, &planner);
        planner_clear(&planner);
    }
    cr_assert_gt(raising, 0);
}

/* micropython#17941 */
Test(stages, reentry_puts_a_hook_into_a_kept_program_and_clears_its_list_from_there)
{
    size_t programs;
    teach_sorting();
    victim_study(&planner, type_named("list"));
    cr_assert_gt(run_stage(&REENTRY_STAGE, ".sort()", 5 * TURNS, &programs), 0, "in %zu programs",
                 programs);
}

Test(stages, a_kept_call_gets_each_chief_extreme_in_a_few_programs_that_catch_its_errors)
{
    static const char *const wanted[] = {"(-1)",          "(2147483647)",          "(4294967296)",
                                         "(-2147483648)", "(4611686018427387904)", "(-1.0e-30)"};
    bool has_come[COUNT_OF(wanted)] = {false};
    open_target("micropython");
    teach_list("pop", true);
    start_stage(&EXTREMES_STAGE);
    for (size_t turn = 0; turn < TURNS && !planner.planned; turn++)
        stage->plan(stage_state, &planner);
    cr_assert_eq(arrlen(planner.planned), 4);
    array_each (planned, planner.planned) {
        cr_assert(planned->needs_sanitizer && (planned->traits & TRAIT_EXTREME_VALUES));
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            has_come[i] |= strstr(script_of(&planned->program), wanted[i]) != NULL;
    }
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        cr_expect(has_come[i], "%s", wanted[i]);
}

Test(stages, a_keyword_that_takes_an_object_gets_those_of_other_types)
{
    open_target("micropython");
    teach_constructor("collections", "OrderedDict", OP_NIL, NULL);
    teach_constructor("io", "StringIO", OP_NIL, NULL);
    start_mutant();
    Variable stream = make_value(&fixture.generator, type_named("StringIO"), NULL);
    Variable file =
        builder_add(&fixture.generator.builder, OP_KEYWORD, text_of("file"), &stream, 1);
    Attribute *print = attribute_named(GLOBAL_SCOPE, "function", "print");
    teach((PendingCall){print, .count = 2, {literal(OP_STRING, "a"), file}});
    start_stage(&SUBSTITUTION_STAGE);
    planner.aim = print;
    for (size_t turn = 0; turn < TURNS; turn++)
        stage->plan(stage_state, &planner);
    size_t substituted = 0;
    array_each (planned, planner.planned) {
        const Program *program = &planned->program;
        cr_assert(planned->needs_sanitizer);
        cr_assert_eq(runner_try(fixture.runner, program, 0)->outcome, OUTCOME_RETURNED, "%s",
                     script_of(program));
        for (Variable at = 0; at < program_length(program); at++)
            substituted += program_opcode(program, at) == OP_KEYWORD &&
                           operand_type(program, at, 0) == type_named("OrderedDict");
    }
    cr_assert_gt(substituted, 0);
}

/* The array is made before the sequence that takes its place in the call. */
Test(stages, the_victim_of_a_sequence_is_the_array_under_it)
{
    open_target("micropython");
    Variable list = start_with_list();
    Attribute *sum =
        teach((PendingCall){attribute_named(GLOBAL_SCOPE, "function", "sum"), .count = 1, {list}});
    Harness harness = {0};
    AUTO_ARRAY uint32_t *edges = NULL;
    Site site = {sum, PLACE_SEQUENCE, 0, NO_TEXT, 0, type_named("list")};
    cr_assert(site_find_harness(&planner, &site, &harness, &edges));
    cr_assert(harness.victim < harness.hole &&
              program_opcode(&harness.program, harness.victim) == OP_ARRAY);
    program_free(&harness.program);
}

static void start_retrying(void)
{
    open_target("micropython");
    teach_list("index", true);
    hints_add(fixture.model, teach_list("clear", false),
              (Hint){HINT_CHANGES, RECEIVER, text_of("list")});
    start_stage(&RETRY_STAGE);
}

static void fail_to_find(void)
{
    Variable list = start_with_list();
    call_finish(&fixture.generator, &(PendingCall){attribute_named("list", "method", "index"),
                                                   .count = 2,
                                                   {list, literal(OP_INTEGER, "7")}});
    fixture_try(fixture_mutator("call"));
    cr_assert_eq(fixture.run.outcome, OUTCOME_RAISED);
    stage->observe(stage_state, &planner, &fixture.testcase);
}

Test(stages, retry_catches_a_failed_call_and_makes_it_again)
{
    start_retrying();
    cr_assert_eq(stage->share(stage_state, &planner), 0);
    fail_to_find();
    stage->plan(stage_state, &planner);
    cr_assert_gt(arrlen(planner.planned), 0);
    const char *first = strstr(script_of(&planner.planned->program), ".index(7)");
    cr_assert(first && strstr(first + 1, ".index(7)"));
    array_each (planned, planner.planned)
        cr_assert_eq(runner_try(fixture.runner, &planned->program, 0)->outcome, OUTCOME_RETURNED);
}

Test(stages, retry_takes_the_same_failure_ever_more_seldom)
{
    start_retrying();
    for (int i = 0; i < 64; i++)
        fail_to_find();
    size_t taken = 0;
    for (; stage->share(stage_state, &planner) > 0; taken++)
        stage->plan(stage_state, &planner);
    cr_assert_eq(taken, 7);
}

Test(stages, a_sequence_looks_at_a_folder_that_it_has_made_and_catches_all_errors)
{
    open_target("micropython");
    Attribute *constructor = teach_constructor("vfs", "VfsPosix", OP_NIL, NULL);
    static const char *const calls[][2] = {{"mkdir", "new"}, {"stat", "."}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        start_mutant();
        Variable system = add_call(&fixture.generator, constructor, MUST_SUCCEED);
        teach((PendingCall){attribute_named("VfsPosix", "method", calls[i][0]),
                            .count = 2,
                            {system, literal(OP_STRING, calls[i][1])}});
    }
    start_stage(&SEQUENCE_STAGE);
    size_t pairs = 0;
    for (size_t turn = 0; turn < TURNS; turn++) {
        stage->plan(stage_state, &planner);
        array_each (planned, planner.planned) {
            const char *made = strstr(script_of(&planned->program), ".mkdir(\"a\")");
            pairs += made && strstr(made, ".stat(\"a\")");
            cr_assert_eq(runner_try(fixture.runner, &planned->program, 0)->outcome,
                         OUTCOME_RETURNED);
        }
        planner_clear(&planner);
    }
    cr_assert_gt(pairs, 0);
}

static bool parses(const Program *program)
{
    Match match;
    const Run *run = runner_try(fixture.runner, program, RUN_NO_EDGES);
    return language_classify(&fixture.state.language, text_of_buffer(&run->error), &match) !=
           ERROR_SYNTAX;
}

static void assert_coroutines_parse(const char *target)
{
    open_target(target);
    start_stage(&COROUTINE_STAGE);
    for (size_t turn = 0; turn < 4; turn++)
        stage->plan(stage_state, &planner);
    cr_assert_geq(arrlen(planner.planned), 80);
    fixture.runner->milliseconds = MILLISECONDS / 10;
    array_each (planned, planner.planned)
        cr_assert(parses(&planned->program), "%s\n%s", script_of(&planned->program),
                  buffer_string(&fixture.runner->run.error));
}

/* Derives, and learns from each. Then most must parse, and some mutant has a list of hundreds. */
static void assert_grammar_is_learned(void)
{
    AUTO_BUFFER Buffer text = {0};
    AUTO_ARRAY Derived *derivation = NULL;
    AUTO_ARRAY Derived *mutant = NULL;
    Deriver deriver = {0};
    Error error;
    const Language *language = &fixture.state.language;
    cr_assert(grammar_read_rules(language->folder, &text, &error) &&
                  rules_read(&deriver.rules, text_of_buffer(&text), language, &error),
              "%s", error.message);
    deriver_start(&deriver);
    size_t parsed = 0, longest = 0;
    for (size_t i = 0; i < DERIVATIONS; i++) {
        derive(&deriver, &derivation, &fixture.rng);
        buffer_clear(&text);
        derivation_write(&deriver, derivation, &text);
        /* Nothing after this call runs. */
        start_mutant();
        builder_add(&fixture.generator.builder, OP_FUNCTION, text_of("no_such_function"), NULL, 0);
        builder_add(&fixture.generator.builder, OP_STATEMENT, text_of_buffer(&text), NULL, 0);
        bool is_sound = parses(&fixture.testcase.mutant.program);
        deriver_learn(&deriver, derivation, is_sound);
        parsed += is_sound && i >= DERIVATIONS / 2;

        derive_mutant(&deriver, &mutant, derivation, derivation, &fixture.rng);
        size_t size = text.size;
        derivation_write(&deriver, mutant, &text);
        longest = MAX(longest, (text.size - size) / (size + 1));
    }
    deriver_free(&deriver);
    cr_assert_gt(parsed, DERIVATIONS / 6, "%zu", parsed);
    cr_assert_geq(longest, 50);
}

static void assert_uses_run(void)
{
    array_each (use, fixture.state.language.idioms.of[IDIOM_USE]) {
        Generator *generator = planner_start(&planner);
        Variable values[] = {make_closure(generator, NO_VARIABLE), make_small_integer(generator, 1),
                             make_small_integer(generator, 2)};
        add_idiom(generator, IDIOM_NAMES, values);
        add_this_idiom(generator, use, NULL);
        const Run *run = runner_try(fixture.runner, &planner.mutant.program, RUN_NO_EDGES);
        cr_assert_eq(run->outcome, OUTCOME_RETURNED, "%s",
                     buffer_string(&fixture.runner->run.error));
    }
}

#define TEST_LANGUAGE(target)                                                                      \
    Test(stages, coroutines_and_derivations_parse_in_##target)                                     \
    {                                                                                              \
        assert_coroutines_parse(#target);                                                          \
        assert_uses_run();                                                                         \
        assert_grammar_is_learned();                                                               \
    }

TEST_LANGUAGE(mruby)
TEST_LANGUAGE(micropython)
TEST_LANGUAGE(lua)
TEST_LANGUAGE(quickjs)

Test(stages, a_kept_program_is_compiled_again_natively_and_after_many_variables)
{
    open_target("micropython");
    start_mutant();
    teach((PendingCall){
        attribute_named(SYNTAX_SCOPE, "unary", "~"), .count = 1, {literal(OP_INTEGER, "5")}});
    start_stage(&RECOMPILE_STAGE);
    bool is_native = false, is_wide = false;
    for (size_t turn = 0; turn < TURNS; turn++) {
        stage->plan(stage_state, &planner);
        array_each (planned, planner.planned) {
            const char *script = script_of(&planned->program);
            cr_assert(strstr(script, "~"), "%s", script);
            is_native |= strstr(script, "@micropython.native") != NULL;
            is_wide |= strstr(script, "a257 = ") != NULL;
        }
        planner_clear(&planner);
    }
    cr_assert(is_native && is_wide);
}

/* Many programs fail to link, which is meant. In others the statement runs, inside its module. */
static void assert_modules_run(const char *target, const char *raises)
{
    open_target(target);
    size_t reached = 0;
    for (size_t i = 0; i < TURNS; i++) {
        builder_add(&planner_start(&planner)->builder, OP_STATEMENT, text_of(raises), NULL, 0);
        import_instead(&planner);
        const Run *run = runner_try(fixture.runner, &planner.mutant.program, RUN_NO_EDGES);
        reached += strstr(buffer_string(&fixture.runner->run.error), "inside42") != NULL;
        cr_assert_leq(run->outcome, OUTCOME_RAISED, "%s", script_of(&planner.mutant.program));
    }
    cr_assert_geq(reached, TURNS / 8);
}

Test(stages, a_program_of_several_statements_runs_in_each_mode_of_the_compiler)
{
    open_target("micropython");
    for (size_t i = 0; i < TURNS; i++) {
        builder_add(&planner_start(&planner)->builder, OP_STATEMENT,
                    text_of("a = 40\nraise ValueError(a + 2)"), NULL, 0);
        compile_instead(&planner);
        runner_try(fixture.runner, &planner.mutant.program, RUN_NO_EDGES);
        const char *error = buffer_string(&fixture.runner->run.error);
        /* MicroPython takes no level of optimization. */
        cr_assert(strstr(error, "ValueError: 42") ||
                      strstr(script_of(&planner.mutant.program), "optimize"),
                  "%s", error);
    }
}

Test(stages, a_program_runs_as_one_of_several_modules)
{
    assert_modules_run("micropython", "raise ValueError('inside' + str(42))");
}

Test(stages, a_lua_program_runs_as_one_of_several_modules)
{
    assert_modules_run("lua", "error('inside' .. 42)");
}

Test(stages, a_wrong_idiom_is_refused_with_the_reason)
{
    static const char *const cases[][3] = {
        {"gaurd", "try {body}", "did you mean 'guard'"},
        {"guard", "try end", "needs one {body}"},
        {"repeat", "loop {0}\n{body}", "needs a {p0}"},
        {"counter", "[{0}]", "{0} means nothing here"},
        {"resume", "{0}()", "must follow its 'coroutine'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Idioms idioms = {0};
        Error error;
        cr_assert_not(idioms_add(&idioms, cases[i][0], text_of(cases[i][1]), &error));
        cr_assert(strstr(error.message, cases[i][2]), "%s", error.message);
        idioms_free(&idioms);
    }
}
