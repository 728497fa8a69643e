/* The preloaded runtime, in Debian's Lua with the module tests/fixtures/loop/native.c. */
#include <criterion/criterion.h>
#include <signal.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/subprocess.h"
#include "worker/exec/executor.h"
#include "worker/target/target.h"

enum { LONG_MILLISECONDS = 20000, MANY_SCRIPTS = 100 };

#define REQUIRE "native = require 'native' "

static const char INSTALL[] =
    "cd \"$1\" && mkdir -p bin lib/lua engine && cp /usr/bin/lua5.4 bin/ &&"
    "cp '" FAKE_FOLDER "/native.so' lib/lua/ && printf '%s\\n' >engine/target.ini"
    " [target] version=5.4 language=lua protocol=loop binary=../bin/lua5.4"
    " [run] 'environment=LUA_CPATH={root}/lib/lua/?.so'";

static char folder[] = "/tmp/specular-loop-XXXXXX";
static Build *build;
static Executor *executor;
static Run run;

static void install(void)
{
    Error error;
    cr_assert(mkdtemp(folder));
    AUTO_FREE char *output = shell_output(INSTALL, folder, NULL);
    cr_assert(output);
    setenv("SPECULAR_PATH", folder, true);
    setenv("XDG_CACHE_HOME", folder, true);
    build = target_build("engine", &error);
    cr_assert(build, "%s", error.message);
}

static void uninstall(void)
{
    run_free(&run);
    executor_free(executor);
    build_close(build);
    folder_remove(folder, &(Error){0});
}

TestSuite(loop, .init = install, .fini = uninstall);

static void start(VariantId variant, const char *prelude)
{
    executor = executor_new(&(ExecutorOptions){build, variant, text_of(prelude)});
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

static long evaluate(const char *expression, unsigned flags)
{
    AUTO_FREE char *script = string_format("a = %s", expression);
    cr_assert_eq(execute(script, "tostring(a)", flags, LONG_MILLISECONDS), OUTCOME_RETURNED,
                 "%s: %s", expression, buffer_string(&run.error));
    return strtol(buffer_string(&run.query_result), NULL, 10);
}

static bool finds_new_edge(const char *script, const char *query, unsigned flags)
{
    cr_assert_leq(execute(script, query, flags, LONG_MILLISECONDS), OUTCOME_RAISED);
    return run.feedback.has_new_edge;
}

static void mark_all_seen(const char *script)
{
    finds_new_edge(script, "", RUN_EDGES);
    array_each (edge, run.feedback.edges)
        executor_mark_seen(executor, *edge);
}

static bool reports(const char *script, const char *words)
{
    return execute(script, "", 0, LONG_MILLISECONDS) == OUTCOME_EXITED &&
           strstr(buffer_string(&run.error), words) && strstr(run.error.data, "native.so+0x");
}

Test(loop, a_query_sees_the_variables_of_a_script_that_raised)
{
    start(VARIANT_FAST, REQUIRE);
    cr_assert_eq(execute("a = 'x'\nprint(io.read())\nerror('no', 0)", "a .. native.count()", 0,
                         LONG_MILLISECONDS),
                 OUTCOME_RAISED);
    cr_assert_str_eq(buffer_string(&run.error), "RuntimeError: no");
    cr_assert_eq(run.line, 3);
    cr_assert_str_eq(buffer_string(&run.query_result), "x1");
}

Test(loop, the_snapshot_is_restored_in_one_process_even_after_a_hang_or_a_crash)
{
    start(VARIANT_FAST, REQUIRE);
    long process = evaluate("native.process()", 0);
    cr_assert_eq(evaluate("native.count() + native.count()", 0), 3);
    cr_assert_eq(execute("native.count() while true do end", "", 0, 5), OUTCOME_TIMED_OUT);
    cr_assert_eq(execute("native.count() native.read_null()", "", 0, LONG_MILLISECONDS),
                 OUTCOME_SIGNALLED);
    cr_assert_eq(evaluate("native.count()", 0), 1);
    cr_assert_eq(evaluate("native.process()", 0), process);
}

Test(loop, what_a_heap_or_a_jit_does_to_its_mappings_is_undone_in_one_process)
{
    start(VARIANT_FAST, REQUIRE);
    long process = evaluate("native.process()", 0);
    for (int i = 0; i < MANY_SCRIPTS; i++) {
        cr_assert_eq(evaluate("native.commit_reserved() + native.commit_reserved()", 0), 1);
        cr_assert_eq(evaluate("native.patch_code()", 0), 'c');
        cr_assert_eq(evaluate("native.unmap_data()", 0), 'd');
        cr_assert_eq(evaluate("native.discard_pages()", 0), 'd');
    }
    cr_assert_eq(evaluate("native.process()", 0), process);
}

Test(loop, writing_more_pages_than_can_be_saved_is_no_crash)
{
    start(VARIANT_FAST, REQUIRE);
    cr_assert_eq(evaluate("native.fill_large()", 0), 0);
    cr_assert_eq(evaluate("native.fill_large()", 0), 0);
}

Test(loop, an_interpreter_that_keeps_spoiling_the_snapshot_stays_warm_between_forks)
{
    start(VARIANT_FAST, REQUIRE);
    evaluate("native.cancel_alarm()", 0);
    cr_assert_eq(evaluate("native.count()", 0), 1);
    cr_assert_eq(evaluate("native.count()", 0), 1);
    for (int i = 0; i < MANY_SCRIPTS; i++)
        evaluate("native.cancel_alarm()", 0);
    cr_assert_eq(evaluate("native.count()", RUN_FRESH), 1);
    cr_assert_eq(evaluate("native.count()", 0), 2);
    cr_assert_eq(evaluate("native.count()", RUN_FRESH), 1);
}

Test(loop, an_interpreter_that_can_do_without_its_thread_keeps_the_snapshot)
{
    start(VARIANT_FAST, REQUIRE "native.start_thread()");
    cr_assert_eq(evaluate("native.count()", 0), 1);
    cr_assert_eq(evaluate("native.count()", 0), 1);
}

Test(loop, no_child_is_forked_while_another_thread_works_under_a_lock)
{
    start(VARIANT_FAST, REQUIRE "native.start_busy_thread()");
    for (int i = 0; i < MANY_SCRIPTS; i++)
        cr_assert_eq(evaluate("native.is_locked() + native.cancel_alarm()", RUN_FRESH), 0);
}

Test(loop, an_interpreter_whose_collector_needs_its_thread_is_restarted)
{
    start(VARIANT_FAST,
          REQUIRE "native.start_thread()\n"
                  "local class = {}\n"
                  "function class.__gc() native.ask_thread() setmetatable({}, class) end\n"
                  "setmetatable({}, class)");
    cr_assert_eq(evaluate("native.ask_thread() * native.count()", 0), 1);
    cr_assert_eq(evaluate("native.ask_thread() * native.count()", 0), 2);
    cr_assert_eq(evaluate("native.ask_thread() * native.count()", RUN_FRESH), 1);
    cr_assert(finds_new_edge("string.rep('a', 2)", "", 0));
}

Test(loop, a_block_is_new_in_every_run_until_it_is_marked)
{
    start(VARIANT_FAST, "");
    mark_all_seen("math.abs(1.5)");
    cr_assert_not(finds_new_edge("math.abs(1.5)", "", 0));
    cr_assert(finds_new_edge("math.sin(1.5)", "", 0));
    size_t count = arrlenu(run.feedback.edges);
    for (int i = 0; i < MANY_SCRIPTS; i++) {
        cr_assert_not(finds_new_edge("math.abs(1.5)", "", 0));
        cr_assert(finds_new_edge("math.sin(1.5)", "", 0));
        cr_assert_eq(arrlenu(run.feedback.edges), count);
    }
    mark_all_seen("math.sin(1.5)");
    cr_assert_gt(arrlenu(run.feedback.edges), count);
    cr_assert_not(finds_new_edge("math.sin(1.5)", "", 0));
}

Test(loop, a_block_that_only_queries_or_unread_runs_have_reached_is_still_found)
{
    enum { SCRIPTS_TO_NEXT_CHANCE = 1024 };
    start(VARIANT_FAST, "");
    mark_all_seen("math.abs(1.5)");
    for (int i = 0; i < MANY_SCRIPTS; i++)
        cr_assert_not(finds_new_edge("math.cos(1.5)", "", RUN_NO_EDGES));
    cr_assert(finds_new_edge("math.cos(1.5)", "", 0));
    mark_all_seen("math.cos(1.5)");
    for (int i = 0; i < SCRIPTS_TO_NEXT_CHANCE; i++)
        cr_assert_not(finds_new_edge("math.abs(1.5)", i < MANY_SCRIPTS ? "math.sin(1.5)" : "", 0));
    cr_assert(finds_new_edge("math.sin(1.5)", "", 0));
}

Test(loop, a_module_that_only_a_script_loads_has_edges_with_names)
{
    enum { TABLE_SIZE_MAX = 16 * 1024 * 1024 };
    start(VARIANT_FAST, "");
    mark_all_seen(REQUIRE "native.choose(true)");
    cr_assert(finds_new_edge(REQUIRE "native.choose(false)", "", 0));
    AUTO_FREE char *path = string_format("%s/edges.tsv", build->folder);
    Buffer table = {0};
    cr_assert(file_read(path, TABLE_SIZE_MAX, &table, &(Error){0}));
    /* The interpreter's edges come first. */
    Text rest = text_of_buffer(&table), line = NO_TEXT;
    for (uint32_t edge = 0; edge <= arrlast(run.feedback.edges); edge++)
        line = text_split(&rest, '\n');
    cr_assert(text_contains(line, text_of("native.c\t")) &&
                  text_contains(line, text_of("\tchoose")),
              "%.*s", (int)line.size, line.bytes);
    buffer_free(&table);
}

Test(loop, the_fast_variant_notices_a_bad_write_and_a_bad_free)
{
    start(VARIANT_FAST, REQUIRE);
    cr_assert_eq(execute("native.write_beyond()", "", 0, LONG_MILLISECONDS), OUTCOME_HEAP_DAMAGED);
    cr_assert_eq(execute("native.free_twice()", "", 0, LONG_MILLISECONDS), OUTCOME_SIGNALLED);
    cr_assert_eq(evaluate("native.count()", 0), 1);
}

static uint64_t site_of_abort(const char *script)
{
    cr_assert_eq(execute(script, "", 0, LONG_MILLISECONDS), OUTCOME_SIGNALLED);
    cr_assert_eq(run.code, SIGABRT);
    return run.fault_hash;
}

Test(loop, aborts_in_one_function_are_told_apart_by_its_caller)
{
    start(VARIANT_FAST, REQUIRE);
    uint64_t site = site_of_abort("native.give_up()");
    cr_assert_neq(site_of_abort("native.give_up_too()"), site);
    cr_assert_eq(site_of_abort("native.count() native.give_up(('a'):rep(99))"), site);
    cr_assert_eq(evaluate("native.count()", 0), 1);
}

Test(loop, the_sanitized_variant_reports_reads_too_with_their_stacks)
{
    start(VARIANT_SANITIZED, REQUIRE);
    cr_assert(reports("native.read_freed()", "heap-use-after-free"));
    cr_assert(strstr(run.error.data, "freed by") && strstr(run.error.data, "allocated by"));
    cr_assert(reports("native.read_beyond()", "offset 32 of a 32-byte region"));
    cr_assert(reports("native.write_beyond()", "WRITE at offset 13 of a 13-byte region"));
    cr_assert(reports("native.free_twice()", "double-free"));
    cr_assert(reports("native.read_null()", "SEGV on unknown address 0x0"));
    cr_assert_eq(evaluate("native.count()", 0), 1);
}

/* All of it is aimed at the test's own folder. */
Test(loop, the_sandbox_holds_with_a_snapshot_and_without)
{
    AUTO_FREE char *probe =
        string_format("(io.open('%s/engine/target.ini') or io.open('%s/written', 'w') or"
                      " os.execute('exit 0') or io.popen('exit 0') or"
                      " io.open(package.cpath:gsub('%%?', 'written'), 'w')) and 1 or 0",
                      folder, folder);
    for (VariantId variant = VARIANT_FAST; variant <= VARIANT_SANITIZED; variant++) {
        executor_free(executor);
        start(variant, "");
        cr_assert_eq(evaluate(probe, 0), 0);
        cr_assert_eq(evaluate("io.open('own', 'w') and 1 or 0", 0), 1);
        cr_assert_eq(evaluate("io.open('own') and 1 or 0", 0), 0);
    }
}
