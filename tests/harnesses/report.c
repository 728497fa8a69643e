/* What a dying interpreter printed: whatever crash is read from it can be sent. */
#include "worker/report/report.h"

#include <signal.h>

#include "proto/record_schema.h"
#include "tests/harnesses/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const Build build = {.folder = "/nonexistent", .variants = {{"fast"}}};
    static const Ending endings[] = {{ENDING_EXIT, 99}, {ENDING_SIGNAL, SIGABRT}, {ENDING_TIMEOUT}};
    Ending ending = endings[size % (sizeof endings / sizeof *endings)];
    ending.output = (const char *)bytes;
    ending.output_size = size;
    ReportReader *reader = report_reader_new(&build);
    Record record = {RECORD_CRASH, .crash = {0}};
    Buffer packed = {0};
    Error error;
    harness_check(!report_read(reader, &ending, &record.crash) ||
                  record_pack(&record, &packed, &error));
    buffer_free(&packed);
    record_free(&record);
    report_reader_free(reader);
    return 0;
}
