/* Moving a campaign that goes on taking batches. */
#include "master/campaign/live_retarget.h"

#include <criterion/criterion.h>

#include "common/containers.h"
#include "common/rng.h"
#include "tests/unit/master/fixture.h"

enum { PROGRAMS = 200, EDGES = 300, LATE_PROGRAM = 1000, LATE_CRASH = 7, RUNS = 3 };

static const BuildFacts NEXT = {"test", "2.0", "fedcba9876543210", "rb", TEST_EDGES};

static struct {
    int ahead, held; /* programs that ran before the campaign was held, and while it was */
    bool finds_more, fails_when_held;
} runs;

TestSuite(live_retarget, .init = fixture_open, .fini = fixture_close);

static Record decodable(uint64_t id)
{
    Record record = program(id, (int)id, NULL);
    buffer_add_string(&record.program.encoding, "?");
    return record;
}

static bool is_held(void)
{
    if (!campaign_enter(campaign))
        return true;
    campaign_leave(campaign);
    return false;
}

/* Low edges are common and high ones rare. */
static bool rerun(void *context, ProgramRecord *program, Error *error)
{
    (void)context, (void)error;
    Rng rng = {program->id};
    array_clear(program->edges);
    for (uint32_t edge = 0; edge < EDGES; edge++)
        if (rng_below(&rng, edge + 1) < 10)
            arrput(program->edges, edge);
    program->microseconds = (uint32_t)rng_below(&rng, 1000);
    ++*(is_held() ? &runs.held : &runs.ahead);
    if (runs.finds_more && runs.ahead == PROGRAMS && !is_held()) {
        deliver_one(decodable(LATE_PROGRAM));
        deliver_one(crash(LATE_CRASH, CRASH_MEMORY_READ, "late", RUNS));
    }
    return true;
}

static bool collect(void *context, Record **found, Counters *counters, Error *error)
{
    (void)context, (void)found, (void)counters;
    return !(runs.fails_when_held && is_held()) || fail(error, "it was stopped");
}

static bool retest(void *context, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                   Error *error)
{
    (void)context, (void)old, (void)now, (void)error;
    buffer_add_string(doubt, "raises");
    return true;
}

static void note(void *context, const CrashRecord *old, Fate fate, const char *doubt)
{
    (void)context, (void)old, (void)fate, (void)doubt;
}

static const Retester RETESTER = {NULL, rerun, collect, retest, NULL, note, .follows = true};

static void fill_corpus(void)
{
    Record *records = NULL;
    for (uint64_t id = 1; id <= PROGRAMS; id++)
        arrput(records, decodable(id));
    deliver_all(records);
}

static bool move(void)
{
    fill_corpus();
    Error error;
    bool ok = campaign_retarget_live(campaign, &NEXT, &RETESTER, &error);
    cr_assert_not(is_held());
    return ok;
}

Test(live_retarget, runs_the_corpus_before_it_holds_the_campaign)
{
    cr_assert(move());
    cr_expect(runs.ahead == PROGRAMS && runs.held == 0);
    cr_expect_str_eq(campaign_build(campaign)->hash, NEXT.hash);
    cr_expect_gt(progress()->edges, EDGES / 2);
}

Test(live_retarget, takes_along_what_arrives_meanwhile)
{
    runs.finds_more = true;
    cr_assert(move());
    cr_expect(runs.ahead + runs.held == PROGRAMS + 1 && progress()->corpus == PROGRAMS + 1);
    Error error;
    Bucket *bucket = store_read_bucket(campaign_begin(campaign), LATE_CRASH);
    cr_assert(campaign_end(campaign, &error));
    cr_expect_str_eq(bucket->state, "fixed");
    buckets_free(bucket);
}

Test(live_retarget, changes_nothing_if_it_fails_while_it_holds_the_campaign)
{
    runs.finds_more = runs.fails_when_held = true;
    cr_assert_not(move());
    cr_expect_str_eq(campaign_build(campaign)->version, "1.0");
    reopen_campaign();
    cr_expect(strcmp(campaign_build(campaign)->version, "1.0") == 0 &&
              progress()->edges == PROGRAMS + 1);
}

Test(live_retarget, favors_the_programs_that_a_stopped_campaigns_retarget_would)
{
    static EdgeState live[TEST_EDGES], stopped[TEST_EDGES];
    Error error;
    cr_assert(move());
    store_read_edges(campaign_begin(campaign), live, TEST_EDGES);
    cr_assert(campaign_end(campaign, &error));

    fixture_close();
    memset(folder + strlen(folder) - strlen("XXXXXX"), 'X', strlen("XXXXXX"));
    campaign = NULL;
    fixture_open();
    fill_corpus();
    RetargetResult result;
    cr_assert(campaign_retarget(campaign_hold(campaign), &NEXT, &RETESTER, &result, &error));
    campaign_let_go(campaign, &result.build, &result.stats);
    store_read_edges(campaign_begin(campaign), stopped, TEST_EDGES);
    cr_assert(campaign_end(campaign, &error));
    cr_expect_arr_eq(live, stopped, sizeof live);
    cr_expect_gt(live[0].programs, 1);
}
