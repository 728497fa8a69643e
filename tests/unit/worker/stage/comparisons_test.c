#include <criterion/criterion.h>

#include "tests/unit/worker/stage/stage_fixture.h"

TestSuite(comparisons, .fini = close_all);

static void keep_call(const char *name, Opcode opcode, const char *argument)
{
    open_target("mruby");
    fixture.model->comparisons = comparisons_new(fixture.build);
    explore("size", OP_NIL, NULL);
    explore(name, opcode, argument);
    start_stage(&COMPARISON_STAGE);
}

static void assert_planned(const char *const *wanted, size_t count)
{
    AUTO_BUFFER Buffer scripts = {0};
    for (size_t turn = 0; turn < TURNS; turn++) {
        stage->plan(stage_state, &planner);
        array_each (planned, planner.planned)
            buffer_add_string(&scripts, script_of(&planned->program));
        planner_clear(&planner);
    }
    for (size_t i = 0; i < count; i++)
        cr_expect(strstr(buffer_string(&scripts), wanted[i]), "%s", wanted[i]);
}

Test(comparisons, a_number_is_set_beside_the_size_that_it_was_compared_with)
{
    /* The receiver has 9 bytes, which no code has as a constant. */
    static const char *const wanted[] = {"getbyte(8)", "getbyte(9)", "getbyte(10)"};
    keep_call("getbyte", OP_INTEGER, "2");
    assert_planned(wanted, COUNT_OF(wanted));
}

Test(comparisons, a_number_is_followed_through_a_sum)
{
    static const char *const wanted[] = {"byteslice(3, 6)", "byteslice(3, 7)"};
    keep_call("size", OP_NIL, NULL);
    Variable string = start_with_string();
    teach((PendingCall){string_method("byteslice"),
                        .count = 3,
                        {string, literal(OP_INTEGER, "3"), literal(OP_INTEGER, "1")}});
    assert_planned(wanted, COUNT_OF(wanted));
}

Test(comparisons, a_character_gets_each_case_of_its_switch)
{
    static const char *const wanted[] = {"\"U\"", "\"m\"", "\"Z\"", "\"w\"", "\"H\"", "\"q\""};
    keep_call("unpack", OP_STRING, "C");
    assert_planned(wanted, COUNT_OF(wanted));
}

Test(comparisons, a_traced_script_has_its_usual_result_and_leaves_no_breakpoint)
{
    static const char script[] = "a = (1..300).map { |i| (i * 7919 % 301 - 150) * 2**(i % 60) }\n"
                                 "raise a.sort.map { |n| n.to_s(3) <=> '1' }.join + a.sort.to_s";
    open_target("mruby");
    fixture.model->comparisons = comparisons_new(fixture.build);
    Run *run = &fixture.run;
    run->request = (RunRequest){.flags = RUN_EDGES, .milliseconds = RUNNER_LONG_MILLISECONDS};
    buffer_add_string(&run->request.script, script);
    runner_run(fixture.runner, run, 1);
    AUTO_FREE char *usual = string_copy(buffer_string(&run->error));
    AUTO_ARRAY uint32_t *edges = NULL;
    array_each (edge, run->feedback.edges)
        arrput(edges, *edge);
    size_t hits = 0;
    for (size_t first = 0; first < arrlenu(edges); first += 50) {
        AUTO_ARRAY CompareSite *sites =
            comparisons_near(fixture.model->comparisons, edges + first, arrlenu(edges) - first);
        AUTO_ARRAY Tracepoint *points = NULL;
        array_each (site, sites)
            arrput(points, site->tracepoint);
        run->request.tracepoints = (Text){(char *)points, arrlenu(points) * sizeof *points};
        runner_run(fixture.runner, run, 1);
        cr_assert_str_eq(buffer_string(&run->error), usual);
        hits += run->reports.size / sizeof(TracepointHit);
    }
    cr_assert_gt(hits, 10000);
    run->request.tracepoints = NO_TEXT;
    runner_run(fixture.runner, run, 1);
    cr_assert(run->outcome == OUTCOME_RAISED && run->reports.size == 0);
}

Test(comparisons, the_stage_ends_on_a_build_that_reports_no_hit)
{
    keep_call("getbyte", OP_INTEGER, "2");
    Build untraceable = *fixture.build;
    untraceable.protocol = PROTOCOL_REPRL;
    comparisons_free(fixture.model->comparisons);
    fixture.model->comparisons = comparisons_new(&untraceable);
    cr_assert_gt(stage->share(stage_state, &planner), 0);
    for (size_t turn = 0; turn < 20 * TURNS; turn++)
        stage->plan(stage_state, &planner);
    cr_assert_eq(stage->share(stage_state, &planner), 0);
}
