#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "worker/exec/protocol/protocol.h"
#include "worker/exec/sanitizer_options.h"

enum { OUTPUT_MAX = 96 * 1024, OUTPUT_SHOWN_MAX = 600 };

void run_reset(Run *run)
{
    run->outcome = OUTCOME_LOST;
    run->code = run->line = 0;
    run->microseconds = run->age = run->feedback.free_site_rarity = 0;
    run->site = 0;
    run->feedback.has_new_edge = false;
    array_clear(run->feedback.edges);
    buffer_clear(&run->error);
    buffer_clear(&run->answer);
    buffer_clear(&run->feedback.comparisons);
}

void run_free(Run *run)
{
    buffer_free(&run->request.script);
    buffer_free(&run->request.query);
    arrfree(run->feedback.edges);
    buffer_free(&run->error);
    buffer_free(&run->answer);
    buffer_free(&run->feedback.comparisons);
}

void run_set_status(Run *run, SandboxStatus status)
{
    static const Outcome outcomes[] = {
        [SANDBOX_RUNNING] = OUTCOME_TIMED_OUT,   [SANDBOX_EXITED] = OUTCOME_EXITED,
        [SANDBOX_SIGNALLED] = OUTCOME_SIGNALLED, [SANDBOX_OUT_OF_MEMORY] = OUTCOME_OUT_OF_MEMORY,
        [SANDBOX_LOST] = OUTCOME_LOST,
    };
    run->outcome = outcomes[status.state];
    run->code = status.code;
}

int output_open(Error *error)
{
    int output = memfd_create("output", MFD_CLOEXEC);
    if (output >= 0 && fcntl(output, F_SETFL, O_APPEND) == 0)
        return output;
    fail_errno(error, "cannot make a file for the interpreter's output");
    if (output >= 0)
        close(output);
    return -1;
}

void output_read(int output, Buffer *text)
{
    struct stat status;
    if (fstat(output, &status) != 0)
        return;
    size_t size = MIN((size_t)status.st_size, OUTPUT_MAX);
    buffer_reserve(text, size);
    ssize_t got = pread(output, text->data + text->size, size, status.st_size - (off_t)size);
    text->size += (size_t)MAX(got, 0);
    text->data[text->size] = '\0';
}

bool output_fail(Text output, const Executor *executor, SandboxStatus status, Error *error)
{
    while (output.size > 0 && output.bytes[output.size - 1] == '\n')
        output.size--;
    if (status.state == SANDBOX_RUNNING)
        fail(error, "it did not answer in %d seconds", START_SECONDS_MAX);
    else if (status.state == SANDBOX_OUT_OF_MEMORY)
        fail(error, "it used too much memory");
    else if (status.state == SANDBOX_LOST)
        fail(error, "its sandbox was stopped or frozen");
    else if (output.size > 0)
        fail(error, "%.*s", (int)MIN(output.size, OUTPUT_SHOWN_MAX), output.bytes);
    else
        fail(error, "it ended with %s %d", status.state == SANDBOX_EXITED ? "status" : "signal",
             status.code);
    const Build *build = executor->plan.build;
    return fail_within(error, "cannot start %s (%s)", build->target,
                       build->variants[executor->plan.binary].file);
}

Executor *executor_new(const ExecutorOptions *plan)
{
    static const ProtocolMethods *const protocols[] = {
        [PROTOCOL_DRIVER] = &driver_protocol,
        [PROTOCOL_REPRL] = &reprl_protocol,
        [PROTOCOL_LINES] = &lines_protocol,
    };
    Executor *executor = allocate(sizeof *executor);
    executor->plan = *plan;
    executor->protocol =
        plan->binary == VARIANT_STOCK ? &command_protocol : protocols[plan->build->protocol];
    executor->protocol->open(executor);
    return executor;
}

void executor_free(Executor *executor)
{
    if (executor)
        executor->protocol->close(executor);
    free(executor);
}

bool executor_is_stopping(const Executor *executor)
{
    return executor->plan.stop && atomic_load(executor->plan.stop);
}

char *executor_asan_options(const Executor *executor)
{
    /* ASan's default quarantine of 256 MB would have every script fault in fresh pages. */
    enum { WARM_QUARANTINE_MIB = 4 };
    if (!executor->plan.caps_allocations)
        return string_copy(ASAN_VARIABLE);
    return string_format("%s:max_allocation_size_mb=%d:quarantine_size_mb=%d:malloc_context_size=0",
                         ASAN_VARIABLE, CAPPED_ALLOCATION_MIB, WARM_QUARANTINE_MIB);
}

bool executor_run(Executor *executor, Run *runs, size_t count, Error *error)
{
    for (size_t i = 0; i < count; i++)
        run_reset(&runs[i]);
    for (size_t done = 0, ran; done < count && !executor_is_stopping(executor); done += ran) {
        ran = executor->protocol->run(executor, runs + done, count - done, error);
        if (ran == 0)
            return executor_is_stopping(executor);
    }
    return true;
}

/* Filled in as far as needed, since the rest is memory that nothing has touched. */
static void extend_unseen(Executor *executor, uint32_t size)
{
    if (size <= executor->unseen_size)
        return;
    memset(executor->unseen + executor->unseen_size, 0xff, size - executor->unseen_size);
    executor->unseen_size = size;
}

void executor_set_edge_count(Executor *executor, uint32_t count)
{
    executor->edge_count = MIN(count, EDGES_MAX);
    extend_unseen(executor, executor->edge_count);
}

uint32_t executor_edge_count(const Executor *executor)
{
    return executor->edge_count;
}

void executor_mark_seen(Executor *executor, uint32_t edge)
{
    if (!executor->unseen || edge >= EDGES_MAX)
        return;
    extend_unseen(executor, edge + 1);
    executor->unseen[edge] = 0;
}

bool executor_has_seen(const Executor *executor, uint32_t edge)
{
    return edge < executor->unseen_size && !executor->unseen[edge];
}
