/* What keeps a campaign small over months. */
#include <criterion/criterion.h>
#include <sys/stat.h>

#include "common/containers.h"
#include "master/api/snapshot.h"
#include "master/store/database.h"
#include "master/store/maintenance.h"
#include "tests/unit/master/fixture.h"

TestSuite(growth, .init = fixture_open, .fini = fixture_close);

static Error error;

/* It reaches the edges from `first` to `last`. */
static Record spanning(uint64_t id, uint32_t first, uint32_t last, uint32_t microseconds)
{
    Record record = program(id, NO_EDGE, NULL);
    buffer_add_string(&record.program.encoding, "encoding");
    record.program.microseconds = microseconds;
    for (uint32_t edge = first; edge <= last; edge++)
        arrput(record.program.edges, edge);
    return record;
}

Test(growth, culls_a_program_once_cheaper_ones_reach_all_its_edges)
{
    deliver_one(spanning(1, 10, 11, 900));
    deliver_one(spanning(2, 9, 10, 100));
    deliver_one(spanning(3, 11, 12, 2000));
    cr_assert_eq(campaign_stats(campaign)->culled, 0);
    reopen_campaign();
    deliver_one(spanning(4, 11, 13, 1000));
    deliver_one(spanning(5, 11, 14, 100));
    cr_assert_eq(campaign_stats(campaign)->culled, 3);
    deliver_one(spanning(1, 10, 20, 900));
    Record *records = records_for_a_newcomer();
    cr_assert(arrlen(records) == 2 && records[0].program.id == 2 && records[1].program.id == 5);
    cr_assert(progress()->corpus == 5 && progress()->edges == 6);
    records_free(records);
}

Test(growth, keeps_the_source_of_a_rare_type_and_a_parent_that_only_a_raiser_covers)
{
    Record source = spanning(1, 1, 1, 900), raiser = spanning(3, 5, 6, 1);
    arrput(source.program.types, string_copy("Rare"));
    raiser.program.raises = true;
    deliver_one(source);
    deliver_one(spanning(2, 5, 5, 900));
    deliver_one(raiser);
    deliver_one(spanning(4, 1, 2, 1));
    cr_assert_eq(campaign_stats(campaign)->culled, 0);
}

Test(growth, leaves_common_edges_out_of_records_and_still_tells_of_every_edge)
{
    enum { PROGRAMS = 100 };
    for (uint32_t i = 0; i < PROGRAMS; i++)
        deliver_one(spanning(i + 1, 0, i, 100));
    bool told[PROGRAMS] = {0};
    Record *records = records_for_a_newcomer();
    array_each (record, records)
        array_each (edge, record->program.edges)
            told[*edge] = true;
    cr_assert_null(memchr(told, false, sizeof told));
    cr_assert_lt(arrlen(arrlast(records).program.edges), PROGRAMS / 2);
    records_free(records);
}

Test(growth, thins_out_the_middle_of_the_timeline)
{
    enum { STEP = 5, DAY = 24 * 3600, END = 4 * DAY };
    Store *store = campaign_borrow_store(campaign);
    store_begin(store);
    for (uint64_t second = STEP; second <= END; second += STEP) {
        store_add_timeline_point(store, second, &(Stats){0});
        if (second % (DAY / 4) == 0)
            store_thin_timeline(store, second);
    }
    static const char count[] = "SELECT count(*) FROM timeline WHERE second > ? AND second <= ?";
    cr_expect_lt(query_number(store, count, VALUES(NUMBER(0), NUMBER(END))), 3000);
    cr_expect_eq(query_number(store, count, VALUES(NUMBER(0), NUMBER(600))), 600 / STEP);
    cr_expect_eq(query_number(store, count, VALUES(NUMBER(END - 600), NUMBER(END))), 600 / STEP);
    cr_expect_gt(query_number(store, count, VALUES(NUMBER(DAY), NUMBER(2 * DAY))), 24);
    cr_assert(store_commit(store, &error));
    campaign_return_store(campaign);
}

Test(growth, forgets_a_departed_worker_but_not_its_counts_and_counts_none_twice)
{
    const uint64_t execs = UINT64_C(5) << 32;
    Batch batch = {.worker = 1, .number = 1, .leaving = true};
    batch.cursor.epoch = campaign_stats(campaign)->epoch;
    for (; batch.number <= 2; batch.number++) {
        batch.added.execs = execs;
        Message answer = deliver(batch, NULL);
        message_free(&answer);
    }
    Store *store = campaign_borrow_store(campaign);
    store_forget_workers(store, 0);
    cr_assert_eq(store_high_water(store, 1), 0);
    campaign_return_store(campaign);
    for (batch.number = 2; batch.number <= 3; batch.number++) {
        Message answer = deliver(batch, NULL);
        message_free(&answer);
        cr_assert_eq(progress()->execs, batch.number * execs);
    }
}

static off_t log_size(void)
{
    struct stat status;
    char *log = string_format("%s-wal", store_path);
    cr_assert_eq(stat(log, &status), 0);
    free(log);
    return status.st_size;
}

Test(growth, empties_a_long_log_as_soon_as_its_reader_has_gone)
{
    StoreSnapshot snapshot;
    cr_assert(snapshot_open(&snapshot, folder, "test", &error));
    database_script(campaign_borrow_store(campaign),
                    "CREATE TABLE ballast AS SELECT zeroblob(70000000)");
    campaign_return_store(campaign);
    campaign_maintain(campaign, 0);
    cr_assert_gt(log_size(), 70000000);
    cr_assert(snapshot_close(&snapshot, &error));
    campaign_maintain(campaign, 0);
    cr_assert_eq(log_size(), 0);
}
