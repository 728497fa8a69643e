#include <criterion/criterion.h>
#include <pthread.h>

#include "common/containers.h"
#include "worker/sync/record_log.h"

static void set_total(RecordLog *record_log, const char *name, uint64_t chosen)
{
    Counters totals = {0};
    arrput(totals.attributes, ((AttributeCount){attribute_key_make("", "", name), chosen}));
    record_log_set_totals(record_log, &totals);
}

Test(record_log, gives_each_reader_the_totals_that_it_has_not_seen)
{
    RecordLog *record_log = record_log_new();
    uint64_t early = 0, late = 0;
    Counters totals;
    set_total(record_log, "push", 1);
    set_total(record_log, "pop", 2);
    cr_assert(record_log_totals(record_log, &early, &totals));
    counters_free(&totals);
    cr_assert_not(record_log_totals(record_log, &early, &totals));

    set_total(record_log, "pop", 3);
    cr_assert(record_log_totals(record_log, &early, &totals));
    cr_assert(arrlen(totals.attributes) == 1 && totals.attributes[0].chosen == 3);
    counters_free(&totals);
    cr_assert(record_log_totals(record_log, &late, &totals));
    cr_assert_eq(arrlen(totals.attributes), 2);
    counters_free(&totals);
    record_log_free(record_log);
}

Test(record_log, frees_a_record_once_every_reader_has_moved_on)
{
    RecordLog *record_log = record_log_new();
    RecordLogPlace early = {0}, late = {0};
    record_log_add_reader(record_log);
    record_log_add_reader(record_log);
    cr_assert_null(record_log_next(record_log, &early));
    record_log_add(record_log, &(Record){RECORD_PROGRAM, .program = {7}});
    record_log_add(record_log, &(Record){RECORD_CRASH, .crash = {8}});
    cr_assert_eq(record_log_next(record_log, &early)->program.id, 7);
    cr_assert_eq(record_log_next(record_log, &early)->crash.bucket, 8);
    cr_assert_null(record_log_next(record_log, &early));
    cr_assert_eq(record_log_next(record_log, &late)->program.id, 7);
    cr_assert_eq(record_log_unread_programs(record_log), 1);
    cr_assert_eq(record_log_next(record_log, &late)->crash.bucket, 8);
    cr_assert_eq(record_log_unread_programs(record_log), 0);
    record_log_free(record_log);
}

enum { THREADS = 4, RECORDS_EACH = 20 * 1000 };

static void *add_and_read(void *record_log)
{
    RecordLogPlace place = {0};
    uint64_t added = 0, sum = 0;
    for (size_t read = 0; read < (size_t)THREADS * RECORDS_EACH;) {
        if (added < RECORDS_EACH)
            record_log_add(record_log, &(Record){RECORD_PROGRAM, .program = {++added}});
        for (const Record *record; (record = record_log_next(record_log, &place)); read++)
            sum += record->program.id;
    }
    cr_expect_eq(sum, THREADS * added * (added + 1) / 2);
    return NULL;
}

Test(record_log, gives_every_thread_every_record_while_all_add)
{
    RecordLog *record_log = record_log_new();
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        record_log_add_reader(record_log);
    for (size_t i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, add_and_read, record_log), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    cr_assert_eq(record_log_unread_programs(record_log), 1);
    record_log_free(record_log);
}
