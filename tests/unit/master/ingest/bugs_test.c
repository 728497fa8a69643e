/* Which buckets are one bug, and what becomes of their ids and marks. */
#include "master/store/bugs.h"

#include <criterion/criterion.h>

#include "common/containers.h"
#include "master/campaign/retarget.h"
#include "proto/crash.h"
#include "tests/unit/master/fixture.h"

TestSuite(bugs, .init = fixture_open, .fini = fixture_close);

enum { CAUSE = 100, OTHER_CAUSE = 200, RUNS = 3 };

static Record examined(uint64_t bucket, uint64_t cause, const char *script)
{
    Record record = crash(bucket, CRASH_NULL_DEREFERENCE, script, RUNS);
    record.crash.attempts = RUNS;
    record.crash.cause = (Cause){true, cause};
    return record;
}

/* The campaign's own, which no other thread uses here. */
static Store *store(void)
{
    Store *borrowed = campaign_borrow_store(campaign);
    campaign_return_store(campaign);
    return borrowed;
}

/* Each bucket's bug, from bucket 1 on. */
static void expect_bugs(const char *expected)
{
    AUTO_BUFFER Buffer found = {0};
    for (uint64_t bucket = 1; bucket <= strlen(expected); bucket++)
        buffer_printf(&found, "%d", (int)store_find_bug(store(), crash_id(bucket).text));
    cr_expect_str_eq(found.data, expected);
}

static void expect_mark(uint64_t key, const char *state, const char *link)
{
    Bucket *bucket = store_read_bucket(store(), key);
    cr_expect_str_eq(bucket->state, state);
    cr_expect_str_eq(bucket->link, link);
    buckets_free(bucket);
}

static size_t count_notices(CrashEvent event)
{
    AUTO_ARRAY Notice *notices = store_read_webhook_queue(store());
    size_t count = 0;
    array_each (notice, notices)
        count += notice->event == event;
    return count;
}

Test(bugs, one_cause_is_one_bug_with_the_best_script_and_the_worst_class)
{
    store_start_webhook_queue(store());
    Record worst = examined(2, CAUSE, "the longest");
    worst.crash.class = CRASH_MEMORY_WRITE;
    deliver_one(examined(1, CAUSE, "longer"));
    deliver_one(worst);
    deliver_one(examined(3, CAUSE, "short"));
    deliver_one(examined(4, OTHER_CAUSE, "a"));
    deliver_one(examined(5, 0, "b"));
    deliver_one(examined(6, 0, "c"));
    expect_bugs("111456");
    cr_expect_eq(progress()->crashes, 4);
    cr_expect_eq(store_count_crashes(store()).open, 4);
    cr_expect_eq(count_notices(EVENT_NEW), 4);
    Bug bug = store_read_bug(store(), 1);
    cr_expect_str_eq(bug.members->best.reproducer.script.data, "short");
    cr_expect_eq(bug_worst_member(&bug)->best.class, CRASH_MEMORY_WRITE);
    bug_free(&bug);
}

Test(bugs, no_two_titles_are_alike)
{
    const char *const places[] = {"f", "g", "g"};
    const char *const titles[] = {"null dereference in T.m", "null dereference in T.m (g)",
                                  "null dereference in T.m (0000000003)"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        Record record = examined(i + 1, 0, "script");
        record.crash.cause.call = string_copy("T.m");
        arrput(record.crash.frames, string_copy(places[i]));
        deliver_one(record);
    }
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        Bug bug = store_read_bug(store(), i + 1);
        cr_expect_str_eq(bug.title, titles[i]);
        bug_free(&bug);
    }
}

Test(bugs, a_new_member_gets_the_mark)
{
    deliver_one(examined(1, CAUSE, "a"));
    store_set_state(store(), 1, "reported", "https://example.org/1", 0);
    deliver_one(examined(2, CAUSE, "b"));
    expect_mark(2, "reported", "https://example.org/1");
}

Test(bugs, crashes_that_were_stored_without_a_cause_keep_their_ids_and_marks)
{
    const char *const scripts[] = {"a", "b", "c", "d"};
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        deliver_one(crash(i + 1, CRASH_NULL_DEREFERENCE, scripts[i], RUNS));
    store_set_state(store(), 2, "reported", "https://example.org/2", 0);
    store_set_state(store(), 3, "duplicate", NULL, 2);
    store_set_state(store(), 4, "ignored", NULL, 0);
    uint64_t first_as_new = 0;
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        Record record = crash(i + 1, CRASH_NULL_DEREFERENCE, scripts[i], RUNS);
        crash_set_cause(&record.crash, (Cause){true, CAUSE, i + 1});
        first_as_new = i == 0 ? record.crash.bucket : first_as_new;
        deliver_one(record);
    }
    expect_bugs("2224");
    expect_mark(1, "reported", "https://example.org/2");
    expect_mark(3, "reported", "https://example.org/2");
    expect_mark(4, "ignored", "");
    cr_expect_eq(store_resolve_alias(store(), first_as_new), 1);
    cr_expect_eq(progress()->crashes, 2);
}

Test(bugs, a_link_outlasts_a_join_to_a_bug_that_has_none)
{
    deliver_one(examined(1, 0, "a"));
    deliver_one(examined(2, 0, "longer"));
    store_set_state(store(), 2, "duplicate", "https://example.org/2", 1);
    cr_assert(store_join_bugs(store(), 1, 2));
    expect_mark(1, "new", "https://example.org/2");
}

Test(bugs, a_function_s_own_bug_is_apart_from_a_stored_crash_that_only_shows_there)
{
    deliver_one(crash(1, CRASH_NULL_DEREFERENCE, "half made", RUNS));
    store_set_state(store(), 1, "ignored", NULL, 0);
    Record stored = crash(1, CRASH_NULL_DEREFERENCE, "half made", RUNS);
    crash_set_cause(&stored.crash, (Cause){true, CAUSE, 1});
    uint64_t as_new = stored.crash.bucket;
    deliver_one(stored);
    deliver_one(examined(1, 0, "own"));
    deliver_one(examined(1, 0, "own again"));
    cr_expect_eq(progress()->crashes, 2);
    cr_expect_eq(store_resolve_alias(store(), as_new), 1);
    expect_mark(1, "ignored", "");
    expect_mark(store_resolve_alias(store(), 1), "new", "");
}

Test(bugs, a_fixed_bug_comes_back_with_a_crash_that_is_examined_late)
{
    deliver_one(examined(1, CAUSE, "a"));
    store_set_fixed(store(), 1);
    deliver_one(crash(2, CRASH_NULL_DEREFERENCE, "b", RUNS));
    deliver_one(examined(2, CAUSE, "b"));
    cr_expect_eq(progress()->crashes, 1);
    cr_expect_eq(store_count_crashes(store()).open, 1);
}

Test(bugs, what_is_split_off_stays_apart_until_it_is_joined)
{
    for (uint64_t bucket = 1; bucket <= 3; bucket++)
        deliver_one(examined(bucket, CAUSE, "script"));
    store_split_off(store(), 1);
    deliver_one(examined(4, CAUSE, "script"));
    expect_bugs("1222");
    cr_expect_eq(progress()->crashes, 2);
    store_set_state(store(), 1, "ignored", NULL, 0);
    store_set_state(store(), 2, "reported", NULL, 0);
    cr_expect_not(store_join_bugs(store(), 1, 2));
    store_set_state(store(), 1, "new", NULL, 0);
    cr_expect(store_join_bugs(store(), 1, 2));
    expect_bugs("1111");
    expect_mark(1, "reported", "");
}

static bool collect(void *context, Record **found, Counters *counters, Error *error)
{
    (void)context, (void)found, (void)counters, (void)error;
    return true;
}

static bool retest(void *context, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                   Error *error)
{
    (void)context, (void)doubt, (void)error;
    if (strcmp(old->reproducer.script.data, "stays") == 0)
        *now = crash(old->bucket, old->class, "stays", RUNS).crash;
    return true;
}

static void note(void *context, const CrashRecord *old, Fate fate, const char *doubt)
{
    (void)doubt;
    buffer_printf(context, "%d %s;", (int)old->bucket, fate == FATE_FIXED ? "fixed" : "remains");
}

Test(bugs, a_build_that_fixes_some_members_splits_the_bug)
{
    const char *const scripts[] = {"goes", "stays", "goes", "stays"};
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        deliver_one(examined(i + 1, CAUSE, scripts[i]));
    AUTO_BUFFER Buffer notes = {0};
    BuildFacts build = {"test", "2.0", "fedcba9876543210", "rb", TEST_EDGES, .commit = "abc"};
    RetargetResult result;
    Error error;
    cr_assert(campaign_retarget(store(), &build,
                                &(Retester){&notes, NULL, collect, retest, NULL, note}, &result,
                                &error),
              "%s", error.message);
    reopen_campaign();
    cr_expect_str_eq(notes.data, "1 fixed;2 remains;");
    cr_expect_eq(count_notices(EVENT_FIXED), 1);
    cr_expect_eq(progress()->crashes, 2);
    deliver_one(examined(5, CAUSE, "later"));
    expect_bugs("12122");
    expect_mark(3, "fixed", "");
    expect_mark(5, "new", "");
}
