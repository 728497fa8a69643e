/* Messages and records: whatever is accepted can be packed again. */
#include "common/containers.h"
#include "proto/messages.h"
#include "tests/harnesses/harness.h"

static void read_page(const Buffer *page)
{
    Record *records;
    Buffer packed = {0};
    Error error;
    if (!records_unpack(page, &records, &error))
        return;
    array_each (record, records)
        harness_check(record_pack(record, &packed, &error));
    records_free(records);
    buffer_free(&packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Message message;
    Buffer packed = {0};
    Error error;
    read_page(&(Buffer){(char *)bytes, size});
    if (!message_unpack(&message, (MsgpackReader){bytes, size}, "", &error))
        return 0;
    harness_check(message_pack(&message, "", &packed, &error));
    message_free(&message);
    buffer_free(&packed);
    return 0;
}
