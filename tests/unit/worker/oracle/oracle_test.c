/* How programs get to the oracles, and their findings to triage, on the real mruby. */
#include "worker/triage/screening.h"

#include <criterion/criterion.h>

#include "tests/unit/worker/fuzzer_fixture.h"
#include "worker/corpus/evaluate.h"
#include "worker/fuzz/fuzzer.h"
#include "worker/program/verbatim.h"

enum { RUN_MILLISECONDS = 5000 };

static Dedup *dedup;
static atomic_bool stop;
static Program program;

static void set_up(void)
{
    open_mruby();
    fixture.state.stop = &stop;
    dedup = dedup_new(fixture.build, &fixture.state, &stop);
}

static void tear_down(void)
{
    program_free(&program);
    dedup_free(dedup);
    fixture_close();
}

TestSuite(oracle, .init = set_up, .fini = tear_down);

static void write_program(const char *source)
{
    program_from_script(&program, &fixture.state.language.syntax, text_of(source));
}

static uint64_t take_execs(Oracles *oracles)
{
    Counters counters = {0};
    oracles_take_counts(oracles, &counters);
    uint64_t execs = counters.execs;
    counters_free(&counters);
    return execs;
}

Test(oracle, programs_wait_for_an_oracle_whose_variant_is_missing)
{
    enum { HARMLESS = 3 * BATCH_MAX };
    uint64_t crashes = 0;
    Run fast_run = {.request.milliseconds = RUN_MILLISECONDS};
    OracleInput input = {&program, &fast_run, true, .new_crashes = &crashes};
    Build unfinished = *fixture.build;
    unfinished.variants[VARIANT_SANITIZED].file = "missing";
    Oracles *oracles = oracles_new(&unfinished, &fixture.state, dedup, true);
    for (int i = 0; i <= HARMLESS; i++) {
        write_program(i == 0 ? "Addrinfo.allocate.unix_path" : "1 + 1");
        oracles_offer(oracles, &input, NULL);
        oracles_run_if_due(oracles);
    }
    oracles_drain(oracles);
    cr_expect(oracles_have_backlog(oracles));
    cr_expect_eq(take_execs(oracles), 0);

    unfinished = *fixture.build;
    while (oracles_have_backlog(oracles))
        oracles_drain(oracles);
    cr_expect_eq(take_execs(oracles), HARMLESS + 1);
    cr_expect_eq(crashes, 1);
    oracles_free(oracles);
}

Test(oracle, a_program_kept_before_its_variant_existed_is_judged_by_a_later_fuzzer)
{
    static const atomic_bool wind_down = true;
    Build unfinished = *fixture.build;
    unfinished.variants[VARIANT_SANITIZED] = (Variant){"missing", .inputs = "0"};
    fixture.state.build = &unfinished;
    write_program("Addrinfo.allocate.unix_path");
    ProgramRecord kept = program_record(fixture.state.model, &program);
    state_publish(&fixture.state, (Record){RECORD_PROGRAM, .program = kept});

    Error error;
    fixture.fake_sync.read = 0;
    Fuzzer *fuzzer = fuzzer_new(fixture.build, fixture.state.port,
                                (FuzzOptions){.without = FEATURE_ORACLES, .wind_down = &wind_down},
                                &stop, &error);
    cr_assert(fuzzer && fuzzer_run(fuzzer, &error), "%s", error.message);
    const Record *judged = arrlast(fixture.fake_sync.records);
    const Record *crash = fixture.fake_sync.records[arrlen(fixture.fake_sync.records) - 2];
    cr_assert(crash->kind == RECORD_CRASH && judged->kind == RECORD_PROGRAM);
    cr_expect_str_eq(crash->crash.reproducer.script.data, "Addrinfo.allocate.unix_path\n");
    cr_expect(judged->program.id == kept.id && !judged->program.is_unjudged);
    fuzzer_free(fuzzer);
}

Test(oracle, a_program_waits_only_for_the_oracles_that_have_not_run_it)
{
    enum { ID = 7, CRASH_BIT = 1 };
    uint64_t crashes = 0;
    Run fast_run = {.request.milliseconds = RUN_MILLISECONDS};
    OracleInput input = {
        &program, &fast_run, true, .new_crashes = &crashes, ID, .judged_by = CRASH_BIT};
    Oracles *oracles = oracles_new(fixture.build, &fixture.state, dedup, false);
    write_program("1 + 1");
    oracles_offer(oracles, &input, NULL);
    cr_expect_not(oracles_have_backlog(oracles));
    Backlog *backlog = oracles_unjudged(oracles);
    cr_assert_eq(hmlen(backlog), 1);
    cr_expect(backlog->key == ID && backlog->value > 0 && !(backlog->value & CRASH_BIT));
    hmfree(backlog);
    oracles_free(oracles);
}

Test(oracle, what_waits_for_the_sanitizer_at_a_stop_is_run)
{
    uint64_t crashes = 0;
    Oracles *oracles = oracles_new(fixture.build, &fixture.state, dedup, true);
    Run fast_run = {.request.milliseconds = RUN_MILLISECONDS};
    for (int i = 0; i <= BATCH_MAX; i++) {
        write_program(i == 0 ? "Addrinfo.allocate.unix_path" : "1 + 1");
        oracles_offer(oracles, &(OracleInput){&program, &fast_run, true, .new_crashes = &crashes},
                      NULL);
    }
    stop = true;
    oracles_drain(oracles);
    cr_expect_not(oracles_have_backlog(oracles));
    cr_expect_eq(crashes, 1);
    const Record *last = arrlast(fixture.fake_sync.records);
    cr_assert(last->kind == RECORD_CRASH && last->crash.class == CRASH_NULL_DEREFERENCE);
    cr_expect_str_eq(last->crash.reproducer.script.data, "Addrinfo.allocate.unix_path\n");
    cr_expect(last->crash.reproduced > 0 && last->crash.reproduced == last->crash.attempts);
    oracles_free(oracles);
}

/* Returns whether any program then waits for an oracle. */
static bool judge(Oracles *oracles, const char *source, uint64_t *crashes)
{
    Run fast_run = {.request.milliseconds = RUN_MILLISECONDS};
    write_program(source);
    oracles_offer(oracles, &(OracleInput){&program, &fast_run, true, .new_crashes = crashes, 1},
                  NULL);
    oracles_drain(oracles);
    oracles_credit(oracles, UINT32_MAX);
    oracles_run_if_due(oracles);
    Backlog *backlog = oracles_unjudged(oracles);
    bool waits = hmlen(backlog) > 0;
    hmfree(backlog);
    return waits;
}

Test(oracle, a_crash_at_one_of_the_first_refused_allocations_waits_until_it_is_reported)
{
    uint64_t crashes = 0, others = 0;
    Oracles *oracles = oracles_new(fixture.build, &fixture.state, dedup, false);
    bool waits =
        judge(oracles, "begin; 'a' * 1000; rescue NoMemoryError; Addrinfo.allocate.unix_path; end",
              &crashes);
    cr_expect_eq(waits, crashes == 0);
    cr_expect_not(
        judge(oracles,
              "s = 'b' * 99; s.upcase; s.reverse; s + s; s.center(200); s.dump; s.inspect; s.bytes",
              &others));
    cr_expect_eq(crashes, 1);
    oracles_free(oracles);
}
