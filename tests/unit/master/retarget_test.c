/* What becomes of a crash, for each thing that its script may do on a new build. */
#include "master/retarget.h"

#include <criterion/criterion.h>

#include "master/store/crashes.h"
#include "tests/unit/master/fixture.h"

enum { OLD = 1, OTHER = 2, RUNS = 3 };

static struct {
    int quiet_retests; /* before it crashes */
    CrashClass class;
    bool shares_frames;
} new_build;
static Store *store;
static Figures figures;

static void tear_down(void)
{
    store_close(store);
    fixture_close();
}

TestSuite(retarget, .init = fixture_open, .fini = tear_down);

static bool retest(void *context, const CrashRecord *sample, CrashRecord *now, Error *error)
{
    (void)context, (void)error;
    if (new_build.quiet_retests-- <= 0)
        *now = crash(OTHER, new_build.class, sample->script.data, RUNS).crash;
    return true;
}

static bool is_same_bug(void *context, const CrashRecord *sample, const CrashRecord *now)
{
    (void)context, (void)sample, (void)now;
    return new_build.shares_frames;
}

static void note(void *context, const CrashRecord *sample, Fate fate)
{
    if (sample->bucket == OLD)
        *(Fate *)context = fate;
}

static Fate move(const char *state, uint32_t reproduced)
{
    Error error;
    Fate fate = FATE_COUNT;
    Record old = crash(OLD, CRASH_MEMORY_READ, "script", reproduced);
    old.crash.attempts = RUNS;
    deliver_one(old);
    campaign_close(campaign);
    campaign = NULL;
    store = store_open(store_path, STORE_WRITE, &error);
    cr_assert(store, "%s", error.message);
    store_begin(store);
    store_set_state(store, OLD, state, NULL, 0);
    cr_assert(store_commit(store, &error));
    BuildFacts build = {"test", "2.0", "fedcba9876543210", "rb", TEST_EDGES};
    Retester retester = {&fate, NULL, retest, is_same_bug, note};
    cr_assert(campaign_retarget(store, &build, &retester, &figures, &error), "%s", error.message);
    return fate;
}

static void expect_state(uint64_t key, const char *state)
{
    Bucket *bucket = store_read_bucket(store, key);
    cr_assert(bucket);
    cr_expect_str_eq(bucket->state, state);
    buckets_free(bucket);
}

Test(retarget, another_bug_behind_a_fixed_one_is_its_own_crash)
{
    cr_expect_eq(move("new", RUNS), FATE_FIXED);
    expect_state(OLD, "fixed");
    expect_state(OTHER, "new");
    cr_expect_eq(store_resolve_alias(store, OTHER), OTHER);
    cr_expect_eq(figures.progress.crashes, 2);
}

Test(retarget, a_limit_proves_nothing)
{
    new_build.class = CRASH_TIMEOUT;
    cr_expect_eq(move("reported", RUNS), FATE_UNKNOWN);
    expect_state(OLD, "reported");
}

Test(retarget, an_unreliable_crash_gets_more_tries_and_keeps_its_id)
{
    new_build.quiet_retests = 5;
    new_build.shares_frames = true;
    cr_expect_eq(move("new", 1), FATE_REMAINS);
    cr_expect_eq(store_resolve_alias(store, OTHER), OLD);
}

Test(retarget, an_ignored_crash_stays_ignored)
{
    new_build.quiet_retests = 1;
    cr_expect_eq(move("ignored", RUNS), FATE_GONE);
    expect_state(OLD, "ignored");
}
