/* The ways to run a JavaScript engine without a driver: MuJS behind REPRL, with a new global scope
 * for each script and without; the same binary, with the same coverage, behind `lines` and behind
 * the loop; and the prebuilt binaries. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <signal.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/memory.h"
#include "worker/exec/executor.h"
#include "worker/target/target.h"

enum { LONG_MILLISECONDS = 20000, PRELUDE_SIZE_MAX = 1024 * 1024 };

typedef enum {
    REPRL_RESETTING,
    REPRL_KEEPING,
    LINES_MUJS,
    LOOP_MUJS,
    LOOP_V8,
    LOOP_JSC,
    ENGINE_COUNT
} EngineKind;

static Build *build;
static Buffer prelude;
static Executor *executor;
static Run run;

static void open_build(EngineKind kind)
{
    static const char *const targets[] = {[LOOP_V8] = "v8", [LOOP_JSC] = "jsc"};
    Error error;
    setenv("SPECULAR_PATH", "tests/fixtures/reprl", true);
    build = target_build(targets[kind] ? targets[kind] : "mujs-reprl", &error);
    cr_assert(build, "%s", error.message);
    /* With an argument too many, the shell runs no file, and so no loop. */
    if (kind < LINES_MUJS)
        arrput(build->variants[VARIANT_STOCK].arguments, string_copy("--no-such-option"));
    if (kind == REPRL_KEEPING)
        arrput(build->variants[VARIANT_FAST].arguments, string_copy("--keep-globals"));
    if (kind == LINES_MUJS) {
        build->protocol = PROTOCOL_LINES;
        free(build->variants[VARIANT_FAST].arguments[0]);
        build->variants[VARIANT_FAST].arguments[0] = string_copy("--lines");
    }
    cr_assert(
        file_read("worker/languages/javascript/prelude.js", PRELUDE_SIZE_MAX, &prelude, &error));
}

static void open_executor(void)
{
    executor =
        executor_new(&(ExecutorOptions){build, VARIANT_FAST, text_of_buffer(&prelude), true});
}

static void open_engine(EngineKind kind)
{
    open_build(kind);
    open_executor();
}

static void close_engine(void)
{
    executor_free(executor);
    build_close(build);
    buffer_free(&prelude);
    run_free(&run);
}

static Outcome execute(const char *script, const char *query, unsigned flags, uint32_t limit)
{
    Error error;
    buffer_clear(&run.request.script);
    buffer_clear(&run.request.query);
    buffer_add_string(&run.request.script, script);
    buffer_add_string(&run.request.query, query);
    run.request.flags = flags;
    run.request.milliseconds = limit;
    cr_assert(executor_run(executor, &run, 1, &error), "%s", error.message);
    return run.outcome;
}

static const char *ask(const char *script, const char *query, unsigned flags)
{
    cr_assert_eq(execute(script, query, flags, LONG_MILLISECONDS), OUTCOME_RETURNED, "%s",
                 buffer_string(&run.error));
    return buffer_string(&run.query_result);
}

static const char *error_of(const char *script, Outcome outcome)
{
    cr_assert_eq(execute(script, "", 0, LONG_MILLISECONDS), outcome, "%s",
                 buffer_string(&run.error));
    return buffer_string(&run.error);
}

static const char *failure_to_start(void)
{
    static Error error;
    open_executor();
    cr_assert_not(executor_run(executor, &run, 1, &error));
    return error.message;
}

static void mark_all_seen(void)
{
    array_each (edge, run.feedback.edges)
        executor_mark_seen(executor, *edge);
}

static EngineKind kinds[] = {REPRL_RESETTING, REPRL_KEEPING, LINES_MUJS,
                             LOOP_MUJS,       LOOP_V8,       LOOP_JSC};

#define TEST_ON(count, name)                                                                       \
    ParameterizedTestParameters(external, name)                                                    \
    {                                                                                              \
        return cr_make_param_array(EngineKind, kinds, count);                                      \
    }                                                                                              \
    ParameterizedTest(const EngineKind *kind, external, name)
#define TEST_ON_ALL(name) TEST_ON(ENGINE_COUNT, name)
#define TEST_ON_MUJS(name) TEST_ON(LOOP_V8, name)
#define TEST_ON_WRAPPER(name) TEST_ON(LOOP_MUJS, name)

TestSuite(external, .fini = close_engine);

TEST_ON_ALL(a_query_sees_the_prelude_and_only_the_last_scripts_variables)
{
    open_engine(*kind);
    cr_assert_str_eq(ask("var a = [], b = Date;", "Specular.types(a, b)", 0),
                     "Array\nClass#Date\n");
    cr_assert_str_eq(ask("var b;", "typeof a + typeof b", 0), "undefinedundefined");
    cr_assert_str_eq(ask("var a = '%41\\\\\"\xc3\xa9';\nif (this.print) print('noise');", "a", 0),
                     "%41\\\"\xc3\xa9");
}

TEST_ON_ALL(an_exception_has_its_text_and_line_and_the_query_is_still_answered)
{
    open_engine(*kind);
    cr_assert_eq(
        execute("var a = 1;\n\nnull.b;\nvar c = 2;", "Specular.types(a, c)", 0, LONG_MILLISECONDS),
        OUTCOME_RAISED);
    cr_assert_eq(strncmp(run.error.data, "TypeError: ", strlen("TypeError: ")), 0);
    cr_assert_eq(run.line, 3);
    cr_assert_str_eq(run.query_result.data, "integer\nundefined\n");

    cr_assert(strstr(error_of("var );", OUTCOME_RAISED), "cannot parse: SyntaxError"));
    cr_assert_not(strstr(error_of("JSON.parse('{');", OUTCOME_RAISED), "cannot parse"));
    cr_assert_str_eq(error_of("throw Object.create(null);", OUTCOME_RAISED), "Error");
}

TEST_ON_ALL(a_probe_records_the_hooks_that_native_code_calls)
{
    open_engine(*kind);
    const char *hooks =
        ask("[].slice.call(Specular.probe(), Specular.probe());", "Specular.hooks()", 0);
    cr_assert(strstr(hooks, "length\n") && strstr(hooks, "valueOf\n"), "%s", hooks);
}

TEST_ON_ALL(a_fresh_run_sees_no_trace_of_the_last)
{
    open_engine(*kind);
    for (unsigned flag = RUN_FRESH; flag <= RUN_ALONE; flag <<= 1) {
        ask("Math.trace = 1;", "", 0);
        ask("", "", 0);
        cr_assert_eq(run.age > 0, *kind > REPRL_RESETTING && *kind < LOOP_V8);
        cr_assert_str_eq(ask("", "typeof Math.trace", flag), "undefined");
        cr_assert_eq(run.age, 0);
    }
}

TEST_ON_ALL(a_hang_times_out_and_the_next_script_runs)
{
    open_engine(*kind);
    cr_assert_eq(execute("for (;;);", "", 0, 1), OUTCOME_TIMED_OUT);
    cr_assert_eq(execute("for (;;) if (this.print) print('');", "", 0, 1), OUTCOME_TIMED_OUT);
    cr_assert_str_eq(ask("var a = 'next';", "a", 0), "next");
}

TEST_ON_WRAPPER(a_fault_on_request_ends_the_engine)
{
    open_engine(*kind);
    Outcome outcome = execute("", "", RUN_FAULT, LONG_MILLISECONDS);
    cr_assert(outcome == OUTCOME_SIGNALLED ? run.code == SIGABRT
                                           : strstr(buffer_string(&run.error), "ABRT") != NULL);
    cr_assert_gt(executor_edge_count(executor), 0);
}

TEST_ON_MUJS(an_ending_comes_with_what_the_engine_said)
{
    open_engine(*kind);
    cr_assert(strstr(error_of("overflow();", OUTCOME_EXITED), "heap-buffer-overflow"));
    cr_assert_str_eq(error_of("quit(7);", OUTCOME_EXITED), "");
    cr_assert_eq(run.code, 7);
    cr_assert_str_eq(ask("var a = 'next';", "a", 0), "next");
}

Test(external, what_an_engine_said_last_is_kept_after_any_amount_of_output)
{
    open_engine(REPRL_KEEPING);
    ask("warn('earlier');", "", 0);
    cr_assert_not(strstr(error_of("quit(1);", OUTCOME_EXITED), "earlier"));
    const char *script = "var a = Array(1000).join('noise');"
                         "for (var i = 0; i < 5000; i++) warn(a); overflow();";
    cr_assert(strstr(error_of(script, OUTCOME_EXITED), "heap-buffer-overflow"));
}

TEST_ON_MUJS(edges_are_new_once_and_leave_out_the_queries)
{
    /* The engine's tables and its collector take other paths from run to run. */
    enum { NOISE_MAX = 30, RUNS_MAX = 30 };
    static const char script[] = "var a = Math.atan2(1, 2);";
    open_engine(*kind);
    ask(script, "", RUN_FRESH);
    cr_assert(run.feedback.has_new_edge);
    size_t alone = arrlenu(run.feedback.edges);
    for (int i = 0; run.feedback.has_new_edge; i++) {
        cr_assert_lt(i, RUNS_MAX);
        mark_all_seen();
        ask(script, "", RUN_FRESH);
    }
    cr_assert_eq(arrlenu(run.feedback.edges), 0);

    ask(script, "Specular.describe(new Date(0)) + JSON.stringify([a])", RUN_FRESH | RUN_EDGES);
    cr_assert(arrlenu(run.feedback.edges) > 0 && arrlenu(run.feedback.edges) < alone + NOISE_MAX,
              "%zu, not %zu", arrlenu(run.feedback.edges), alone);
    mark_all_seen();

    /* What a query has reached is still new when a script reaches it. */
    ask("JSON.stringify([1]);", "", RUN_FRESH);
    cr_assert(run.feedback.has_new_edge);
    ask("'a'.toUpperCase();", "Specular.types(1)", RUN_FRESH);
    cr_assert(run.feedback.has_new_edge);
}

TEST_ON_WRAPPER(an_engine_that_a_script_has_polluted_is_replaced)
{
    open_engine(*kind);
    ask("spoil();", "", 0);
    cr_assert(strstr(error_of("1;", OUTCOME_RAISED), "spoilt"));
    for (int i = 0; i < 20; i++)
        execute("1;", "", 0, LONG_MILLISECONDS);
    cr_assert_eq(run.outcome, OUTCOME_RETURNED);
}

Test(external, a_reprl_engine_that_can_run_the_loop_keeps_its_scope_from_script_to_script)
{
    open_engine(LOOP_MUJS);
    ask("Math.trace = 1;", "", 0);
    cr_assert_str_eq(ask("", "typeof Math.trace", 0), "number");
}

Test(external, a_binary_that_does_not_speak_reprl_is_told_apart)
{
    open_build(REPRL_RESETTING);
    build->variants[VARIANT_FAST].arguments[0][0] = 'x';
    cr_assert(strstr(failure_to_start(), "did not greet as REPRL does"));
}

Test(external, a_broken_prelude_is_an_error_that_quotes_the_engine)
{
    open_build(REPRL_RESETTING);
    buffer_add_string(&prelude, "nonsense();");
    const char *message = failure_to_start();
    cr_assert(strstr(message, "the prelude") && strstr(message, "nonsense"), "%s", message);
}
