/* Linked into a copy of `specular`, it prints when a fuzz thread publishes a program or a
 * signature, and when one takes it in: the second, "found" or "used", the kind and a key. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/hash.h"
#include "proto/record_schema.h"
#include "worker/sync/outbox.h"
#include "worker/sync/record_log.h"

/* The linker's --wrap sets these names. */
void real_add(Outbox *outbox, const Record *record) __asm__("__real_outbox_add");
void traced_add(Outbox *outbox, const Record *record) __asm__("__wrap_outbox_add");
const Record *real_next(RecordLog *record_log,
                        RecordLogPlace *place) __asm__("__real_record_log_next");
const Record *traced_next(RecordLog *record_log,
                          RecordLogPlace *place) __asm__("__wrap_record_log_next");

static void trace(const char *event, const Record *record)
{
    static const char format[] = "%.3f %s %s %" PRIx64 "\n";
    Buffer packed = {0};
    Error error;
    if (record->kind == RECORD_PROGRAM)
        dprintf(STDOUT_FILENO, format, clock_seconds(), event, "program", record->program.id);
    else if (record->kind == RECORD_SIGNATURE && record_pack(record, &packed, &error))
        dprintf(STDOUT_FILENO, format, clock_seconds(), event, "signature",
                hash_bytes(packed.data, packed.size));
    buffer_free(&packed);
}

void traced_add(Outbox *outbox, const Record *record)
{
    trace("found", record);
    real_add(outbox, record);
}

const Record *traced_next(RecordLog *record_log, RecordLogPlace *place)
{
    const Record *record = real_next(record_log, place);
    if (record)
        trace("used", record);
    return record;
}
