/* Programs that end badly, from their run on a real mruby to the record that is published. */
#include "worker/triage/dedup.h"

#include <criterion/criterion.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/crash.h"
#include "tests/unit/worker/fuzzer_fixture.h"

enum { RUN_MILLISECONDS = 5000, HANG_MILLISECONDS = 20, NAP_MICROSECONDS = 500 * 1000 };

static Dedup *dedup;
static Runner warm;
static atomic_bool stop;
static Program program;

static void set_up(void)
{
    fixture_open("mruby");
    dedup = dedup_new(fixture.build, &fixture.state, &stop);
    runner_open(&warm, fixture.build, &fixture.state.language, VARIANT_SANITIZED, NULL);
    warm.milliseconds = fixture.runner->milliseconds = RUN_MILLISECONDS;
}

static void tear_down(void)
{
    program_free(&program);
    runner_close(&warm);
    dedup_free(dedup);
    fixture_close();
}

TestSuite(triage, .init = set_up, .fini = tear_down);

/* A statement for each line. */
static void write_program(const char *source)
{
    Builder builder = {0};
    builder_start(&builder, &program);
    for (Text rest = text_of(source); rest.size > 0;)
        builder_add(&builder, OP_STATEMENT, text_split(&rest, '\n'), NULL, 0);
    builder_free(&builder);
}

static bool run_fast(const char *source)
{
    write_program(source);
    return dedup_add_run(dedup, VARIANT_FAST, &program, runner_try(fixture.runner, &program, 0),
                         NULL);
}

static bool run_warm(const char *source)
{
    write_program(source);
    return dedup_add_run(dedup, VARIANT_SANITIZED, &program, runner_try(&warm, &program, 0), NULL);
}

static const CrashRecord *last_crash(void)
{
    const CrashRecord *crash = NULL;
    array_each (record, fixture.fake_sync.records)
        if ((*record)->kind == RECORD_CRASH)
            crash = &(*record)->crash;
    return crash;
}

static void expect_crash(CrashClass class, const char *script)
{
    const CrashRecord *crash = last_crash();
    cr_assert(crash);
    cr_expect_eq(crash->class, class, "%s", crash->report.data);
    cr_expect_str_eq(crash->reproducer.script.data, script, "%s", crash->reproducer.script.data);
    cr_expect(crash->reproduced > 0 && crash->reproduced == crash->attempts);
}

static Counters take_counts(void)
{
    Counters counters = {0};
    dedup_take_counts(dedup, &counters);
    return counters;
}

Test(triage, a_crash_is_minimized_and_replays_on_the_stock_build)
{
    cr_assert(run_fast("a = [1, 2]\nb = Proc.allocate\na.push(b)\nb.call\na.clear"));
    expect_crash(CRASH_NULL_DEREFERENCE, "Proc.allocate.call\n");
    cr_expect_null(last_crash()->needs);
    cr_expect_eq(last_crash()->attempts, 3);
}

Test(triage, a_known_crash_is_counted_and_seldom_run)
{
    enum { HITS = 300 };
    cr_assert(run_fast("Proc.allocate.call"));
    Counters first = take_counts();
    for (int i = 0; i < HITS; i++)
        cr_assert_not(dedup_add_run(dedup, VARIANT_FAST, &program, &fixture.runner->run, NULL));
    Counters later = take_counts();
    cr_assert_eq(arrlen(later.crashes), 1);
    cr_expect_eq(later.crashes[0].bucket, last_crash()->bucket);
    cr_expect_eq(later.crashes[0].hits, HITS);
    /* These include a second minimization, with its rewrites. */
    cr_expect_lt(later.execs, HITS / 3, "%lu", later.execs);
    for (int i = 0; i < HITS; i++)
        cr_assert_not(dedup_add_run(dedup, VARIANT_FAST, &program, &fixture.runner->run, NULL));
    Counters last = take_counts();
    cr_expect_lt(last.execs, HITS / 10, "%lu", last.execs);
    counters_free(&first);
    counters_free(&later);
    counters_free(&last);
}

Test(triage, crashes_of_a_known_cause_never_use_up_the_tries_for_a_function_s_own_bug)
{
    cr_assert(run_fast("Proc.allocate.call"));
    KnownCrash *known = known_crash(&fixture.state.crashes, last_crash()->bucket);
    known->is_borrowed = true;
    known->minimizations = 100;
    TriageResult result =
        triage_crash(dedup_triage(dedup), &(RawCrash){text_of("Proc.allocate.call\n")},
                     &(TriageOptions){{1, RUN_MILLISECONDS}, .policy = REPORT_IF_IMPROVABLE});
    cr_expect(result.crash.kind);
    crash_record_free(&result.crash);
}

static uint64_t execs_of_a_first_hit(const Run *run)
{
    known_crashes_free(&fixture.state.crashes);
    dedup_free(dedup);
    dedup = dedup_new(fixture.build, &fixture.state, &stop);
    cr_assert(dedup_add_run(dedup, VARIANT_FAST, &program, run, NULL));
    Counters counters = take_counts();
    uint64_t execs = counters.execs;
    counters_free(&counters);
    return execs;
}

/* Minimizing on the fast variant first takes more runs in all, and far fewer on the sanitized
 * binary. */
Test(triage, the_runs_that_reduce_a_crash_on_the_fast_binary_are_counted)
{
    write_program("1\n2\n3\n4\na = Proc.allocate\n5\n6\n7\n8\na.call");
    Run run = *runner_try(fixture.runner, &program, 0);
    cr_assert_neq(run.fault_hash, 0);
    uint64_t with_fast_runs = execs_of_a_first_hit(&run);
    run.fault_hash = 0;
    cr_expect_gt(with_fast_runs, execs_of_a_first_hit(&run));
}

/* The build of a campaign whose stock variant is still being compiled, until the test says so. */
static Build unfinished;

static void restart_with_stock(const char *file)
{
    unfinished = *fixture.build;
    unfinished.variants[VARIANT_STOCK].file = (char *)file;
    dedup_free(dedup);
    dedup = dedup_new(&unfinished, &fixture.state, &stop);
}

static void triage_all_pending(void)
{
    while (dedup_triage_pending(dedup, &fixture.rng))
        continue;
}

Test(triage, crashes_wait_for_their_variants_and_every_hit_counts)
{
    enum { HITS = 21 };
    restart_with_stock("missing");
    for (int i = 0; i < HITS; i++)
        cr_assert_not(run_fast("a = [1, 2]\nb = Proc.allocate\nb.call\na.clear"));
    cr_expect(dedup_triage_pending(dedup, &fixture.rng));
    cr_expect_null(last_crash());
    cr_expect_eq(hmlen(fixture.state.crashes.waiting), 5, "hits 1, 2, 4, 8 and 16");

    unfinished.variants[VARIANT_STOCK] = fixture.build->variants[VARIANT_STOCK];
    triage_all_pending();
    expect_crash(CRASH_NULL_DEREFERENCE, "Proc.allocate.call\n");
    Counters counters = take_counts();
    cr_assert_eq(arrlen(counters.crashes), 1);
    cr_expect_eq(counters.crashes[0].bucket, last_crash()->bucket);
    cr_expect_eq(counters.crashes[0].hits, HITS - 5, "the master counts those that waited");
    counters_free(&counters);
}

static const PendingCrash *last_pending(void)
{
    const Record *last = arrlast(fixture.fake_sync.records);
    cr_assert_eq(last->kind, RECORD_PENDING_CRASH);
    return &last->pending;
}

Test(triage, a_waiting_crash_keeps_the_earlier_programs_that_it_needs)
{
    restart_with_stock("missing");
    cr_assert_not(run_warm("$a = Addrinfo.allocate"));
    cr_assert_not(run_warm("[1, 2].first"));
    cr_assert_not(run_warm("$a.unix_path"));
    restart_with_stock(fixture.build->variants[VARIANT_STOCK].file);
    triage_all_pending();
    expect_crash(CRASH_NULL_DEREFERENCE, "$a = Addrinfo.allocate\n$a.unix_path\n");
    cr_expect_not(last_pending()->is_stale);
}

Test(triage, a_waiting_crash_of_an_earlier_build_is_stale_unless_it_replays)
{
    static const char *const scripts[] = {"Proc.allocate.call", "1 + 1"};
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        PendingCrash pending = {i + 1, .dedup_key = i + 1, .milliseconds = RUN_MILLISECONDS,
                                .seen = {1, string_copy("SEGV"), .build = string_copy("earlier")}};
        buffer_add_string(&pending.seen.reproducer.script, scripts[i]);
        state_publish(&fixture.state, (Record){RECORD_PENDING_CRASH, .pending = pending});
        triage_all_pending();
        cr_expect_eq(last_pending()->is_stale, i == 1);
    }
}

Test(triage, a_waiting_crash_that_never_replays_is_kept_by_whoever_takes_it)
{
    static const char script[] = "Proc.allocate.call if Object.const_defined?(:Specular)\n";
    restart_with_stock("missing");
    cr_assert_not(run_warm(script));
    restart_with_stock(fixture.build->variants[VARIANT_STOCK].file);
    triage_all_pending();
    cr_assert(last_crash());
    cr_expect_eq(last_crash()->reproduced, 0);
    cr_expect_str_eq(last_crash()->reproducer.script.data, script);
    cr_expect_eq(fixture.state.crashes.pending[0].value, last_crash()->bucket);
}

Test(triage, a_crash_that_needs_an_earlier_program_becomes_one_script)
{
    enum { BYSTANDERS = 70 };
    for (int i = 0; i < BYSTANDERS; i++)
        cr_assert_not(run_warm(i == 20 ? "1 + 1\n$a = Addrinfo.allocate\nraise 'the end'\n$a = 1"
                               : i % 2 ? "[1, 2].first"
                                       : "nil.missing"));
    cr_assert(run_warm("'x' * 2\n$a.unix_path"));
    expect_crash(CRASH_NULL_DEREFERENCE, "$a = Addrinfo.allocate\n$a.unix_path\n");
    cr_expect_null(last_crash()->needs);
}

Test(triage, what_never_replays_is_kept_as_flaky)
{
    /* Only a fuzzer's interpreter has the prelude. */
    cr_assert_not(run_warm("Proc.allocate.call if Object.const_defined?(:Specular)"));
    cr_assert(last_crash());
    cr_expect(last_crash()->reproduced == 0);
    cr_expect_eq(last_crash()->attempts, 4, "three on the sanitized build, one on the stock");
    cr_expect(strstr(last_crash()->reproducer.script.data, "Proc.allocate"));

    cr_assert(run_warm("Proc.allocate.call"), "it is new once it does replay");
    expect_crash(CRASH_NULL_DEREFERENCE, "Proc.allocate.call\n");
}

Test(triage, a_crash_that_is_slow_to_replay_is_no_time_out)
{
    cr_assert(run_fast("t = Time.now; nil while Time.now - t < 0.6; Proc.allocate.call"));
    cr_expect_eq(last_crash()->class, CRASH_NULL_DEREFERENCE);
}

Test(triage, a_crash_whose_replay_hangs_is_kept_as_flaky)
{
    cr_assert_not(run_fast("nil until Object.const_defined?(:Specular)\nProc.allocate.call"));
    cr_assert(last_crash());
    cr_expect_str_eq(last_crash()->kind, "SEGV");
    cr_expect(last_crash()->reproduced == 0 && last_crash()->attempts == 2);
}

Test(triage, a_crash_with_a_large_script_is_saved_whole)
{
    char *source = string_format("Proc.allocate.call if Object.const_defined?(:Specular) #%*s",
                                 2 * PROGRAM_SIZE_MAX, "");
    cr_assert_not(run_warm(source));
    cr_assert(last_crash());
    cr_expect_eq(last_crash()->reproducer.script.size, strlen(source) + 1);
    free(source);
}

Test(triage, each_script_of_a_flaky_crash_is_published)
{
    run_warm("Proc.allocate.call if Object.const_defined?(:Specular)");
    uint64_t bucket = last_crash()->bucket;
    run_warm("Proc.allocate.call unless !Object.const_defined?(:Specular)");
    cr_expect_eq(last_crash()->bucket, bucket);
    cr_expect(strstr(last_crash()->reproducer.script.data, "unless"));
}

static void expect_to_stand_alone(const char *call)
{
    const CrashRecord *crash = last_crash();
    cr_assert(crash);
    cr_expect(crash->reproduced == 3 && !crash->needs, "%s", crash->reproducer.script.data);
    cr_expect(strstr(crash->reproducer.script.data, call), "%s", crash->reproducer.script.data);
    cr_expect_lt(crash->reproducer.script.size, fixture.state.language.prelude.size / 2, "%s",
                 crash->reproducer.script.data);
}

Test(triage, a_crash_while_a_type_is_described_is_reported_with_what_it_needs_of_the_prelude)
{
    Builder builder = {0};
    builder_start(&builder, &program);
    builder_add(&builder, OP_STATEMENT,
                text_of("class Array; def self.instance_methods(*) = Proc.allocate.call; end"),
                NULL, 0);
    Variable value = builder_add(&builder, OP_EXPRESSION, text_of("[]"), NULL, 0);
    builder_free(&builder);
    dedup_watch(dedup, fixture.runner);
    reflect_describe(fixture.runner, &program, value);
    expect_to_stand_alone("Specular.describe(");
}

Test(triage, a_crash_with_a_probe_is_reported_until_a_plain_script_shows_it)
{
    Text probe = fixture.state.language.queries[QUERY_PROBE];
    char *source = string_format("Proc.allocate.call(%.*s)", (int)probe.size, probe.bytes);
    write_program(source);
    runner_write(fixture.runner, &fixture.run, &program, 0);
    runner_add_query(fixture.runner, &fixture.run, &program, QUERY_HOOKS, NULL, 0);
    runner_run(fixture.runner, &fixture.run, 1);
    cr_assert(dedup_add_run(dedup, VARIANT_FAST, &program, &fixture.run, NULL));
    expect_to_stand_alone(source);
    free(source);

    cr_assert_not(run_fast("Proc.allocate.call(1)"));
    expect_crash(CRASH_NULL_DEREFERENCE, "Proc.allocate.call(1)\n");
}

/* A public bug of mruby's, which this program runs into only beside the prelude. The array is too
 * large for a page of its own. */
static void damage_heap(const char *method, const char *symbol)
{
    static const char set_up[] = "a = (1..300).to_a; a.shift if Object.const_defined?(:Specular)";
    Builder builder = {0};
    builder_start(&builder, &program);
    builder_add(&builder, OP_STATEMENT, text_of(set_up), NULL, 0);
    Variable operands[2] = {builder_add(&builder, OP_EXPRESSION, text_of("a"), NULL, 0)};
    runner_find_types(fixture.runner, fixture.model, &program, 0);
    reflect_type(&fixture.state, &program, operands[0]);
    if (symbol)
        operands[1] = builder_add(&builder, OP_SYMBOL, text_of(symbol), NULL, 0);
    builder_add(&builder, OP_METHOD, text_of(method), operands, symbol ? 2 : 1);
    builder_add(&builder, OP_METHOD, text_of("frozen?"), operands, 1);
    builder_free(&builder);
    cr_assert_eq(runner_try(fixture.runner, &program, 0)->outcome, OUTCOME_HEAP_DAMAGED);
    cr_assert_not(dedup_add_run(dedup, VARIANT_FAST, &program, &fixture.runner->run, NULL));
}

Test(triage, heap_damage_that_does_not_replay_goes_by_the_calls_that_it_takes)
{
    damage_heap("rotate!", NULL);
    uint64_t first = last_crash()->bucket;
    cr_expect_str_eq(last_crash()->kind, "heap-damage");
    cr_expect_str_eq(last_crash()->frames[0], "Array.rotate!");
    cr_expect_null(strstr(last_crash()->reproducer.script.data, "frozen?"));

    damage_heap("__send__", "rotate!");
    cr_expect_neq(last_crash()->bucket, first);
    cr_expect_str_eq(last_crash()->frames[0], "BasicObject.__send__");
}

Test(triage, heap_damage_that_never_comes_again_goes_by_its_last_call)
{
    static const char *const methods[] = {"first", "last"};
    uint64_t buckets[COUNT_OF(methods)];
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        Builder builder = {0};
        builder_start(&builder, &program);
        Variable array = builder_add(&builder, OP_EXPRESSION, text_of("[1]"), NULL, 0);
        runner_find_types(fixture.runner, fixture.model, &program, 0);
        reflect_type(&fixture.state, &program, array);
        builder_add(&builder, OP_METHOD, text_of(methods[i]), &array, 1);
        builder_free(&builder);
        Run run = *runner_try(fixture.runner, &program, 0);
        run.outcome = OUTCOME_HEAP_DAMAGED;
        dedup_add_run(dedup, VARIANT_FAST, &program, &run,
                      model_attribute_at(fixture.model, &program, array + 1));
        cr_expect(strstr(last_crash()->frames[0], methods[i]));
        buckets[i] = last_crash()->bucket;
    }
    cr_expect_neq(buckets[0], buckets[1]);
}

Test(triage, a_script_that_had_to_be_cut_is_not_said_to_replay)
{
    CrashRecord crash = {.reproduced = 3, .attempts = 3};
    buffer_printf(&crash.reproducer.script, "%*s", CRASH_SCRIPT_SIZE_MAX + 1, "");
    crash_cut_long_script(&crash);
    cr_expect(crash.reproduced == 0 && crash.reproducer.script.size == CRASH_SCRIPT_SIZE_MAX);
    crash_record_free(&crash);
}

Test(triage, a_crash_found_as_the_stop_comes_is_not_lost)
{
    stop = true;
    cr_assert(run_fast("Addrinfo.allocate.unix_path"));
    expect_crash(CRASH_NULL_DEREFERENCE, "Addrinfo.allocate.unix_path\n");
}

Test(triage, a_function_that_the_target_names_aborts_deliberately)
{
    arrput(fixture.build->crash_rules.abort_frames, string_copy("mrb_addrinfo_unix_path"));
    cr_assert_not(run_fast("1 + 1\nAddrinfo.allocate.unix_path"));
    expect_crash(CRASH_DELIBERATE_ABORT, "Addrinfo.allocate.unix_path\n");
}

Test(triage, endless_recursion_exhausts_the_stack)
{
    /* With the usual stack, mruby's own limit on nested calls comes first. */
    enum { STACK_SIZE = 256 * 1024 };
    static const char script[] = "class A; def to_s() = sprintf('%s', self); end\nA.new.to_s\n";
    cr_assert_eq(setrlimit(RLIMIT_STACK, &(struct rlimit){STACK_SIZE, STACK_SIZE}), 0);
    cr_assert_not(run_warm(script));
    expect_crash(CRASH_STACK_EXHAUSTION, script);
}

/* Such runs are looked into only now and then. */
static void repeat_until_sampled(const Run *run)
{
    enum { NAPS_MAX = 240 };
    for (int i = 0; i < NAPS_MAX && !last_crash(); i++) {
        usleep(NAP_MICROSECONDS);
        cr_assert_not(dedup_add_run(dedup, VARIANT_FAST, &program, run, NULL));
    }
}

Test(triage, a_hang_is_a_time_out)
{
    fixture.runner->milliseconds = HANG_MILLISECONDS;
    cr_assert_not(run_fast("nil while true"));
    repeat_until_sampled(&fixture.runner->run);
    expect_crash(CRASH_TIMEOUT, "nil while true\n");
}

Test(triage, huge_allocations_run_out_of_memory)
{
    cr_assert_not(run_warm("a = []\na << 'x' * 500000 while true"));
    cr_assert_eq(warm.run.outcome, OUTCOME_OUT_OF_MEMORY);
    repeat_until_sampled(&warm.run);
    expect_crash(CRASH_OUT_OF_MEMORY, "a = []\na << 'x' * 500000 while true\n");
}

Test(triage, one_huge_allocation_that_is_refused_is_no_crash)
{
    cr_assert_not(run_warm("'x' * (1 << 45)"));
    cr_expect(warm.run.outcome == OUTCOME_RAISED || warm.run.outcome == OUTCOME_OUT_OF_MEMORY);
    cr_expect_null(last_crash());
}

Test(triage, one_huge_allocation_that_is_filled_runs_out_of_memory)
{
    /* A runner's cap would refuse it. */
    enum { FILLING_MILLISECONDS = 60 * 1000 };
    static const char script[] = "'x' * (1 << 32)\n";
    Replayer *uncapped = replayer_new(fixture.build, NULL);
    CrashRecord seen;
    write_program(script);
    cr_assert(replayer_run(uncapped, text_of(script),
                           (ReplayOptions){VARIANT_SANITIZED, FILLING_MILLISECONDS}, &seen));
    repeat_until_sampled(replayer_last_run(uncapped, VARIANT_SANITIZED));
    expect_crash(CRASH_OUT_OF_MEMORY, script);
    crash_record_free(&seen);
    replayer_free(uncapped);
}
