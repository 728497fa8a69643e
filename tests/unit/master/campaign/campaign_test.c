#include <criterion/criterion.h>
#include <signal.h>
#include <sys/resource.h>

#include "common/clock.h"
#include "common/containers.h"
#include "master/store/maintenance.h"
#include "tests/unit/master/fixture.h"

TestSuite(campaign, .init = fixture_open, .fini = fixture_close);

static void count(uint64_t worker, uint64_t number, uint64_t execs)
{
    Message answer = deliver((Batch){.worker = worker, .number = number, .added = {execs}}, NULL);
    cr_assert_eq(answer.ack.number, number);
    message_free(&answer);
}

/* Returns how many records the next page has. */
static size_t read_page(uint64_t worker, Cursor *cursor, bool *more)
{
    static uint64_t number = 1000;
    Message answer =
        deliver((Batch){.worker = worker, .number = ++number, .cursor = *cursor}, NULL);
    Record *records;
    Error error;
    cr_assert(records_unpack(&answer.ack.records, &records, &error), "%s", error.message);
    size_t size = arrlenu(records);
    *cursor = answer.ack.cursor;
    *more = answer.ack.more;
    records_free(records);
    message_free(&answer);
    return size;
}

Test(campaign, counts_a_resent_batch_once_even_after_a_restart)
{
    count(7, 1, 100);
    count(7, 1, 100);
    count(8, 1, 10);
    cr_assert_eq(progress()->execs, 110);
    reopen_campaign();
    count(7, 1, 100);
    cr_assert_eq(progress()->execs, 110);
    count(7, 2, 1);
    cr_assert_eq(progress()->execs, 111);
}

Test(campaign, takes_the_records_of_a_number_that_comes_again_and_moves_no_cursor)
{
    count(7, 1, 100);
    deliver_one(program(1, 1, NULL));
    Record *records = NULL;
    arrput(records, program(2, 2, NULL));
    Message answer = deliver((Batch){.worker = 7, .number = 1, .added = {5}}, records);
    cr_assert(progress()->corpus == 2 && progress()->execs == 100);
    cr_assert(answer.ack.more && answer.ack.cursor.records == 0);
    message_free(&answer);
}

/* Returns the last batch that the master says it has. */
static uint64_t expect_going_back(uint64_t worker, uint64_t acknowledged, uint64_t joined_at)
{
    uint64_t execs = progress()->execs;
    Message answer = deliver((Batch){.worker = worker,
                                     .number = acknowledged + 1,
                                     .added = {1},
                                     .acknowledged = acknowledged,
                                     .joined_at = joined_at},
                             NULL);
    cr_assert(answer.ack.went_back && progress()->execs == execs);
    return answer.ack.number;
}

Test(campaign, takes_no_batch_that_follows_one_which_it_lacks)
{
    count(7, 3, 1);
    cr_assert_eq(expect_going_back(7, 9, 0), 3);
    cr_assert_eq(expect_going_back(7, 9, 0), 3, "an ack may be lost");
    cr_assert_eq(expect_going_back(8, 9, 0), 0);
}

Test(campaign, tells_a_worker_that_it_has_forgotten_from_one_that_it_never_knew)
{
    Message left = deliver((Batch){.worker = 7, .number = 1, .leaving = true}, NULL);
    store_forget_workers(campaign_borrow_store(campaign), 0);
    campaign_return_store(campaign);
    Message back = deliver((Batch){.worker = 7, .number = 2, .acknowledged = 1}, NULL);
    cr_assert_not(back.ack.went_back);
    cr_assert_eq(expect_going_back(8, 1, progress()->microseconds + 1), 0);
    message_free(&left);
    message_free(&back);
}

Test(campaign, keeps_a_program_only_for_a_new_edge_type_or_key)
{
    const struct {
        const char *type;
        uint64_t novelty;
        int edge;
        bool raises, kept;
    } cases[] = {
        {"Array", .edge = 1, .kept = true},
        {"Array", .edge = 1},
        {"Array", .edge = 2, .kept = true},
        {"Hash", .edge = 1, .kept = true},
        {"", .edge = 1},
        {"Range", .edge = 1, .raises = true},
        {"Range", .edge = 3, .raises = true, .kept = true},
        {"Array", .novelty = 9, .edge = 1, .kept = true},
        {"Array", .novelty = 9, .edge = 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t before = progress()->corpus;
        Record record = program(i, cases[i].edge, cases[i].type);
        record.program.novelty = cases[i].novelty;
        record.program.raises = cases[i].raises;
        deliver_one(record);
        cr_assert_eq(progress()->corpus - before, cases[i].kept, "case %zu", i);
        reopen_campaign();
    }
    cr_assert_eq(progress()->edges, 3);
    cr_assert_eq(progress()->types, 2);
}

Test(campaign, counts_a_signature_once)
{
    static const char *const results[] = {"Integer", "Integer", "Float"};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        deliver_one((Record){RECORD_SIGNATURE,
                             .signature = {attribute_key_make("Array", "method", "first"),
                                           string_copy("Array"), NULL, string_copy(results[i])}});
    cr_assert_eq(campaign_stats(campaign)->signatures, 2);
    cr_assert_eq(campaign_stats(campaign)->attributes, 1);
}

Test(campaign, hands_finds_to_the_other_workers_in_pages)
{
    enum { PROGRAMS = 30, FINDER = 1, READER = 2 };
    for (int i = 0; i < PROGRAMS; i++) {
        Record record = program((uint64_t)i, i, NULL);
        buffer_printf(&record.program.encoding, "%*s", PROGRAM_SIZE_MAX, "");
        deliver_one(record);
    }
    bool more = true;
    size_t records = 0, pages = 0;
    Cursor cursor = {0};
    for (; more; pages++)
        records += read_page(READER, &cursor, &more);
    cr_assert_eq(records, PROGRAMS);
    cr_assert_gt(pages, 1);
    cr_assert_eq(read_page(READER, &cursor, &more), 0);
    cr_assert_eq(read_page(FINDER, &(Cursor){0}, &more), 0);
    cursor.epoch++;
    cr_assert_gt(read_page(READER, &cursor, &more), 0, "another epoch starts again");
}

Test(campaign, sums_counts_over_workers_and_sends_only_what_changed)
{
    Counters added = {0};
    arrput(added.attributes, ((AttributeCount){{"Array", "method", "pop"}, .chosen = 5}));
    Message first = deliver((Batch){.worker = 1, .number = 1, .added = added}, NULL);
    Batch batch = {.worker = 2, .number = 1, .wants_totals = true, .added = added};
    Message second = deliver(batch, NULL);
    cr_assert_eq(arrlen(second.ack.totals.attributes), 1);
    cr_assert_eq(second.ack.totals.attributes[0].chosen, 10);
    batch = (Batch){.worker = 2, .number = 2, .wants_totals = true, .cursor = second.ack.cursor};
    Message third = deliver(batch, NULL);
    cr_assert_eq(arrlen(third.ack.totals.attributes), 0);
    arrfree(added.attributes);
    message_free(&first);
    message_free(&second);
    message_free(&third);
}

Test(campaign, forgets_workers_that_leave_or_fall_silent)
{
    static const uint64_t minute = UINT64_C(60) * 1000 * 1000;
    count(1, 1, 1);
    count(2, 1, 1);
    Message answer = deliver((Batch){.worker = 1, .number = 2, .leaving = true}, NULL);
    message_free(&answer);
    cr_assert_eq(progress()->workers, 1);
    Error error;
    cr_assert(campaign_commit(campaign, NULL, clock_microseconds() + minute, &error));
    cr_assert_eq(progress()->workers, 0);
    cr_assert_eq(progress()->execs, 2);
}

Test(campaign, refuses_an_edge_that_its_build_lacks)
{
    Error error;
    RpcExchange exchange = {{MESSAGE_BATCH}};
    arrput(exchange.records, program(1, TEST_EDGES - 1, NULL));
    cr_assert(campaign_check(campaign, &exchange, &error));
    arrput(exchange.records, program(2, TEST_EDGES, NULL));
    cr_assert_not(campaign_check(campaign, &exchange, &error));
    records_free(exchange.records);
}

Test(campaign, takes_a_batch_again_that_it_could_not_write)
{
    RpcExchange exchange = {
        {MESSAGE_BATCH, .batch = {.worker_name = "", .number = 1, .added = {5}}}};
    RpcExchange **group = NULL;
    arrput(group, &exchange);
    arrput(exchange.records, program(1, 1, NULL));
    struct rlimit usual;
    Error error;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    bool saved = campaign_commit(campaign, group, clock_microseconds(), &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert_not(saved);
    cr_assert(progress()->execs == 0 && progress()->corpus == 0);
    message_free(&exchange.reply);
    arrfree(group);

    Message answer = deliver(exchange.request.batch, exchange.records);
    message_free(&answer);
    reopen_campaign();
    cr_assert(progress()->execs == 5 && progress()->corpus == 1 && progress()->edges == 1);
}
