/* Which reproducers a bucket keeps. */
#include <criterion/criterion.h>

#include "common/containers.h"
#include "master/store/crashes.h"
#include "tests/unit/master/fixture.h"

TestSuite(reproducers, .init = fixture_open, .fini = fixture_close);

enum { BUCKET = 1, RUNS = 3 };

static void add(const char *script, uint32_t reproduced, const char *freed_by)
{
    Record record = crash(BUCKET, CRASH_MEMORY_WRITE, script, reproduced);
    arrput(record.crash.free_stack, string_copy(freed_by));
    deliver_one(record);
}

static void expect_scripts(const char *expected)
{
    Bucket *bucket = store_read_bucket(campaign_borrow_store(campaign), BUCKET);
    campaign_return_store(campaign);
    Buffer scripts = {0};
    buffer_add_string(&scripts, bucket->best.reproducer.script.data);
    array_each (other, bucket->others)
        buffer_printf(&scripts, " %s", other->reproducer.script.data);
    cr_expect_str_eq(scripts.data, expected);
    buffer_free(&scripts);
    buckets_free(bucket);
}

Test(reproducers, each_script_is_kept_once_and_the_best_comes_first)
{
    const char *const scripts[] = {"ccc", "a", "ccc", "bb", "a"};
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        add(scripts[i], RUNS, "clear");
    reopen_campaign();
    expect_scripts("a bb ccc");
    cr_expect_eq(progress()->crashes, 1);
}

Test(reproducers, a_script_counts_again_with_other_run_options)
{
    const char *const variants[] = {"", "sanitized", "stock"};
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        Record record = crash(BUCKET, CRASH_MEMORY_WRITE, "a", RUNS);
        record.crash.reproducer.options.variant = string_copy(variants[i]);
        deliver_one(record);
    }
    expect_scripts("a a");
}

Test(reproducers, one_with_stacks_of_its_own_outlasts_any_number_of_shorter_ones)
{
    add("early-and-long", RUNS, "shrink");
    for (char script[] = "a"; *script <= 'z'; ++*script)
        add(script, RUNS, "clear");
    add("late-and-longer", RUNS, "replace");
    expect_scripts("a early-and-long late-and-longer b c d e f");
}

Test(reproducers, those_that_do_not_replay_are_kept_until_one_does)
{
    add("flaky", 0, "clear");
    add("also-flaky", 0, "shrink");
    expect_scripts("flaky also-flaky");
    add("one-that-replays", RUNS, "clear");
    add("late", 0, "replace");
    expect_scripts("one-that-replays");
}
