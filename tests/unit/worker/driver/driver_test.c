/* The driver's runtime, in real interpreters and through the executor. */
#include <criterion/criterion.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/prctl.h>

#include "common/containers.h"
#include "worker/exec/executor.h"
#include "worker/target/target.h"

enum { LONG_MILLISECONDS = 20000, RUNS = 4 };

static Build *build;
static Executor *executor;
static Run runs[RUNS];

static void open_interpreter(const char *target, VariantId binary, const char *prelude)
{
    Error error;
    build = target_build(target, &error);
    cr_assert(build, "%s", error.message);
    executor = executor_new(&(ExecutorOptions){build, binary, text_of(prelude), true});
}

static void open_mruby(VariantId binary)
{
    open_interpreter("mruby", binary, "def twice(a) a * 2 end");
}

static void open_fast(void)
{
    open_mruby(VARIANT_FAST);
}

static void open_sanitized(void)
{
    open_mruby(VARIANT_SANITIZED);
}

static void close_interpreter(void)
{
    for (size_t i = 0; i < RUNS; i++)
        run_free(&runs[i]);
    executor_free(executor);
    build_close(build);
}

TestSuite(fast, .init = open_fast, .fini = close_interpreter);
TestSuite(sanitized, .init = open_sanitized, .fini = close_interpreter);

static Run *prepare(size_t index, const char *script)
{
    Run *run = &runs[index];
    run_free(run);
    *run = (Run){.request.milliseconds = LONG_MILLISECONDS};
    buffer_add_string(&run->request.script, script);
    return run;
}

static void run_batch(size_t count)
{
    Error error;
    cr_assert(executor_run(executor, runs, count, &error), "%s", error.message);
}

Test(fast, a_query_sees_the_prelude_and_the_variables_of_a_script_that_raised)
{
    buffer_add_string(&prepare(0, "a = 'x'\nb = 2\nraise ArgumentError, 'no'")->request.query,
                      "twice(a)");
    run_batch(1);
    cr_assert_eq(runs[0].outcome, OUTCOME_RAISED);
    cr_assert_str_eq(buffer_string(&runs[0].error), "ArgumentError: no");
    cr_assert_eq(runs[0].line, 3);
    cr_assert_str_eq(buffer_string(&runs[0].query_result), "xx");
}

Test(fast, a_script_leaves_nothing_for_the_next)
{
    prepare(0, "$a = 1; class Integer; def +(b) 0 end end; File.open('f', 'w'); Object.freeze");
    prepare(1, "raise if $a || 1.+(1) != 2 || File.exist?('f'); def m() end");
    run_batch(2);
    cr_assert_eq(runs[0].outcome, OUTCOME_RETURNED, "%s", buffer_string(&runs[0].error));
    cr_assert_eq(runs[1].outcome, OUTCOME_RETURNED, "%s", buffer_string(&runs[1].error));
}

Test(fast, a_umask_and_a_descriptors_flags_are_put_back_in_the_same_process)
{
    for (size_t i = 0; i < RUNS; i++) {
        Run *run = prepare(i, "a = [File.read('/proc/self/fdinfo/0'), File.umask(0777)]\n"
                              "BasicSocket.new(0)._setnonblock(true)");
        buffer_add_string(&run->request.query, "[a, File.readlink('/proc/self')].inspect");
    }
    run_batch(RUNS);
    cr_assert_eq(runs[0].outcome, OUTCOME_RETURNED, "%s", buffer_string(&runs[0].error));
    cr_assert(strstr(buffer_string(&runs[0].query_result), "flags:"));
    cr_assert_str_eq(buffer_string(&runs[RUNS - 1].query_result),
                     buffer_string(&runs[0].query_result));
}

Test(fast, an_edge_is_new_until_it_is_marked_and_a_query_adds_none)
{
    prepare(0, "[3, 1, 2].sort");
    run_batch(1);
    cr_assert(runs[0].feedback.has_new_edge);
    array_each (edge, runs[0].feedback.edges)
        executor_mark_seen(executor, *edge);
    buffer_add_string(&prepare(0, "[3, 1, 2].sort")->request.query, "1.5.round.to_s");
    prepare(1, "1.5.round.to_s");
    run_batch(2);
    cr_assert_not(runs[0].feedback.has_new_edge);
    cr_assert(runs[1].feedback.has_new_edge);
}

Test(fast, the_rest_of_a_batch_runs_after_a_hang_and_after_a_crash)
{
    prepare(0, "nil while true")->request.milliseconds = 5;
    prepare(1, "Proc.allocate.call");
    prepare(2, "1");
    run_batch(3);
    cr_assert_eq(runs[0].outcome, OUTCOME_TIMED_OUT);
    cr_assert_eq(runs[1].outcome, OUTCOME_SIGNALLED);
    cr_assert_neq(runs[1].fault_hash, 0);
    cr_assert_eq(runs[2].outcome, OUTCOME_RETURNED);
}

Test(fast, a_script_that_crashes_leaves_nothing_behind_and_the_next_crash_is_seen_too)
{
    prepare(0, "$a = 1; Proc.allocate.call");
    prepare(1, "raise if $a; Proc.allocate.call");
    prepare(2, "raise if $a; nil while true")->request.milliseconds = 5;
    prepare(3, "$stderr.puts 'last words'; Proc.allocate.call");
    run_batch(4);
    cr_assert_eq(runs[0].outcome, OUTCOME_SIGNALLED);
    cr_assert_eq(runs[1].outcome, OUTCOME_SIGNALLED);
    cr_assert_eq(runs[1].fault_hash, runs[0].fault_hash);
    cr_assert_eq(runs[2].outcome, OUTCOME_TIMED_OUT);
    cr_assert_eq(runs[3].code, runs[0].code);
    cr_assert(strstr(buffer_string(&runs[3].error), "last words"));
}

Test(fast, a_huge_allocation_is_refused)
{
    prepare(0, "'a' * 100_000_000");
    run_batch(1);
    cr_assert_eq(runs[0].outcome, OUTCOME_RAISED);
    cr_assert(strstr(buffer_string(&runs[0].error), "NoMemoryError"));
}

Test(fast, a_write_after_free_is_noticed_without_a_sanitizer)
{
    prepare(0, "a = (0..40).to_a; a.shift; a.rotate!");
    run_batch(1);
    cr_assert_geq(runs[0].outcome, OUTCOME_HEAP_DAMAGED);
}

/* The format is too long for a page of its own. */
Test(fast, a_copy_of_freed_memory_is_noticed_without_a_sanitizer)
{
    for (size_t i = 0; i < RUNS; i++)
        prepare(i, "f = '%s' + ' padding' * 300; o = Object.new\n"
                   "o.define_singleton_method(:to_s) { f.replace('z' * 4000); '' }; sprintf(f, o)");
    run_batch(RUNS);
    for (size_t i = 0; i < RUNS; i++)
        cr_assert_eq(runs[i].outcome, OUTCOME_HEAP_DAMAGED, "run %zu", i);
}

/* A nil's payload is whatever was there, and a constructor copies it from the stack. */
static void copy_stale_bytes_after(int other_scripts)
{
    open_interpreter("lua", VARIANT_FAST, "");
    prepare(0, "");
    prepare(1, "for i = 1, 2000 do local t = {1, 2, 3, 4, 5, 6, 7, 8} end collectgarbage()");
    run_batch(2);
    cr_assert_eq(runs[1].outcome, OUTCOME_RETURNED);

    Run empty[BATCH_MAX] = {0};
    for (int i = 0; i < BATCH_MAX; i++)
        empty[i].request.milliseconds = LONG_MILLISECONDS;
    for (int left = other_scripts; left > 0; left -= BATCH_MAX)
        cr_assert(executor_run(executor, empty, MIN(left, BATCH_MAX), &(Error){0}));
    for (int i = 0; i < BATCH_MAX; i++)
        run_free(&empty[i]);

    prepare(0, "local function f(n)\n"
               "  if n > 0 then kept[n] = {nil, nil, nil, nil, nil, nil, nil, nil}; f(n - 1) end\n"
               "end\n"
               "kept = {}; f(150)");
    run_batch(1);
    cr_assert_eq(runs[0].outcome, OUTCOME_RETURNED);
}

Test(lua, what_an_earlier_script_freed_is_not_taken_for_a_copy_of_freed_memory,
     .fini = close_interpreter)
{
    copy_stale_bytes_after(0);
}

Test(lua, nor_is_it_when_that_scripts_poison_comes_round_again, .fini = close_interpreter)
{
    copy_stale_bytes_after((1 << 14) - 1);
}

Test(fast, a_free_that_cannot_be_protected_is_rare_at_first_and_then_less_so)
{
    static const char shares[] = "a = (0..400).to_a; a.shift; a.size";
    static const char unshares[] = "a = (0..400).to_a; a.shift; a.reverse!";
    prepare(0, shares);
    prepare(1, shares);
    prepare(2, unshares);
    prepare(3, unshares);
    run_batch(4);
    cr_assert_eq(runs[1].feedback.free_site_rarity, FREE_RARITY_MAX - 1);
    cr_assert_eq(runs[2].feedback.free_site_rarity, FREE_RARITY_MAX);
    cr_assert_eq(runs[3].feedback.free_site_rarity, FREE_RARITY_MAX - 1);
}

Test(fast, a_read_after_a_rare_free_faults_and_the_next_script_runs)
{
    prepare(0, "f = '%s' + ' padding' * 10\n"
               "o = Object.new\n"
               "o.define_singleton_method(:to_s) { f.replace('z' * 4000); 'x' }\n"
               "sprintf(f, o)");
    prepare(1, "['a' * 99] * 99");
    run_batch(2);
    cr_assert(runs[0].outcome == OUTCOME_SIGNALLED && runs[0].code == SIGSEGV);
    cr_assert_eq(runs[1].outcome, OUTCOME_RETURNED);
}

static void open_fake(void)
{
    static Build fake = {
        .folder = FAKE_FOLDER, .target = "fake", .variants[VARIANT_FAST].file = "fake_interpreter"};
    executor = executor_new(&(ExecutorOptions){&fake, VARIANT_FAST, NO_TEXT, true});
}

TestSuite(shared_restore, .init = open_fake, .fini = close_interpreter);

Test(broken_server, one_that_ends_at_every_script_is_an_error, .fini = close_interpreter)
{
    enum { SCRIPTS_MAX = 100 };
    static Build fake = {
        .folder = FAKE_FOLDER, .target = "fake", .variants[VARIANT_FAST].file = "fake_interpreter"};
    arrput(fake.variants[VARIANT_FAST].environment, "BREAKS_SERVER=1");
    executor = executor_new(&(ExecutorOptions){&fake, VARIANT_FAST, NO_TEXT, true});
    Error error = {""};
    for (int i = 0; i < SCRIPTS_MAX && executor_run(executor, prepare(0, "exit"), 1, &error); i++)
        cr_assert_eq(runs[0].outcome, OUTCOME_LOST, "%d: %d", i, runs[0].outcome);
    cr_assert(strstr(error.message, "it has ended at each of 64 scripts"), "%s", error.message);
}

static void expect_damage_in_second(const char *script)
{
    for (size_t i = 0; i < RUNS; i++)
        prepare(i, i == 1 ? script : "");
    run_batch(RUNS);
    for (size_t i = 0; i < RUNS; i++) {
        cr_assert_eq(runs[i].outcome, i == 1 ? OUTCOME_HEAP_DAMAGED : OUTCOME_RETURNED, "%zu", i);
        cr_assert_eq(runs[i].age, i % 2);
    }
}

Test(shared_restore, a_copy_of_freed_memory_is_noticed_in_a_variable_that_is_then_dropped)
{
    expect_damage_in_second("copy freed memory");
}

Test(shared_restore, a_write_after_free_is_noticed_while_the_variables_are_dropped)
{
    expect_damage_in_second("keep a stale pointer");
}

static uint32_t age_of_run(unsigned flags)
{
    prepare(0, "")->request.flags = flags;
    run_batch(1);
    cr_assert_eq(runs[0].outcome, OUTCOME_RETURNED);
    return runs[0].age;
}

Test(shared_restore, only_a_tolerant_run_shares_a_restore_with_an_earlier_batch)
{
    cr_assert_eq(age_of_run(RUN_TOLERANT), 0);
    cr_assert_eq(age_of_run(RUN_TOLERANT), 1);
    cr_assert_eq(age_of_run(0), 0);
    cr_assert_eq(age_of_run(RUN_TOLERANT), 0);
    cr_assert_eq(age_of_run(RUN_FRESH), 0);
}

static bool is_undone_in_same_process(const char *script)
{
    for (size_t i = 0; i < 3; i++)
        buffer_add_string(&prepare(i, i == 1 ? script : "")->request.query, "?");
    run_batch(3);
    for (size_t i = 0; i < 3; i++)
        cr_assert_eq(runs[i].outcome, OUTCOME_RETURNED, "%s: outcome %d", script, runs[i].outcome);
    cr_assert_str_neq(buffer_string(&runs[1].query_result), buffer_string(&runs[0].query_result));
    cr_assert_str_eq(strchr(runs[2].query_result.data, ' '),
                     strchr(runs[0].query_result.data, ' '));
    return strcmp(runs[2].query_result.data, runs[0].query_result.data) == 0;
}

Test(shared_restore, mappings_are_undone_and_only_too_many_cost_a_new_process)
{
    cr_assert(is_undone_in_same_process("map and grow"));
    cr_assert_not(is_undone_in_same_process("map many"));
}

static void open_cpython(void)
{
    Error error;
    if (!getenv("SPECULAR_TEST_ALL"))
        cr_skip_test("cpython is not a quick target");
    build = target_build("cpython", &error);
    cr_assert(build, "%s", error.message);
    executor = executor_new(&(ExecutorOptions){build, VARIANT_FAST, NO_TEXT});
}

Test(cpython, what_a_script_maps_is_unmapped_in_the_same_process, .fini = close_interpreter)
{
    open_cpython();
    for (size_t i = 0; i < RUNS; i++)
        buffer_add_string(&prepare(i, "import mmap, os; a = mmap.mmap(-1, 5000, mmap.MAP_PRIVATE)\n"
                                      "a.resize(90000); a[-1] = 1; b = mmap.mmap(-1, 1)")
                               ->request.query,
                          "os.getpid(), len(a), open('/proc/self/maps').read().count('/dev/zero')");
    run_batch(RUNS);
    for (size_t i = 0; i < RUNS; i++) {
        cr_assert_eq(runs[i].outcome, OUTCOME_RETURNED, "%s", buffer_string(&runs[i].error));
        cr_assert(strstr(buffer_string(&runs[i].query_result), "90000"));
        cr_assert_str_eq(buffer_string(&runs[i].query_result),
                         buffer_string(&runs[0].query_result));
    }
}

Test(cpython, scripts_of_a_batch_may_share_a_restore_but_no_variables, .fini = close_interpreter)
{
    open_cpython();
    static const char clean[] = "import sys; assert not hasattr(sys, 'mark'); sys.mark = a = 1";
    prepare(0, clean);
    prepare(1, "import sys; assert sys.mark and 'a' not in globals()");
    prepare(2, clean)->request.flags = RUN_FRESH;
    for (int batch = 0; batch < 2; batch++) {
        run_batch(3);
        for (size_t i = 0; i < 3; i++) {
            cr_assert_eq(runs[i].outcome, OUTCOME_RETURNED, "%s", buffer_string(&runs[i].error));
            cr_assert_eq(runs[i].age, i == 1);
        }
    }
}

Test(sanitized, a_crash_comes_with_its_own_output_and_none_of_an_earlier_scripts)
{
    prepare(0, "$stderr.puts 'bug: earlier'");
    prepare(1, "$stderr.puts 'last words'; Proc.allocate.call");
    run_batch(2);
    const char *output = buffer_string(&runs[1].error);
    cr_assert_eq(runs[1].age, 1);
    cr_assert(strstr(output, "last words\n") == output && strstr(output, "SUMMARY"), "%s", output);
}

Test(sanitized, the_interpreter_stays_warm_unless_a_run_asks_for_a_fresh_one)
{
    prepare(0, "$a = 1");
    prepare(1, "raise unless $a");
    prepare(2, "raise if $a")->request.flags = RUN_FRESH;
    run_batch(3);
    for (size_t i = 0; i < 3; i++)
        cr_assert_eq(runs[i].outcome, OUTCOME_RETURNED);
    cr_assert_eq(runs[1].age, 1);
    cr_assert_eq(runs[2].age, 0);
}

/* As on Linux 4.18 without bubblewrap, where the init traces the interpreter. */
static void open_on_old_kernel(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    uint32_t refuse = SCMP_ACT_ERRNO(ENOSYS);
    seccomp_rule_add(filter, refuse, SCMP_SYS(mount), 0);
    seccomp_rule_add(filter, refuse, SCMP_SYS(landlock_create_ruleset), 0);
    seccomp_rule_add(filter, refuse, SCMP_SYS(prctl), 1,
                     SCMP_A0(SCMP_CMP_EQ, PR_SET_SYSCALL_USER_DISPATCH));
    seccomp_rule_add(filter, refuse, SCMP_SYS(seccomp), 1,
                     SCMP_A1(SCMP_CMP_GE, SECCOMP_FILTER_FLAG_NEW_LISTENER));
    cr_assert_eq(seccomp_load(filter), 0);
    seccomp_release(filter);
    open_fast();
}

TestSuite(old_kernel, .init = open_on_old_kernel, .fini = close_interpreter);

Test(old_kernel, a_scripts_files_are_closed_and_removed_in_the_same_process)
{
    for (size_t i = 0; i < RUNS; i++)
        buffer_add_string(
            &prepare(i, "raise if File.exist?('f'); a = IO.sysopen('f', 'w')")->request.query,
            "a.to_s");
    run_batch(RUNS);
    cr_assert_eq(runs[RUNS - 1].outcome, OUTCOME_RETURNED, "%s",
                 buffer_string(&runs[RUNS - 1].error));
    cr_assert_eq(runs[RUNS - 1].age, RUNS - 1);
    cr_assert_str_eq(buffer_string(&runs[RUNS - 1].query_result),
                     buffer_string(&runs[0].query_result));
}

Test(old_kernel, a_script_that_spins_is_not_taken_for_one_that_blocks)
{
    prepare(0, "nil while true")->request.milliseconds = 20;
    prepare(1, "a = IO.pipe; a[0].sysread(1)")->request.milliseconds = 200;
    run_batch(2);
    cr_assert(runs[0].outcome == OUTCOME_TIMED_OUT && !runs[0].code);
    cr_assert_eq(runs[1].outcome, OUTCOME_TIMED_OUT, "%s", buffer_string(&runs[1].error));
}
