/* The sync against a real socket, at which a thread plays the master. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/stat.h>

#include "common/containers.h"
#include "common/files.h"
#include "proto/transport/join.h"
#include "proto/transport/transport.h"
#include "worker/sync/batch.h"

static const CampaignOffer OFFER = {"test", "build", "", 42};
static const _Atomic uint64_t NEVER = UINT64_MAX;

static char folder[] = "/tmp/specular-sync-XXXXXX", *join_file;
static Server *server;
static sem_t called;
static pthread_t master;
static atomic_bool is_full, is_over;
static _Atomic uint64_t high_water;
static Message *batches; /* all that came */
static Client *client;
static CampaignSync campaign_sync;
static Error error;

static void wake(void *context)
{
    (void)context;
    sem_post(&called);
}

static Message answer_batch(const Batch *batch)
{
    if (is_full)
        return (Message){MESSAGE_ERROR, .error_reply = {"the disk is full"}};
    if (batch->acknowledged > high_water)
        return (Message){MESSAGE_ACK, .ack = {high_water, .went_back = true}};
    high_water = MAX(high_water, batch->number);
    return (Message){MESSAGE_ACK, .ack = {batch->number}};
}

static void reply_to(Connection *connection)
{
    Message request, answer = {MESSAGE_HELLO_REPLY, .hello_reply = {0}};
    CampaignOffer *offers = NULL;
    Buffer packed = {0};
    Error unused;
    arrput(offers, OFFER);
    answer.hello_reply.campaigns = offers;
    message_unpack(&request, connection_request(connection), "token", &unused);
    if (request.kind == MESSAGE_BATCH) {
        arrput(batches, request);
        answer = answer_batch(&request.batch);
    } else {
        message_free(&request);
    }
    message_pack(&answer, "", &packed, &unused);
    connection_reply(connection, &packed);
    buffer_free(&packed);
    arrfree(offers);
}

static void *play_master(void *argument)
{
    while (sem_wait(&called) == 0 && !is_over) {
        Connection **connections = server_take(server);
        array_each (connection, connections)
            reply_to(*connection);
        arrfree(connections);
    }
    return argument;
}

static void open_stage(void)
{
    cr_assert(mkdtemp(folder) && setenv("XDG_CACHE_HOME", folder, true) == 0);
    Join join = {string_format("ipc://%s/socket", folder), "token", ""};
    join_file = string_format("%s/join.conf", folder);
    sem_init(&called, 0, 0);
    server = server_open(join.address, NULL, wake, NULL, &error);
    cr_assert(server && join_write(&join, join_file, &error), "%s", error.message);
    free(join.address);
    pthread_create(&master, NULL, play_master, NULL);
    client = client_new(&(ClientOptions){join_file, 1, &NEVER}, &error);
    campaign_sync_init(&campaign_sync, &OFFER);
}

static void close_stage(void)
{
    campaign_sync_free(&campaign_sync);
    client_free(client);
    is_over = true;
    wake(NULL);
    pthread_join(master, NULL);
    server_close(server);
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
    outbox_count(campaign_sync.outbox, &(Counters){.execs = 5});
    cr_assert_eq(sync_batch(client, &campaign_sync, false, &error), SYNC_RETRY);
    cr_assert_not_null(strstr(error.message, "the disk is full"), "%s", error.message);
    outbox_add(campaign_sync.outbox, &(Record){RECORD_PROGRAM, .program = {1}});
    cr_assert(sync_spool(client, &campaign_sync, &error), "%s", error.message);
    outbox_count(campaign_sync.outbox, &(Counters){.execs = 7});
    outbox_add(campaign_sync.outbox, &(Record){RECORD_CRASH, .crash = {2}});
    cr_assert(sync_spool(client, &campaign_sync, &error), "%s", error.message);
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
    cr_assert_eq(sync_batch(client, &campaign_sync, true, &error), SYNC_MORE);
    cr_assert_eq(sync_batch(client, &campaign_sync, true, &error), SYNC_MORE);
    cr_assert_not_null(campaign_sync.spool);
    while (sync_batch(client, &campaign_sync, true, &error) == SYNC_MORE)
        continue;
    cr_assert(!campaign_sync.spool && !spool_adopt(OFFER.identity));
    expect_counts(1, campaign_sync.worker, 1, 5);
    expect_counts(2, campaign_sync.worker, 2, 7);
    expect_one_record(2, RECORD_CRASH);
    expect_one_record(3, RECORD_PROGRAM);
    cr_assert(arrlast(batches).batch.leaving);
}

Test(sync, sends_the_spool_of_a_worker_that_has_ended_under_its_numbers)
{
    work_through_an_outage();
    cr_assert_eq(sync_recover_spools(client, &campaign_sync, &error), SYNC_DONE);
    cr_assert_eq(arrlen(batches), 1, "the spool of a living worker was taken");
    uint64_t ended = campaign_sync.worker;
    campaign_sync_free(&campaign_sync);
    campaign_sync_init(&campaign_sync, &OFFER);
    cr_assert_eq(sync_recover_spools(client, &campaign_sync, &error), SYNC_DONE);
    cr_assert_eq(arrlen(batches), 5);
    expect_one_record(1, RECORD_CRASH);
    expect_counts(2, ended, 1, 5);
    expect_counts(3, ended, 2, 7);
    expect_one_record(4, RECORD_PROGRAM);
    cr_assert_null(spool_adopt(OFFER.identity));
}

Test(sync, sends_an_earlier_builds_crashes_and_programs_but_no_edges_or_hits)
{
    uint64_t ended = campaign_sync.worker;
    work_through_an_outage();
    Record found = {RECORD_PROGRAM, .program = {9}};
    Counters hits = {0};
    buffer_add_string(&found.program.encoding, "?");
    arrput(found.program.edges, 3);
    arrput(hits.crashes, ((CrashCount){2, 1}));
    outbox_add(campaign_sync.outbox, &found);
    outbox_count(campaign_sync.outbox, &hits);
    record_free(&found);
    cr_assert(sync_spool(client, &campaign_sync, &error), "%s", error.message);
    campaign_sync_free(&campaign_sync);
    campaign_sync_init(&campaign_sync, &(CampaignOffer){"test", "newer", "", OFFER.identity});
    cr_assert_eq(sync_recover_spools(client, &campaign_sync, &error), SYNC_DONE);
    cr_assert_eq(arrlen(batches), 5);
    expect_one_record(1, RECORD_CRASH);
    Record *records;
    cr_assert(records_unpack(&batches[1].batch.records, &records, &error));
    cr_assert_str_eq(records->crash.build, OFFER.build);
    records_free(records);
    expect_counts(3, ended, 2, 7);
    cr_assert_eq(arrlen(batches[3].batch.added.crashes), 0);
    cr_assert(records_unpack(&batches[4].batch.records, &records, &error));
    cr_assert(records->program.novelty == 9 && arrlen(records->program.edges) == 0);
    records_free(records);
    cr_assert_eq(sync_batch(client, &campaign_sync, false, &error), SYNC_CHANGED);
}

/* What the batches from that call on have brought. A record is one bit, by its id or bucket. */
typedef struct {
    uint64_t records, hits;
} Brought;

static Brought brought_since(size_t call)
{
    Brought brought = {0};
    for (; call < arrlenu(batches); call++) {
        Record *records;
        cr_assert(records_unpack(&batches[call].batch.records, &records, &error));
        array_each (record, records)
            brought.records |=
                record->kind == RECORD_CRASH ? record->crash.bucket : record->program.id;
        records_free(records);
        array_each (count, batches[call].batch.added.crashes)
            brought.hits += count->hits;
    }
    return brought;
}

static SyncOutcome sync_all(void)
{
    SyncOutcome outcome;
    while ((outcome = sync_batch(client, &campaign_sync, false, &error)) == SYNC_MORE)
        continue;
    return outcome;
}

static void find_crash(uint64_t bucket, uint64_t hits)
{
    Counters added = {0};
    arrput(added.crashes, ((CrashCount){bucket, hits}));
    outbox_count(campaign_sync.outbox, &added);
    outbox_add(campaign_sync.outbox, &(Record){RECORD_CRASH, .crash = {bucket}});
    cr_assert_eq(sync_all(), SYNC_DONE);
}

Test(sync, hands_in_again_just_what_a_master_lacks_each_time_that_it_goes_back)
{
    find_crash(1, 100);
    uint64_t copy = high_water;
    find_crash(2, 20);
    find_crash(4, 3);
    for (int times = 0; times < 2; times++) {
        size_t call = arrlenu(batches);
        high_water = copy;
        cr_assert_eq(sync_all(), SYNC_DONE);
        Brought brought = brought_since(call);
        cr_assert(brought.records == (2 | 4) && brought.hits == 23);
    }
}

Test(sync, keeps_crashes_longest_and_joins_anew_if_it_cannot_hand_in_everything)
{
    enum { PROGRAMS = 300 };
    find_crash(1, 1);
    Record program = {RECORD_PROGRAM, .program = {2}};
    buffer_printf(&program.program.source, "%*s", PROGRAM_SIZE_MAX, "");
    for (int i = 0; i < PROGRAMS; i++)
        outbox_add(campaign_sync.outbox, &program);
    record_free(&program);
    cr_assert_eq(sync_all(), SYNC_DONE);
    size_t call = arrlenu(batches);
    high_water = 0;
    cr_assert_eq(sync_all(), SYNC_CHANGED);
    while (sync_batch(client, &campaign_sync, true, &error) == SYNC_MORE)
        continue;
    cr_assert_eq(brought_since(call).records, 1 | 2);
}

/* Returns its folder. */
static char *leave_spool(void)
{
    char *spool = string_copy(spool_folder(campaign_sync.spool));
    campaign_sync_free(&campaign_sync);
    campaign_sync_init(&campaign_sync, &OFFER);
    return spool;
}

Test(sync, hands_in_all_that_is_whole_of_a_damaged_spool_and_keeps_it)
{
    work_through_an_outage();
    Buffer bytes = {0}, kept = {0};
    Record beyond_the_build = {RECORD_PROGRAM, .program = {16}};
    arrput(beyond_the_build.program.edges, 9);
    record_pack(&(Record){RECORD_CRASH, .crash = {4}}, &bytes, &error);
    memset(bytes.data + 3, 0xc1, 3);
    record_pack(&(Record){RECORD_CRASH, .crash = {8}}, &bytes, &error);
    record_pack(&beyond_the_build, &bytes, &error);
    cr_assert(spool_append(campaign_sync.spool, SPOOL_CRASHES, &bytes, &error));
    char *spool = leave_spool();
    campaign_sync.edge_count = 9;

    cr_assert_eq(sync_recover_spools(client, &campaign_sync, &error), SYNC_DONE, "%s",
                 error.message);
    cr_assert_eq(brought_since(0).records, 1 | 2 | 8);
    cr_assert_null(spool_adopt(OFFER.identity));
    char *path = string_format("%s/specular/damaged-spools/%s/crashes", folder, basename(spool));
    cr_assert(file_read(path, SIZE_MAX, &kept, &error), "%s", error.message);
    cr_assert_not_null(memmem(kept.data, kept.size, bytes.data, bytes.size));
    record_free(&beyond_the_build);
    buffer_free(&bytes);
    buffer_free(&kept);
    free(path);
    free(spool);
}

/* Where flock() ends at the node, its mark is all that shows of a holder on another. */
Test(sync, leaves_a_spool_to_another_node_until_that_falls_silent)
{
    work_through_an_outage();
    char *spool = leave_spool(), *mark = string_format("%s/lock-0123456789abcdef", spool);
    cr_assert(file_write(mark, "", 0, 0600, &error));
    cr_assert_eq(sync_recover_spools(client, &campaign_sync, &error), SYNC_DONE);
    cr_assert_eq(brought_since(0).records, 0);
    cr_assert_eq(utimensat(AT_FDCWD, mark, (struct timespec[2]){0}, 0), 0);
    cr_assert_eq(sync_recover_spools(client, &campaign_sync, &error), SYNC_DONE);
    cr_assert(brought_since(0).records == (1 | 2) && !file_exists(spool));
    free(mark);
    free(spool);
}

Test(sync, spools_everything_anew_once_another_node_has_taken_its_spool)
{
    work_through_an_outage();
    cr_assert(folder_remove(spool_folder(campaign_sync.spool), &error));
    cr_assert(sync_spool(client, &campaign_sync, &error), "%s", error.message);
    free(leave_spool());
    cr_assert_eq(sync_recover_spools(client, &campaign_sync, &error), SYNC_DONE);
    cr_assert_eq(brought_since(0).records, 1 | 2);
}
