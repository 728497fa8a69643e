#include "tests/unit/worker/fake_sync.h"

#include "common/containers.h"

static void publish(void *context, Record *record)
{
    Record *kept = allocate(sizeof *kept);
    *kept = *record;
    memset(record, 0, sizeof *record);
    arrput(((FakeSync *)context)->records, kept);
}

static const Record *next(void *context)
{
    FakeSync *fake_sync = context;
    return fake_sync->read < arrlenu(fake_sync->records) ? fake_sync->records[fake_sync->read++]
                                                         : NULL;
}

static void count(void *context, Counters *added)
{
    Counters *totals = &((FakeSync *)context)->totals;
    totals->execs += added->execs;
    totals->programs += added->programs;
    totals->valid += added->valid;
    totals->timeouts += added->timeouts;
    counters_free(added);
}

static bool has_no_totals(void *context, Counters *totals)
{
    (void)context, (void)totals;
    return false;
}

SyncPort fake_sync_port(FakeSync *fake_sync)
{
    return (SyncPort){fake_sync, publish, next, count, has_no_totals};
}

void fake_sync_free(FakeSync *fake_sync)
{
    array_each (record, fake_sync->records) {
        record_free(*record);
        free(*record);
    }
    arrfree(fake_sync->records);
}
