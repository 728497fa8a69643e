/* The sync against a real socket, at which a thread plays the master. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <semaphore.h>

#include "common/containers.h"
#include "common/files.h"
#include "proto/join.h"
#include "proto/transport.h"
#include "worker/sync.h"

static const CampaignOffer OFFER = {"test", "build", "", 42};
static const _Atomic uint64_t NEVER = UINT64_MAX;

static char folder[] = "/tmp/specular-sync-XXXXXX", *join_file;
static Listener *listener;
static sem_t called;
static pthread_t master;
static atomic_bool is_full, is_over;
static Message *batches; /* all that came */
static Client *client;
static Channel channel;
static Error error;

static void wake(void *context)
{
    (void)context;
    sem_post(&called);
}

static void answer_call(Call *call)
{
    Message request, answer = {MESSAGE_WELCOME, .welcome = {0}};
    CampaignOffer *offers = NULL;
    Buffer packed = {0};
    Error unused;
    arrput(offers, OFFER);
    answer.welcome.campaigns = offers;
    message_unpack(&request, call_request(call), "token", &unused);
    if (request.kind == MESSAGE_BATCH) {
        arrput(batches, request);
        answer = is_full ? (Message){MESSAGE_REFUSAL, .refusal = {"the disk is full"}}
                         : (Message){MESSAGE_RECEIPT, .receipt = {request.batch.number}};
    } else {
        message_free(&request);
    }
    message_pack(&answer, "", &packed, &unused);
    call_answer(call, &packed);
    buffer_free(&packed);
    arrfree(offers);
}

static void *play_master(void *argument)
{
    while (sem_wait(&called) == 0 && !is_over) {
        Call **calls = listener_take(listener);
        array_each (call, calls)
            answer_call(*call);
        arrfree(calls);
    }
    return argument;
}

static void open_stage(void)
{
    cr_assert(mkdtemp(folder) && setenv("XDG_CACHE_HOME", folder, true) == 0);
    Join join = {string_format("ipc://%s/socket", folder), "token", ""};
    join_file = string_format("%s/join.conf", folder);
    sem_init(&called, 0, 0);
    listener = listener_open(join.address, NULL, wake, NULL, &error);
    cr_assert(listener && join_write(&join, join_file, &error), "%s", error.message);
    free(join.address);
    pthread_create(&master, NULL, play_master, NULL);
    client = client_new(&(ClientPlan){join_file, 1, &NEVER}, &error);
    channel_init(&channel, &OFFER);
}

static void close_stage(void)
{
    channel_free(&channel);
    client_free(client);
    is_over = true;
    wake(NULL);
    pthread_join(master, NULL);
    listener_close(listener);
    array_each (batch, batches)
        message_free(batch);
    arrfree(batches);
    folder_remove(folder, &error);
    free(join_file);
}

TestSuite(sync, .init = open_stage, .fini = close_stage);

/* Batch 1, of 5 executions, is refused; 7 more are counted, and two records found, after it. */
static void work_through_an_outage(void)
{
    is_full = true;
    outbox_count(channel.outbox, &(Counters){.execs = 5});
    cr_assert_eq(sync_batch(client, &channel, false, &error), SYNC_RETRY);
    cr_assert_not_null(strstr(error.message, "the disk is full"), "%s", error.message);
    outbox_add(channel.outbox, &(Record){RECORD_PROGRAM, .program = {1}});
    cr_assert(sync_spool(client, &channel, &error), "%s", error.message);
    outbox_count(channel.outbox, &(Counters){.execs = 7});
    outbox_add(channel.outbox, &(Record){RECORD_CRASH, .crash = {2}});
    cr_assert(sync_spool(client, &channel, &error), "%s", error.message);
    is_full = false;
}

static void expect_counts(size_t call, uint64_t worker, uint64_t number, uint64_t execs)
{
    const Batch *batch = &batches[call].batch;
    cr_expect(batch->worker == worker && batch->number == number && batch->added.execs == execs,
              "call %zu", call);
}

static void expect_one_record(size_t call, RecordKind kind)
{
    Record *records;
    cr_assert(records_unpack(&batches[call].batch.records, &records, &error));
    cr_expect(arrlen(records) == 1 && records[0].kind == kind, "call %zu", call);
    records_free(records);
}

Test(sync, resends_a_batch_unchanged_and_hands_in_the_rest_crashes_first)
{
    work_through_an_outage();
    cr_assert_eq(sync_batch(client, &channel, true, &error), SYNC_MORE);
    cr_assert_eq(sync_batch(client, &channel, true, &error), SYNC_MORE);
    cr_assert_not_null(channel.spool);
    while (sync_batch(client, &channel, true, &error) == SYNC_MORE)
        continue;
    cr_assert(!channel.spool && !spool_adopt(OFFER.identity));
    expect_counts(1, channel.worker, 1, 5);
    expect_counts(2, channel.worker, 2, 7);
    expect_one_record(2, RECORD_CRASH);
    expect_one_record(3, RECORD_PROGRAM);
    cr_assert(arrlast(batches).batch.leaving);
}

Test(sync, sends_the_spool_of_a_worker_that_has_ended_under_its_numbers)
{
    work_through_an_outage();
    cr_assert_eq(sync_salvage(client, &channel, &error), SYNC_DONE);
    cr_assert_eq(arrlen(batches), 1, "the spool of a living worker was taken");
    uint64_t ended = channel.worker;
    channel_free(&channel);
    channel_init(&channel, &OFFER);
    cr_assert_eq(sync_salvage(client, &channel, &error), SYNC_DONE);
    cr_assert_eq(arrlen(batches), 5);
    expect_one_record(1, RECORD_CRASH);
    expect_counts(2, ended, 1, 5);
    expect_counts(3, ended, 2, 7);
    expect_one_record(4, RECORD_PROGRAM);
    cr_assert_null(spool_adopt(OFFER.identity));
}

Test(sync, sends_only_the_crashes_of_a_spool_of_an_earlier_build)
{
    work_through_an_outage();
    channel_free(&channel);
    channel_init(&channel, &(CampaignOffer){"test", "newer", "", OFFER.identity});
    cr_assert_eq(sync_salvage(client, &channel, &error), SYNC_DONE);
    cr_assert_eq(arrlen(batches), 2);
    expect_one_record(1, RECORD_CRASH);
    cr_assert_eq(sync_batch(client, &channel, false, &error), SYNC_CHANGED);
}
