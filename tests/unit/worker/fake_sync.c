#include "tests/unit/worker/fake_sync.h"

#include "common/containers.h"

static void publish(void *context, Record *record)
{
    Record *kept = allocate(sizeof *kept);
    *kept = *record;
    memset(record, 0, sizeof *record);
    arrput(((Notebook *)context)->records, kept);
}

static const Record *next(void *context)
{
    Notebook *notebook = context;
    return notebook->read < arrlenu(notebook->records) ? notebook->records[notebook->read++] : NULL;
}

static void count(void *context, Counters *added)
{
    Counters *totals = &((Notebook *)context)->totals;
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

Exchange notebook_exchange(Notebook *notebook)
{
    return (Exchange){notebook, publish, next, count, has_no_totals};
}

void notebook_free(Notebook *notebook)
{
    array_each (record, notebook->records) {
        record_free(*record);
        free(*record);
    }
    arrfree(notebook->records);
}
