/* Crashes that wait for triage. */
#include <criterion/criterion.h>

#include "common/containers.h"
#include "master/campaign/retarget.h"
#include "master/store/crashes.h"
#include "master/store/database.h"
#include "tests/unit/master/fixture.h"

TestSuite(pending, .init = fixture_open, .fini = fixture_close);

enum { BUCKET = 77, PENDING_MAX = 4096 };

static Record pending(uint64_t key, uint64_t dedup_key, const char *script)
{
    return (Record){RECORD_PENDING_CRASH,
                    .pending = {key, 0, dedup_key, crash(0, CRASH_MEMORY_READ, script, 0).crash}};
}

static Record triaged(uint64_t key)
{
    return (Record){RECORD_PENDING_CRASH, .pending = {key, BUCKET}};
}

static uint64_t waiting(void)
{
    return campaign_stats(campaign)->pending_crashes;
}

Test(pending, the_first_of_a_key_outlasts_the_master_and_reaches_a_later_worker)
{
    deliver_one(pending(1, 10, "first"));
    deliver_one(pending(1, 10, "second"));
    reopen_campaign();
    cr_assert(waiting() == 1 && progress()->crashes == 0);
    Record *records = records_for_a_newcomer();
    cr_assert_eq(arrlen(records), 1);
    cr_assert_str_eq(records[0].pending.seen.reproducer.script.data, "first");
    records_free(records);
}

Test(pending, a_triaged_one_is_not_revived_by_a_late_copy)
{
    deliver_one(pending(1, 10, "script"));
    deliver_one(triaged(1));
    deliver_one(triaged(1));
    deliver_one(pending(1, 10, "script"));
    deliver_one(triaged(2));
    deliver_one(pending(2, 10, "comes after its triage"));
    cr_assert_eq(waiting(), 0);
    Record *records = records_for_a_newcomer();
    cr_assert_eq(arrlen(records), 2);
    array_each (record, records)
        cr_assert(record->pending.bucket == BUCKET && !record->pending.seen.reproducer.script.size);
    records_free(records);
}

static uint64_t number(const char *sql)
{
    uint64_t result = query_number(campaign_borrow_store(campaign), sql, NULL);
    campaign_return_store(campaign);
    return result;
}

Test(pending, its_hit_counts_once_and_from_when_it_was_seen)
{
    Record stale = triaged(2);
    stale.pending.is_stale = true;
    deliver_one(pending(1, 10, "script"));
    deliver_one(pending(2, 20, "of an earlier build"));
    deliver_one(crash(BUCKET, CRASH_MEMORY_READ, "script", 3));
    number("UPDATE pending_crashes SET second = 5 * key");
    number("UPDATE crashes SET second = 90");
    deliver_one(triaged(1));
    deliver_one(triaged(1));
    deliver_one(stale);
    cr_expect_eq(number("SELECT hits FROM crashes"), 1);
    cr_expect_eq(number("SELECT second FROM crashes"), 5);
}

Test(pending, many_alike_leave_room_for_a_crash_that_looks_new)
{
    Record *alike = NULL, *different = NULL;
    for (uint64_t i = 1; i <= PENDING_MAX; i++) {
        arrput(alike, pending(i, 0, "alike"));
        arrput(different, pending(PENDING_MAX + i, i, "different"));
    }
    deliver_all(alike);
    cr_assert_eq(waiting(), PENDING_MAX / 2);
    deliver_all(different);
    cr_assert_eq(waiting(), PENDING_MAX);
}

Test(pending, old_triaged_ones_are_forgotten_and_waiting_ones_never)
{
    deliver_one(pending(1, 10, "waits"));
    deliver_one(triaged(3));
    deliver_one(triaged(2));
    store_forget_triaged(campaign_borrow_store(campaign), 1);
    campaign_return_store(campaign);
    Record *records = records_for_a_newcomer();
    cr_assert(arrlen(records) == 2 && records[0].pending.key == 1 && records[1].pending.key == 2);
    records_free(records);
}

Test(pending, one_that_outlasts_its_build_names_that_build)
{
    Error error;
    deliver_one(pending(1, 10, "script"));
    Store *store = campaign_borrow_store(campaign);
    cr_assert(campaign_replace_build(store, &(BuildFacts){"test", "2", "second", "rb"}, &error));
    cr_assert(campaign_replace_build(store, &(BuildFacts){"test", "3", "third", "rb"}, &error));
    campaign_return_store(campaign);
    reopen_campaign();
    Record *records = records_for_a_newcomer();
    cr_assert(waiting() == 1 && arrlen(records) == 1);
    cr_assert_str_eq(records[0].pending.seen.build, "0123456789abcdef");
    records_free(records);
}

Test(pending, a_garbled_one_is_set_aside_and_may_come_again)
{
    deliver_one(pending(1, 10, "script"));
    execute(campaign_borrow_store(campaign), "UPDATE journal SET record = x'05c1'", NULL);
    campaign_return_store(campaign);
    reopen_campaign();
    cr_assert_eq(waiting(), 0);
    deliver_one(pending(1, 10, "script"));
    cr_assert_eq(waiting(), 1);
}

Test(pending, a_program_is_unjudged_until_a_worker_has_shown_it_to_the_oracles)
{
    for (uint64_t id = 1; id <= 2; id++) {
        Record kept = program(id, (int)id, NULL);
        kept.program.is_unjudged = true;
        deliver_one(kept);
    }
    deliver_one((Record){RECORD_PROGRAM, .program = {2}});
    Record *records = records_for_a_newcomer();
    cr_assert_eq(arrlen(records), 2);
    cr_expect(records[0].program.is_unjudged && !records[1].program.is_unjudged);
    cr_expect(records[1].program.id == 2 && arrlen(records[1].program.edges) == 1);
    records_free(records);
}
