/* What comes back from an interpreter: a driver's reply in shared memory, what a wrapper prints,
 * and a prelude's description of a type. */
#include "tests/harnesses/harness.h"
#include "worker/exec/coverage/coverage.h"
/* NOLINTNEXTLINE(bugprone-suspicious-include): its reader is private. */
#include "worker/exec/protocol/driver.c"
#include "worker/exec/protocol/wrapper.h"
#include "worker/learn/reflect.h"

enum { EDGES = 1000, INPUT_SIZE_MAX = 64 * 1024 };

static void read_shared_memory(const uint8_t *bytes, size_t size)
{
    static SharedMemory shared;
    Replies *replies = &shared.replies;
    if (size < sizeof(Reply) || size > INPUT_SIZE_MAX)
        return;
    size_t rest = size - sizeof(Reply);
    memcpy(replies->replies, bytes, sizeof(Reply));
    memcpy(replies->text, bytes + sizeof(Reply), rest);
    memcpy(replies->edges, bytes + sizeof(Reply), rest);
    replies->edge_count = EDGES;
    Coverage *coverage = coverage_from_counters(&shared);
    coverage_started(coverage, true);
    Run run = {0};
    read_reply(replies, 0, &run);
    if (coverage_read(coverage, 0, &run.feedback.edges))
        array_each (edge, run.feedback.edges)
            harness_check(*edge < EDGES);
    coverage_free(coverage);
    run_free(&run);
    memset(replies->text, 0, rest);
    memset(replies->edges, 0, rest);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Text text = {(const char *)bytes, size};
    read_shared_memory(bytes, size);
    Run run = {0};
    wrapper_read_reply(&(Wrapper){.mark = "<specular 1>"}, text, &run);
    run_free(&run);
    Record type = description_record("Type", text);
    record_free(&type);
    return 0;
}
