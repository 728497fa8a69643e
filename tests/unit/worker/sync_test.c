/* The sync client against a real socket, at which the test plays the master. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <semaphore.h>

#include "common/containers.h"
#include "common/files.h"
#include "proto/join.h"
#include "proto/transport.h"
#include "worker/sync.h"

enum { CALLS = 3 };

typedef struct {
    Listener *listener;
    sem_t called;
    Message requests[CALLS];
} Stage;

static void wake(void *stage)
{
    sem_post(&((Stage *)stage)->called);
}

/* It cannot store the first batch, and acknowledges the others. */
static void *play_master(void *argument)
{
    Stage *stage = argument;
    for (Message *request = stage->requests; request < stage->requests + CALLS; request++) {
        sem_wait(&stage->called);
        Call **calls = listener_take(stage->listener);
        Buffer packed = {0};
        Error error;
        message_unpack(request, call_request(calls[0]), "token", &error);
        Message receipt = {MESSAGE_RECEIPT, .receipt = {request->batch.number}};
        Message refusal = {MESSAGE_REFUSAL, .refusal = {"the disk is full"}};
        message_pack(request == stage->requests ? &refusal : &receipt, "", &packed, &error);
        call_answer(calls[0], &packed);
        buffer_free(&packed);
        arrfree(calls);
    }
    return NULL;
}

static void sync_three_times(const char *join_file)
{
    static const _Atomic uint64_t never = UINT64_MAX;
    Error error;
    Channel channel;
    SyncClient *client = sync_client_new(join_file, 1, &never, &error);
    channel_init(&channel, &(CampaignOffer){"test", "build"});
    outbox_count(channel.outbox, &(Counters){.execs = 5});
    cr_assert_eq(sync_batch(client, &channel, false, &error), SYNC_RETRY);
    cr_assert_not_null(strstr(error.message, "the disk is full"), "%s", error.message);
    outbox_count(channel.outbox, &(Counters){.execs = 7});
    cr_assert_eq(sync_batch(client, &channel, true, &error), SYNC_MORE);
    cr_assert_eq(sync_batch(client, &channel, true, &error), SYNC_DONE);
    channel_free(&channel);
    sync_client_free(client);
}

Test(sync, resends_a_batch_unchanged_and_hands_in_the_rest_before_leaving)
{
    char folder[] = "/tmp/specular-sync-XXXXXX";
    cr_assert_not_null(mkdtemp(folder));
    Join join = {string_format("ipc://%s/socket", folder), string_copy("token")};
    char *join_file = string_format("%s/join.conf", folder);
    Stage stage = {0};
    Error error;
    pthread_t master;
    sem_init(&stage.called, 0, 0);
    stage.listener = listener_open(join.address, wake, &stage, &error);
    cr_assert(stage.listener && join_write(&join, join_file, &error), "%s", error.message);
    pthread_create(&master, NULL, play_master, &stage);
    sync_three_times(join_file);
    pthread_join(master, NULL);

    const Batch expected[CALLS] = {
        {.number = 1, .added = {5}},
        {.number = 1, .added = {5}},
        {.number = 2, .leaving = true, .added = {7}},
    };
    for (size_t i = 0; i < CALLS; i++) {
        const Batch *batch = &stage.requests[i].batch;
        cr_expect(batch->number == expected[i].number && batch->leaving == expected[i].leaving &&
                      batch->added.execs == expected[i].added.execs,
                  "call %zu", i);
        message_free(&stage.requests[i]);
    }
    listener_close(stage.listener);
    folder_remove(folder, &error);
    join_free(&join);
    free(join_file);
}

/* Making a link only reads the address, so nothing is dialled here. */
Test(sync, takes_no_address_beyond_this_machine)
{
    Error error;
    cr_assert_null(link_new("tcp://192.0.2.1:7700", &error));
    cr_assert_not_null(strstr(error.message, "not a loopback address"), "%s", error.message);
}
