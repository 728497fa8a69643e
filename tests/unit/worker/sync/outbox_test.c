#include <criterion/criterion.h>

#include "common/containers.h"
#include "worker/sync/outbox.h"

/* Empties the outbox through batches that must each be fit to send, and counts what came. */
static void drain(Outbox *outbox, size_t records_by_kind[RECORD_KIND_COUNT], uint64_t *chosen)
{
    for (bool more = true; more;) {
        Message message = {MESSAGE_BATCH, .batch = {0}};
        more = outbox_fill(outbox, &message.batch);
        Buffer packed = {0};
        Record *records = NULL;
        Error error;
        cr_assert(message_pack(&message, "", &packed, &error), "%s", error.message);
        cr_assert(records_unpack(&message.batch.records, &records, &error));
        array_each (record, records)
            records_by_kind[record->kind]++;
        array_each (count, message.batch.added.attributes)
            *chosen += count->chosen;
        records_free(records);
        buffer_free(&packed);
        message_free(&message);
    }
}

Test(outbox, spreads_more_counts_than_a_message_holds_over_batches)
{
    enum { ATTRIBUTES = 2 * ATTRIBUTE_COUNTS_MAX, ROUNDS = 2 };
    Outbox *outbox = outbox_new();
    for (int i = 0; i < ROUNDS * ATTRIBUTES; i++) {
        Counters added = {0};
        AttributeKey key = {string_copy(""), string_copy(""), string_format("%d", i % ATTRIBUTES)};
        arrput(added.attributes, ((AttributeCount){key, .chosen = 1}));
        outbox_count(outbox, &added);
    }
    size_t records[RECORD_KIND_COUNT] = {0};
    uint64_t chosen = 0;
    outbox_release_attributes(outbox);
    drain(outbox, records, &chosen);
    cr_assert_eq(chosen, (uint64_t)ROUNDS * ATTRIBUTES);
    outbox_free(outbox);
}

Test(outbox, that_is_full_says_so_and_drops_nothing)
{
    enum { PROGRAMS = 600 };
    Outbox *outbox = outbox_new();
    Record program = {RECORD_PROGRAM, .program = {0}};
    buffer_printf(&program.program.source, "%*s", PROGRAM_SIZE_MAX, "");
    for (int i = 0; i < PROGRAMS; i++)
        outbox_add(outbox, &program);
    outbox_add(outbox, &(Record){RECORD_CRASH, .crash = {0}});
    cr_assert(outbox_is_full(outbox));
    size_t records[RECORD_KIND_COUNT] = {0};
    drain(outbox, records, &(uint64_t){0});
    cr_assert_not(outbox_is_full(outbox));
    cr_assert_eq(records[RECORD_PROGRAM], PROGRAMS);
    cr_assert_eq(records[RECORD_CRASH], 1);
    record_free(&program);
    outbox_free(outbox);
}
