/* The worker's end of the memory that it shares with a driver (worker/driver/shm.h). The driver
 * times scripts and survives their crashes by itself; this end steps in only when the whole sandbox
 * is dead or stuck. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/log.h"
#include "worker/exec/protocol/protocol.h"

enum {
    CAPPED_MEMORY_MIB = 128,
    UNCAPPED_MEMORY_MIB = 1500,
    STUCK_GRACE_SECONDS = 5,
    /* A script may kill the server, but not every time. */
    DEATHS_IN_A_ROW_MAX = 64,
    MIB = 1024 * 1024,
};

_Static_assert((int)BATCH_MAX <= SHM_BATCH_MAX, "the shared memory has room for a whole batch");
_Static_assert((int)RUN_EDGES == REQUEST_EDGES && (int)RUN_FRESH == REQUEST_FRESH &&
                   (int)RUN_ALONE == REQUEST_ALONE && (int)RUN_COMPARISONS == REQUEST_COMPARISONS &&
                   (int)RUN_FAULT == REQUEST_FAULT && (int)RUN_NO_EDGES == REQUEST_NO_EDGES &&
                   (int)RUN_TOLERANT == REQUEST_TOLERANT,
               "a run's flags are passed on as they are");

typedef struct {
    Engine engine;
    int file;
    SharedMemory *shared;
    uint32_t text_size;
    Reset reset;
    unsigned deaths; /* of servers, since one last ran a script to its end */
} Driver;

static bool put_text(Driver *driver, Text text, Span *span)
{
    if (text.size >= SHM_TEXT_SIZE - driver->text_size)
        return false;
    char *place = driver->shared->requests.text + driver->text_size;
    if (text.size > 0)
        memcpy(place, text.bytes, text.size);
    place[text.size] = '\0';
    *span = (Span){driver->text_size, (uint32_t)text.size};
    driver->text_size += span->size + 1;
    return true;
}

static void give_turn(Driver *driver, uint32_t count)
{
    Replies *replies = &driver->shared->replies;
    driver->shared->requests.count = count;
    replies->done = replies->is_running = replies->text_size = replies->edges_size = 0;
    replies->report_text_size = 0;
    for (uint32_t i = 0; i < count; i++) {
        replies->replies[i] = (Reply){REPLY_NONE};
        replies->observations[i] = (Observation){0};
        replies->reports[i] = (Span){0};
    }
    atomic_store(&replies->turn, TURN_DRIVER);
    syscall(SYS_futex, &replies->turn, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* Returns false if the driver ends, or spends this long on one script or on starting. */
static bool await_turn(Driver *driver, double seconds)
{
    Engine *engine = &driver->engine;
    Replies *replies = &driver->shared->replies;
    const struct timespec poll = {.tv_nsec = POLL_MILLISECONDS * 1000000L};
    /* Counting polls and not the clock, a worker that was suspended sees no hang. */
    for (uint32_t done = 0, polls = 0; polls * POLL_MILLISECONDS < seconds * 1000; polls++) {
        uint32_t turn = atomic_load(&replies->turn);
        if (turn != TURN_WORKER)
            syscall(SYS_futex, &replies->turn, FUTEX_WAIT, turn, &poll, NULL, 0);
        if (atomic_load(&replies->turn) == TURN_WORKER)
            return true;
        engine->status = sandbox_wait(engine->sandbox, 0);
        if (engine->status.state != SANDBOX_RUNNING || engine_is_cancelled(engine))
            return false;
        if (replies->done > done && replies->done <= BATCH_MAX) {
            done = replies->done;
            polls = 0;
        }
    }
    return false;
}

static bool write_settings(Driver *driver, Error *error)
{
    const ExecutorOptions *options = &driver->engine.options;
    Requests *requests = &driver->shared->requests;
    bool is_capped = options->caps_allocations;
    requests->version = SHM_VERSION;
    requests->allocation_max = (is_capped ? CAPPED_ALLOCATION_MIB : UNCAPPED_MEMORY_MIB) * MIB;
    requests->memory_max = (is_capped ? CAPPED_MEMORY_MIB : UNCAPPED_MEMORY_MIB) * MIB;
    driver->text_size = 0;
    if (options->prelude.size > 0 && !put_text(driver, options->prelude, &requests->prelude))
        return fail(error, "the prelude is too long");

    Text filter;
    if (!sandbox_child_filter(&filter, error))
        return false;
    if (filter.size > sizeof requests->filter)
        return fail(error, "the filter is too long");
    memcpy(requests->filter, filter.bytes, filter.size);
    requests->filter_length = (uint32_t)(filter.size / sizeof *requests->filter);
    return true;
}

/* Returns whether the runtime has fallen back on another way. That is said once for all threads. */
static bool note_reset(Driver *driver)
{
    static const char *const reasons[] = {
        [RESET_FORK] = "cannot run from a snapshot, so it stays warm and is reset by a fork",
        [RESET_RESTART] = "needs its threads, so it stays warm and is reset by a restart",
    };
    static _Atomic uint64_t last_said;
    const ExecutorOptions *options = &driver->engine.options;
    uint32_t reset = driver->shared->replies.reset;
    if (options->build->protocol != PROTOCOL_LOOP || reset <= driver->reset ||
        reset > RESET_RESTART)
        return false;
    driver->reset = reset;
    uint64_t news = hash_string(reset, options->build->hash);
    if (options->binary == VARIANT_FAST && atomic_exchange(&last_said, news) != news)
        log_line(LOG_PROGRESS, "%s %s", options->build->target, reasons[reset]);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each Reset at most. */
static bool start(Engine *engine, Error *error)
{
    Driver *driver = (Driver *)engine;
    if (!driver->shared)
        return fail(error, "cannot make shared memory for an interpreter");
    if (!write_settings(driver, error))
        return false;
    give_turn(driver, 0);
    SandboxOptions options = engine->sandbox_options;
    options.descriptors = &(Descriptor){SHM_DESCRIPTOR, driver->file};
    options.descriptor_count = 1;
    options.serves_forks = true;
    driver->shared->replies.reset = driver->reset;
    engine->sandbox = sandbox_start(&options, error);
    if (!engine->sandbox)
        return false;
    bool is_running = await_turn(driver, START_SECONDS_MAX);
    if (!note_reset(driver) || is_running)
        return is_running || engine_fail(engine, error);
    /* It has found that its children must be made before the interpreter starts. */
    engine_stop(engine);
    return start(engine, error);
}

static void read_text(const char all[SHM_TEXT_SIZE], Span span, Buffer *text)
{
    if (span.size > 0 && span.start < SHM_TEXT_SIZE && span.size <= SHM_TEXT_SIZE - span.start)
        buffer_add(text, all + span.start, span.size);
}

static void read_reply(const Replies *replies, size_t index, Run *run)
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
    Reply reply = replies->replies[index];
    run->outcome = reply.kind < COUNT_OF(outcomes) ? outcomes[reply.kind] : OUTCOME_LOST;
    run->code = reply.code;
    run->line = reply.line;
    run->microseconds = reply.microseconds;
    run->age = reply.age;
    run->fault_hash = reply.site;
    run->feedback.free_site_rarity = MIN(reply.free_site_rarity, FREE_RARITY_MAX);
    read_text(replies->text, reply.error, &run->error);
    run->observation = replies->observations[index];
    read_text(replies->report_text, replies->reports[index], &run->reports);
    if (run->outcome > OUTCOME_RAISED)
        return;
    read_text(replies->text, reply.answer, &run->query_result);
    read_text(replies->text, reply.comparisons, &run->feedback.comparisons);
}

/* Returns how many of the runs fit, and the longest that one of them may take. */
static size_t write_requests(Driver *driver, const Run *runs, size_t count, double *seconds)
{
    Requests *requests = &driver->shared->requests;
    driver->text_size = 0;
    for (size_t i = 0; i < count; i++) {
        Request *request = &requests->requests[i];
        if (!put_text(driver, text_of_buffer(&runs[i].request.script), &request->script) ||
            !put_text(driver, text_of_buffer(&runs[i].request.query), &request->query) ||
            !put_text(driver, runs[i].request.tracepoints, &requests->tracepoints[i]))
            return i;
        request->flags = runs[i].request.flags;
        requests->experiments[i] = runs[i].request.experiment;
        /* The first tick may come at once. */
        request->ticks = (uint32_t)(runs[i].request.milliseconds * 1000ULL / TICK_MICROSECONDS + 1);
        *seconds = MAX(*seconds, runs[i].request.milliseconds / 1000.0);
    }
    return count;
}

static size_t run_batch(Engine *engine, Run *runs, size_t count, Error *error)
{
    Driver *driver = (Driver *)engine;
    const Replies *replies = &driver->shared->replies;
    double seconds = 0;
    count = write_requests(driver, runs, count, &seconds);
    if (count == 0)
        return fail(error, "a script may be at most %d bytes long", SHM_TEXT_SIZE - 2);
    give_turn(driver, (uint32_t)count);

    bool is_whole = await_turn(driver, 2 * seconds + STUCK_GRACE_SECONDS);
    note_reset(driver);
    size_t done = is_whole ? count : MIN(replies->done, count - 1);
    for (size_t i = 0; i < done; i++)
        read_reply(replies, i, &runs[i]);
    driver->deaths = done > 0 ? 0 : driver->deaths;
    if (is_whole)
        return count;
    /* The script under way made the driver hang or grow. If the server died, nothing is known. */
    SandboxState state = engine->status.state;
    if (!engine_is_cancelled(engine) &&
        (state == SANDBOX_RUNNING || state == SANDBOX_OUT_OF_MEMORY))
        engine_set_outcome(engine, &runs[done]);
    driver->deaths += state == SANDBOX_EXITED || state == SANDBOX_SIGNALLED;
    bool gives_up = driver->deaths >= DEATHS_IN_A_ROW_MAX;
    if (gives_up) {
        engine_fail(engine, error);
        fail_within(error, "it has ended at each of %d scripts", DEATHS_IN_A_ROW_MAX);
    }
    engine_stop(engine);
    return gives_up ? 0 : done + 1;
}

static void close_driver(Engine *engine)
{
    Driver *driver = (Driver *)engine;
    if (driver->shared)
        munmap(driver->shared, sizeof(SharedMemory));
    if (driver->file >= 0)
        close(driver->file);
}

Engine *engine_for_driver(SharedMemory **shared)
{
    static const ProtocolMethods protocol = {start, .run = run_batch, close_driver};
    Driver *driver = allocate(sizeof *driver);
    driver->engine.protocol = &protocol;
    /* Sealed, since a file that shrank under the mapping would kill the worker. */
    driver->file = memfd_create("driver", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;
    if (ftruncate(driver->file, sizeof(SharedMemory)) == 0 &&
        fcntl(driver->file, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        memory =
            mmap(NULL, sizeof(SharedMemory), PROT_READ | PROT_WRITE, MAP_SHARED, driver->file, 0);
    *shared = driver->shared = memory == MAP_FAILED ? NULL : memory;
    return &driver->engine;
}
