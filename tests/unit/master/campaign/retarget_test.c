/* What becomes of a crash, for each thing that its script may do on a new build. */
#include "master/campaign/retarget.h"

#include <criterion/criterion.h>

#include "common/containers.h"
#include "common/memory.h"
#include "master/store/bugs.h"
#include "master/store/journal.h"
#include "master/store/model.h"
#include "proto/doubt.h"
#include "tests/unit/master/fixture.h"

enum { OLD = 1, OTHER = 2, RUNS = 3 };

static struct {
    int quiet_retests; /* before it crashes */
    CrashClass class;
    bool shares_frames;
    const char *doubt;   /* of a quiet one */
    const char *sure_of; /* a script for which there is no such doubt */
    bool follows;
    Record *found; /* by the corpus */
} new_build;
static Store *store;
static RetargetResult result;

static void tear_down(void)
{
    store_close(store);
    fixture_close();
}

TestSuite(retarget, .init = fixture_open, .fini = tear_down);

static bool collect(void *context, Record **found, Counters *counters, Error *error)
{
    (void)context, (void)error;
    *found = new_build.found;
    array_each (record, *found)
        if (record->kind == RECORD_CRASH)
            arrput(counters->crashes, ((CrashCount){record->crash.bucket, 1}));
    return true;
}

static bool retest(void *context, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                   Error *error)
{
    (void)context, (void)error;
    if (new_build.quiet_retests-- <= 0)
        *now = crash(OTHER, new_build.class, old->reproducer.script.data, RUNS).crash;
    else if (new_build.doubt && !text_equals(text_of_buffer(&old->reproducer.script),
                                             text_of(new_build.sure_of ? new_build.sure_of : "")))
        buffer_add_string(doubt, new_build.doubt);
    return true;
}

static bool is_same_bug(void *context, const CrashRecord *old, const CrashRecord *now)
{
    (void)context, (void)old, (void)now;
    return new_build.shares_frames;
}

static void note(void *context, const CrashRecord *old, Fate fate, const char *doubt)
{
    (void)doubt;
    if (old->bucket == OLD)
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
    Retester retester = {&fate, NULL, collect, retest, is_same_bug, note, new_build.follows};
    cr_assert(campaign_retarget(store, &build, &retester, &result, &error), "%s", error.message);
    return fate;
}

static void expect_state(uint64_t key, const char *state)
{
    Bucket *bucket = store_read_bucket(store, key);
    cr_assert(bucket);
    cr_expect_str_eq(bucket->state, state);
    buckets_free(bucket);
}

static void expect_retest(const char *retest)
{
    Bucket *bucket = store_read_bucket(store, OLD);
    cr_expect_str_eq(bucket->retest, retest);
    buckets_free(bucket);
}

Test(retarget, another_bug_in_the_way_is_its_own_crash_and_fixes_nothing)
{
    cr_expect_eq(move("new", RUNS), FATE_UNKNOWN);
    expect_state(OLD, "new");
    expect_retest("On test 2.0 the script ends otherwise, perhaps before the faulty call: SEGV");
    expect_state(OTHER, "new");
    cr_expect_eq(store_resolve_alias(store, OTHER), OTHER);
    cr_expect_eq(result.stats.progress.crashes, 2);
}

Test(retarget, a_script_that_stops_early_proves_nothing)
{
    new_build.quiet_retests = 1;
    new_build.doubt = "exits";
    cr_expect_eq(move("reported", RUNS), FATE_UNKNOWN);
    expect_state(OLD, "reported");
    expect_retest("On test 2.0 the script exits");
}

Test(retarget, following_fixes_nothing_that_the_build_cannot_judge)
{
    new_build.follows = true;
    new_build.quiet_retests = 1;
    new_build.doubt = DOUBT_NOT_JUDGED;
    move("new", RUNS);
    expect_state(OLD, "new");
    build_facts_free(&result.build);
}

Test(retarget, a_hit_refutes_what_a_retest_called_fixed)
{
    new_build.quiet_retests = 1;
    cr_expect_eq(move("new", RUNS), FATE_FIXED);
    store_set_state(store, OLD, "fixed", "https://example.org/1", 0);
    store_count_hits(store, &(CrashCount){OLD, 1});
    Bucket *bucket = store_read_bucket(store, OLD);
    cr_expect(bucket->came_back);
    buckets_free(bucket);
}

Test(retarget, workers_are_not_told_of_a_crash_that_has_no_script_on_the_new_build)
{
    new_build.quiet_retests = 1;
    cr_expect_eq(move("new", RUNS), FATE_FIXED);
    cr_expect_not(store_has_record(store, RECORD_CRASH, OLD));
    expect_state(OLD, "fixed");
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
    cr_expect(store_has_record(store, RECORD_CRASH, OTHER));
}

Test(retarget, an_ignored_crash_stays_ignored)
{
    new_build.quiet_retests = 1;
    cr_expect_eq(move("ignored", RUNS), FATE_GONE);
    expect_state(OLD, "ignored");
}

static Bucket *read_old(void)
{
    Bucket *bucket = store_read_bucket(campaign_borrow_store(campaign), OLD);
    campaign_return_store(campaign);
    cr_assert(bucket);
    return bucket;
}

Test(retarget, a_crash_from_an_earlier_build_tells_of_that_build)
{
    Error error;
    campaign_close(campaign);
    campaign = NULL;
    store = store_open(store_path, STORE_WRITE, &error);
    BuildFacts build = {"test", "2.0", "fedcba9876543210", "rb", TEST_EDGES};
    cr_assert(campaign_replace_build(store, &build, &error), "%s", error.message);
    reopen_campaign();

    const char *const versions[] = {"1.0", "2.0", "2.0"};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        Record record = crash(OLD, CRASH_MEMORY_READ, i == 1 ? "longer" : "short", RUNS);
        record.crash.build = i == 1 ? NULL : string_copy("0123456789abcdef");
        deliver_one(record);
        Bucket *bucket = read_old();
        cr_expect_str_eq(bucket->build.version, versions[i]);
        buckets_free(bucket);
    }
}

Test(retarget, a_crash_is_not_fixed_while_another_of_its_reproducers_shows_it)
{
    deliver_one(crash(OLD, CRASH_MEMORY_READ, "a longer script", RUNS));
    deliver_one(crash(OLD, CRASH_MEMORY_READ, "the longest script of all", RUNS));
    new_build.quiet_retests = 1;
    new_build.shares_frames = true;
    cr_expect_eq(move("new", RUNS), FATE_REMAINS);
    Bucket *bucket = store_read_bucket(store, OLD);
    cr_expect_str_eq(bucket->best.reproducer.script.data, "a longer script");
    cr_expect_str_eq(bucket->best.build, "");
    cr_assert_eq(arrlen(bucket->others), 1);
    cr_expect_str_eq(bucket->others[0].build, "0123456789abcdef");
    buckets_free(bucket);
}

Test(retarget, a_doubt_about_any_of_its_reproducers_keeps_a_crash_open)
{
    deliver_one(crash(OLD, CRASH_MEMORY_READ, "a longer script", RUNS));
    new_build.quiet_retests = 2;
    new_build.doubt = "exits";
    new_build.sure_of = "script";
    cr_expect_eq(move("new", RUNS), FATE_UNKNOWN);
    expect_retest("On test 2.0 the script exits");
}

Test(retarget, another_bug_that_any_of_its_reproducers_hits_is_listed)
{
    deliver_one(crash(OLD, CRASH_MEMORY_READ, "a longer script", RUNS));
    new_build.quiet_retests = 1;
    cr_expect_eq(move("new", RUNS), FATE_UNKNOWN);
    expect_state(OTHER, "new");
}

Test(retarget, every_script_of_a_flaky_crash_is_tried)
{
    deliver_one(crash(OLD, CRASH_MEMORY_READ, "a longer script", 0));
    new_build.quiet_retests = 1;
    new_build.shares_frames = true;
    cr_expect_eq(move("new", 0), FATE_REMAINS);
}

Test(retarget, a_crash_that_the_corpus_hits_is_not_fixed)
{
    new_build.quiet_retests = 1;
    arrput(new_build.found, crash(OLD, CRASH_MEMORY_READ, "a program of the corpus", RUNS));
    cr_expect_eq(move("new", RUNS), FATE_REMAINS);
    Bucket *bucket = store_read_bucket(store, OLD);
    cr_expect_str_eq(bucket->best.reproducer.script.data, "a program of the corpus");
    cr_expect(strcmp(bucket->state, "new") == 0 && bucket->hits == 1);
    buckets_free(bucket);
}

Test(retarget, a_crash_that_comes_back_waits_for_the_webhook)
{
    new_build.shares_frames = true;
    cr_expect_eq(move("fixed", RUNS), FATE_CAME_BACK);
    AUTO_ARRAY Notice *queue = store_read_webhook_queue(store);
    cr_expect(arrlen(queue) == 1 && queue[0].bucket == OLD && queue[0].event == EVENT_CAME_BACK);
}

/* Of two attributes, or of one if the other is NULL. */
static Record description(const char *type, const char *first, const char *second)
{
    Record record = {RECORD_TYPE, .type = {string_copy(type)}};
    arrput(record.type.attributes, (AttributeRecord){attribute_key_make(type, "method", first)});
    if (second)
        arrput(record.type.attributes,
               (AttributeRecord){attribute_key_make(type, "method", second)});
    return record;
}

Test(retarget, an_attribute_is_gone_only_if_reflection_shows_it)
{
    deliver_one(description(GLOBAL_SCOPE, "Kept", "Removed"));
    deliver_one(description("Kept", "old", "lasting"));
    deliver_one(description("Removed", "size", NULL));
    deliver_one(description("Class#Removed", "new", NULL));
    deliver_one(description("MadeBySeed", "size", NULL));
    arrput(new_build.found, description(GLOBAL_SCOPE, "Kept", NULL));
    arrput(new_build.found, description("Kept", "lasting", "novel"));
    move("new", RUNS);
    cr_expect(result.gone_attributes == 4 && result.new_attributes == 1);
    cr_expect(store_find_attribute(store, &(AttributeKey){"MadeBySeed", "method", "size"}).known);
}
