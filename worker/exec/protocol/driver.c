/* The worker's end of the channel to a driver (worker/driver/shm.h). The driver times scripts
 * and survives their crashes by itself; this end steps in only when the whole sandbox is dead or
 * stuck. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/containers.h"
#include "worker/driver/shm.h"
#include "worker/exec/protocol/protocol.h"
#include "worker/exec/sanitizer_options.h"

enum {
    CAPPED_MEMORY_MIB = 128,
    UNCAPPED_MEMORY_MIB = 1500,
    STUCK_GRACE_SECONDS = 5,
    MIB = 1024 * 1024,
};

_Static_assert((int)BATCH_MAX <= CHANNEL_BATCH_MAX && (int)EDGES_MAX <= CHANNEL_EDGES_MAX,
               "the channel holds all that an executor promises");
_Static_assert((int)RUN_EDGES == REQUEST_EDGES && (int)RUN_FRESH == REQUEST_FRESH &&
                   (int)RUN_ALONE == REQUEST_ALONE && (int)RUN_COMPARISONS == REQUEST_COMPARISONS &&
                   (int)RUN_FAULT == REQUEST_FAULT,
               "a run's flags are passed on as they are");

typedef struct {
    SharedMemory *channel;
    int memory;
    int output;
    Sandbox *sandbox;
    uint32_t text_size;
} External;

static void open_session(Executor *executor)
{
    External *external = executor->external = allocate(sizeof *external);
    external->output = -1;
    /* Sealed, since a file that shrank under the mapping would kill the worker. */
    external->memory = memfd_create("channel", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(external->memory, sizeof(SharedMemory)) != 0 ||
        fcntl(external->memory, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        return;
    SharedMemory *channel =
        mmap(NULL, sizeof(SharedMemory), PROT_READ | PROT_WRITE, MAP_SHARED, external->memory, 0);
    if (channel == MAP_FAILED)
        return;
    external->channel = channel;
    executor->unseen = channel->requests.unseen;
}

static void stop_driver(External *external)
{
    if (external->sandbox)
        sandbox_stop(external->sandbox);
    if (external->output >= 0)
        close(external->output);
    external->sandbox = NULL;
    external->output = -1;
}

static void close_session(Executor *executor)
{
    External *external = executor->external;
    stop_driver(external);
    if (external->channel)
        munmap(external->channel, sizeof(SharedMemory));
    if (external->memory >= 0)
        close(external->memory);
    free(external);
}

static bool put_text(External *external, Text text, Span *span)
{
    if (text.size >= CHANNEL_TEXT_SIZE - external->text_size)
        return false;
    char *place = external->channel->requests.text + external->text_size;
    memcpy(place, text.bytes, text.size);
    place[text.size] = '\0';
    *span = (Span){external->text_size, (uint32_t)text.size};
    external->text_size += span->size + 1;
    return true;
}

static void give_turn(External *external, uint32_t count)
{
    Replies *replies = &external->channel->replies;
    external->channel->requests.count = count;
    replies->done = replies->is_running = replies->text_size = replies->edges_size = 0;
    for (uint32_t i = 0; i < count; i++)
        replies->replies[i] = (Reply){REPLY_NONE};
    atomic_store(&replies->turn, TURN_DRIVER);
    syscall(SYS_futex, &replies->turn, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* Returns false, and how things stand, if the driver ends or spends `patience` seconds on one step.
 */
static bool await_turn(Executor *executor, double patience, SandboxStatus *status)
{
    External *external = executor->external;
    Replies *replies = &external->channel->replies;
    const struct timespec poll = {.tv_nsec = POLL_MILLISECONDS * 1000000L};
    *status = (SandboxStatus){SANDBOX_RUNNING};
    /* Counting polls and not the clock, a worker that was suspended sees no hang. */
    for (uint32_t done = 0, polls = 0; polls * POLL_MILLISECONDS < patience * 1000; polls++) {
        uint32_t turn = atomic_load(&replies->turn);
        if (turn != TURN_WORKER)
            syscall(SYS_futex, &replies->turn, FUTEX_WAIT, turn, &poll, NULL, 0);
        if (atomic_load(&replies->turn) == TURN_WORKER)
            return true;
        *status = sandbox_wait(external->sandbox, 0);
        if (status->state != SANDBOX_RUNNING || executor_is_stopping(executor))
            return false;
        if (replies->done > done && replies->done <= BATCH_MAX) {
            done = replies->done;
            polls = 0;
        }
    }
    return false;
}

static bool write_first_requests(Executor *executor, Error *error)
{
    External *external = executor->external;
    Requests *requests = &external->channel->requests;
    bool is_capped = executor->plan.caps_allocations;
    requests->version = CHANNEL_VERSION;
    requests->allocation_max = (is_capped ? CAPPED_ALLOCATION_MIB : UNCAPPED_MEMORY_MIB) * MIB;
    requests->memory_max = (is_capped ? CAPPED_MEMORY_MIB : UNCAPPED_MEMORY_MIB) * MIB;
    external->text_size = 0;
    if (executor->plan.prelude.size > 0 &&
        !put_text(external, executor->plan.prelude, &requests->prelude))
        return fail(error, "the prelude is too long");

    Buffer filter = {0};
    bool ok = sandbox_runner_filter(&filter, error) &&
              (filter.size <= sizeof requests->filter || fail(error, "the filter is too long"));
    if (ok) {
        memcpy(requests->filter, filter.data, filter.size);
        requests->filter_length = (uint32_t)(filter.size / sizeof *requests->filter);
    }
    buffer_free(&filter);
    return ok;
}

static bool fail_to_start(const Executor *executor, SandboxStatus status, Error *error)
{
    Buffer output = {0};
    output_read(((External *)executor->external)->output, &output);
    output_fail(text_of_buffer(&output), executor, status, error);
    buffer_free(&output);
    return false;
}

static bool start_driver(Executor *executor, Error *error)
{
    External *external = executor->external;
    const ExecutorOptions *plan = &executor->plan;
    if (!write_first_requests(executor, error) || (external->output = output_open(error)) < 0)
        return false;
    give_turn(external, 0);

    char *asan_options = executor_asan_options(executor);
    const Descriptor descriptors[] = {{STDERR_FILENO, external->output},
                                      {CHANNEL_DESCRIPTOR, external->memory}};
    SandboxOptions sandbox = {
        .folder = plan->build->folder,
        .binary = &plan->build->variants[plan->binary],
        .environment = (const char *[]){asan_options, UBSAN_VARIABLE, NULL},
        .descriptors = descriptors,
        .descriptor_count = COUNT_OF(descriptors),
        .memory_limit = SANDBOX_MEMORY_MAX,
        .serves_forks = true,
    };
    SandboxStatus status;
    external->sandbox = sandbox_start(&sandbox, error);
    free(asan_options);
    if (!external->sandbox)
        return false;
    if (!await_turn(executor, START_SECONDS_MAX, &status))
        return fail_to_start(executor, status, error);
    executor_set_edge_count(executor, external->channel->replies.edge_count);
    return true;
}

static void read_text(const Replies *replies, Span span, Buffer *text)
{
    if (span.size > 0 && span.start < CHANNEL_TEXT_SIZE &&
        span.size <= CHANNEL_TEXT_SIZE - span.start)
        buffer_add(text, replies->text + span.start, span.size);
}

/* Returns false for a list that no script can have reached: a wild write has hit the counters. */
static bool read_edges(const Executor *executor, const Replies *replies, Span span, Run *run)
{
    enum { CONSECUTIVE_EDGES_MAX = 512 };
    if (span.start > CHANNEL_EDGES_MAX || span.size > CHANNEL_EDGES_MAX - span.start)
        return false;
    for (uint32_t i = 0; i < span.size; i++) {
        uint32_t edge = replies->edges[span.start + i];
        if (edge >= executor->edge_count || (i > 0 && edge <= run->feedback.edges[i - 1]) ||
            (i >= CONSECUTIVE_EDGES_MAX &&
             edge - run->feedback.edges[i - CONSECUTIVE_EDGES_MAX] == CONSECUTIVE_EDGES_MAX))
            return false;
        arrput(run->feedback.edges, edge);
        run->feedback.has_new_edge |= !executor_has_seen(executor, edge);
    }
    return true;
}

static void read_reply(const Executor *executor, size_t index, Run *run)
{
    static const Outcome outcomes[] = {
        [REPLY_NONE] = OUTCOME_LOST,
        [REPLY_RETURNED] = OUTCOME_RETURNED,
        [REPLY_RAISED] = OUTCOME_RAISED,
        [REPLY_TIMED_OUT] = OUTCOME_TIMED_OUT,
        [REPLY_OUT_OF_MEMORY] = OUTCOME_OUT_OF_MEMORY,
        [REPLY_HEAP_DAMAGED] = OUTCOME_HEAP_DAMAGED,
        [REPLY_EXITED] = OUTCOME_EXITED,
        [REPLY_SIGNALLED] = OUTCOME_SIGNALLED,
    };
    const Replies *replies = &((External *)executor->external)->channel->replies;
    Reply reply = replies->replies[index];
    run->outcome = reply.kind < COUNT_OF(outcomes) ? outcomes[reply.kind] : OUTCOME_LOST;
    run->code = reply.code;
    run->line = reply.line;
    run->microseconds = reply.microseconds;
    run->age = reply.age;
    run->site = reply.site;
    run->feedback.free_site_rarity = MIN(reply.free_site_rarity, FREE_RARITY_MAX);
    read_text(replies, reply.error, &run->error);
    if (run->outcome > OUTCOME_RAISED)
        return;
    read_text(replies, reply.answer, &run->answer);
    read_text(replies, reply.comparisons, &run->feedback.comparisons);
    if (!read_edges(executor, replies, reply.edges, run)) {
        run_reset(run);
        run->outcome = OUTCOME_HEAP_DAMAGED;
    }
}

/* Returns how many of the runs fit, and the longest that one of them may take. */
static size_t write_requests(External *external, const Run *runs, size_t count, double *seconds)
{
    external->text_size = 0;
    for (size_t i = 0; i < count; i++) {
        Request *request = &external->channel->requests.requests[i];
        if (!put_text(external, text_of_buffer(&runs[i].request.script), &request->script) ||
            !put_text(external, text_of_buffer(&runs[i].request.query), &request->query))
            return i;
        request->flags = runs[i].request.flags;
        /* The first tick may come at once. */
        request->ticks = (uint32_t)(runs[i].request.milliseconds * 1000ULL / TICK_MICROSECONDS + 1);
        *seconds = MAX(*seconds, runs[i].request.milliseconds / 1000.0);
    }
    return count;
}

static size_t run_batch(Executor *executor, Run *runs, size_t count, Error *error)
{
    External *external = executor->external;
    if (!external->channel) {
        fail(error, "cannot make shared memory for an interpreter");
        return 0;
    }
    if (external->sandbox && sandbox_is_lost(external->sandbox))
        stop_driver(external);
    if (!external->sandbox && !start_driver(executor, error)) {
        stop_driver(external);
        return 0;
    }
    double seconds = 0;
    count = write_requests(external, runs, count, &seconds);
    if (count == 0)
        return fail(error, "a script may be at most %d bytes long", CHANNEL_TEXT_SIZE - 2);
    give_turn(external, (uint32_t)count);

    SandboxStatus status;
    bool is_whole = await_turn(executor, 2 * seconds + STUCK_GRACE_SECONDS, &status);
    size_t done = is_whole ? count : MIN(external->channel->replies.done, count - 1);
    for (size_t i = 0; i < done; i++)
        read_reply(executor, i, &runs[i]);
    if (is_whole)
        return count;
    /* The script under way made the driver hang or grow. If the server died, nothing is known. */
    if (!executor_is_stopping(executor) &&
        (status.state == SANDBOX_RUNNING || status.state == SANDBOX_OUT_OF_MEMORY))
        run_set_status(&runs[done], status);
    stop_driver(external);
    return done + 1;
}

const ProtocolMethods driver_protocol = {open_session, run_batch, close_session};
