#include "tests/unit/master/fixture.h"

#include <criterion/criterion.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/files.h"
#include "master/campaign/workdir.h"

char folder[] = "/tmp/specular-master-XXXXXX";
char *store_path;
Campaign *campaign;

void reopen_campaign(void)
{
    Error error;
    if (campaign)
        campaign_close(campaign);
    campaign = campaign_open(store_path, clock_microseconds(), &error);
    cr_assert_not_null(campaign, "%s", error.message);
}

void fixture_open(void)
{
    Error error;
    cr_assert_not_null(mkdtemp(folder));
    store_path = workdir_store_path(folder, "test");
    BuildFacts build = {"test", "1.0", "0123456789abcdef", "rb", TEST_EDGES};
    cr_assert(store_create(store_path, &build, &error), "%s", error.message);
    reopen_campaign();
}

void fixture_close(void)
{
    Error error;
    if (campaign)
        campaign_close(campaign);
    folder_remove(folder, &error);
    free(store_path);
}

const Progress *progress(void)
{
    return &campaign_stats(campaign)->progress;
}

Record program(uint64_t id, int edge, const char *type)
{
    Record record = {RECORD_PROGRAM, .program = {id}};
    buffer_printf(&record.program.source, "v0 = %lu\n", id);
    if (edge != NO_EDGE)
        arrput(record.program.edges, (uint32_t)edge);
    if (type)
        arrput(record.program.types, string_copy(type));
    return record;
}

Record crash(uint64_t bucket, CrashClass class, const char *script, uint32_t reproduced)
{
    Record record = {RECORD_CRASH,
                     .crash = {bucket, string_copy("SEGV"), class, .reproduced = reproduced}};
    buffer_add_string(&record.crash.reproducer.script, script);
    return record;
}

Message deliver(Batch batch, Record *records)
{
    batch.worker_name = "node";
    RpcExchange exchange = {{MESSAGE_BATCH, .batch = batch}, records}, **group = NULL;
    Error error;
    arrput(group, &exchange);
    cr_assert(campaign_commit(campaign, group, clock_microseconds(), &error), "%s", error.message);
    arrfree(group);
    arrfree(exchange.new_crashes);
    records_free(records);
    return exchange.reply;
}

void deliver_all(Record *records)
{
    static uint64_t number;
    Message answer = deliver((Batch){.worker = 1, .number = ++number}, records);
    message_free(&answer);
}

void deliver_one(Record record)
{
    Record *records = NULL;
    arrput(records, record);
    deliver_all(records);
}

Record *records_for_a_newcomer(void)
{
    Record *records;
    Error error;
    Message answer = deliver((Batch){.worker = 99, .number = 1}, NULL);
    cr_assert(records_unpack(&answer.ack.records, &records, &error));
    message_free(&answer);
    return records;
}
