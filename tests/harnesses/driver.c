/* What comes back from an interpreter: a driver's reply in shared memory, what a wrapper prints,
 * and a prelude's description of a type. */
#include "tests/harnesses/harness.h"
/* NOLINTNEXTLINE(bugprone-suspicious-include): its reader is private. */
#include "worker/exec/protocol/driver.c"
#include "worker/exec/protocol/wrapper.h"
#include "worker/learn/reflect.h"

enum { EDGES = 1000, INPUT_SIZE_MAX = 64 * 1024 };

static void read_channel(const uint8_t *bytes, size_t size)
{
    static SharedMemory channel;
    Replies *replies = &channel.replies;
    if (size < sizeof(Reply) || size > INPUT_SIZE_MAX)
        return;
    size_t rest = size - sizeof(Reply);
    memcpy(replies->replies, bytes, sizeof(Reply));
    memcpy(replies->text, bytes + sizeof(Reply), rest);
    memcpy(replies->edges, bytes + sizeof(Reply), rest);
    Executor executor = {.external = &(External){&channel}, .unseen = channel.requests.unseen};
    executor_set_edge_count(&executor, EDGES);
    Run run = {0};
    read_reply(&executor, 0, &run);
    array_each (edge, run.feedback.edges)
        harness_check(*edge < EDGES);
    run_free(&run);
    memset(replies->text, 0, rest);
    memset(replies->edges, 0, rest);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Text text = {(const char *)bytes, size};
    read_channel(bytes, size);
    Run run = {0};
    wrapper_read_reply(&(Wrapper){.mark = "<specular 1>"}, text, &run);
    run_free(&run);
    Record type = description_record("Type", text);
    record_free(&type);
    return 0;
}
