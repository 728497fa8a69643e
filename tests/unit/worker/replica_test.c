#include <criterion/criterion.h>

#include "common/containers.h"
#include "worker/replica.h"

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

Test(replica, frees_a_program_once_every_reader_has_had_it)
{
    Replica *replica = replica_new();
    ReplicaPlace early = {0}, late = {0};
    replica_add_reader(replica);
    replica_add_reader(replica);
    replica_add(replica, &(Record){RECORD_PROGRAM, .program = {7}});
    cr_assert_eq(replica_next(replica, &early)->program.id, 7);
    cr_assert_null(replica_next(replica, &early));
    cr_assert_eq(replica_next(replica, &late)->program.id, 7);
    cr_assert_eq(replica_unread_programs(replica), 1);
    cr_assert_null(replica_next(replica, &late));
    cr_assert_eq(replica_unread_programs(replica), 0);
    replica_free(replica);
}
