/* What comes back from an interpreter: a driver's reply in shared memory, what a wrapper prints,
 * and a prelude's description of a type. */
#include "tests/harnesses/harness.h"
/* NOLINTNEXTLINE(bugprone-suspicious-include): its reader is private. */
#include "worker/exec/driver_protocol.c"
#include "worker/exec/external/wrapper.h"
#include "worker/learn/reflection_reply.h"

enum { EDGES = 1000, INPUT_SIZE_MAX = 64 * 1024 };

static void read_channel(const uint8_t *bytes, size_t size)
{
    static Channel channel;
    Answers *answers = &channel.answers;
    if (size < sizeof(Reply) || size > INPUT_SIZE_MAX)
        return;
    size_t rest = size - sizeof(Reply);
    memcpy(answers->replies, bytes, sizeof(Reply));
    memcpy(answers->text, bytes + sizeof(Reply), rest);
    memcpy(answers->edges, bytes + sizeof(Reply), rest);
    Executor executor = {.session = &(Session){&channel}, .unseen = channel.orders.unseen};
    executor_set_edge_count(&executor, EDGES);
    Run run = {0};
    read_reply(&executor, 0, &run);
    array_each (edge, run.edges)
        harness_check(*edge < EDGES);
    run_free(&run);
    memset(answers->text, 0, rest);
    memset(answers->edges, 0, rest);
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
