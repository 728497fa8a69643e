#include <criterion/criterion.h>
#include <pthread.h>

#include "common/containers.h"
#include "worker/sync/record_log.h"

static void set_total(Replica *replica, const char *name, uint64_t chosen)
{
    Counters totals = {0};
    arrput(totals.attributes, ((AttributeCount){attribute_key_make("", "", name), chosen}));
    replica_set_totals(replica, &totals);
}

Test(replica, gives_each_reader_the_totals_that_it_has_not_seen)
{
    Replica *replica = replica_new();
    uint64_t early = 0, late = 0;
    Counters totals;
    set_total(replica, "push", 1);
    set_total(replica, "pop", 2);
    cr_assert(replica_totals(replica, &early, &totals));
    counters_free(&totals);
    cr_assert_not(replica_totals(replica, &early, &totals));

    set_total(replica, "pop", 3);
    cr_assert(replica_totals(replica, &early, &totals));
    cr_assert(arrlen(totals.attributes) == 1 && totals.attributes[0].chosen == 3);
    counters_free(&totals);
    cr_assert(replica_totals(replica, &late, &totals));
    cr_assert_eq(arrlen(totals.attributes), 2);
    counters_free(&totals);
    replica_free(replica);
}

Test(replica, frees_a_record_once_every_reader_has_moved_on)
{
    Replica *replica = replica_new();
    ReplicaPlace early = {0}, late = {0};
    replica_add_reader(replica);
    replica_add_reader(replica);
    cr_assert_null(replica_next(replica, &early));
    replica_add(replica, &(Record){RECORD_PROGRAM, .program = {7}});
    replica_add(replica, &(Record){RECORD_CRASH, .crash = {8}});
    cr_assert_eq(replica_next(replica, &early)->program.id, 7);
    cr_assert_eq(replica_next(replica, &early)->crash.bucket, 8);
    cr_assert_null(replica_next(replica, &early));
    cr_assert_eq(replica_next(replica, &late)->program.id, 7);
    cr_assert_eq(replica_unread_programs(replica), 1);
    cr_assert_eq(replica_next(replica, &late)->crash.bucket, 8);
    cr_assert_eq(replica_unread_programs(replica), 0);
    replica_free(replica);
}

enum { THREADS = 4, RECORDS_EACH = 20 * 1000 };

static void *add_and_read(void *replica)
{
    ReplicaPlace place = {0};
    uint64_t added = 0, sum = 0;
    for (size_t read = 0; read < (size_t)THREADS * RECORDS_EACH;) {
        if (added < RECORDS_EACH)
            replica_add(replica, &(Record){RECORD_PROGRAM, .program = {++added}});
        for (const Record *record; (record = replica_next(replica, &place)); read++)
            sum += record->program.id;
    }
    cr_expect_eq(sum, THREADS * added * (added + 1) / 2);
    return NULL;
}

Test(replica, gives_every_thread_every_record_while_all_add)
{
    Replica *replica = replica_new();
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        replica_add_reader(replica);
    for (size_t i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, add_and_read, replica), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    cr_assert_eq(replica_unread_programs(replica), 1);
    replica_free(replica);
}
