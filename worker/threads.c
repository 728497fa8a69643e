#include "worker/threads.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/rng.h"
#include "worker/fuzz/fuzzer.h"
#include "worker/job_slots.h"

enum { TURN_MICROSECONDS = 2 * 1000 * 1000, POLL_MICROSECONDS = 100 * 1000 };

typedef struct {
    ThreadPool *pool;
    JoinedCampaign *campaign;
    uint64_t seed;
    pthread_t thread;
    bool started, fuzzing, failed;
    Error error;
    RecordLogPlace place;
    uint64_t totals_version;
    uint64_t turn_ends;
} FuzzThread;

struct ThreadPool {
    FuzzThread *threads;
    JobSlots slots;
    PoolOptions options;
    atomic_bool warned_of_full_outbox;
};

static void begin_turn(FuzzThread *thread)
{
    outbox_clock(thread->campaign->sync.outbox, +1);
    thread->turn_ends = clock_microseconds() + TURN_MICROSECONDS;
    thread->fuzzing = true;
}

static void end_turn(FuzzThread *thread)
{
    outbox_clock(thread->campaign->sync.outbox, -1);
    thread->fuzzing = false;
}

/* Lets other threads have the job, for one turn or until the outbox has room. */
static void yield_job(FuzzThread *thread)
{
    ThreadPool *pool = thread->pool;
    bool was_fuzzing = thread->fuzzing;
    if (was_fuzzing)
        end_turn(thread);
    job_slots_give(&pool->slots);
    while (!*pool->options.stop && outbox_is_full(thread->campaign->sync.outbox))
        usleep(POLL_MICROSECONDS);
    job_slots_take(&pool->slots);
    if (was_fuzzing)
        begin_turn(thread);
}

static void publish(void *context, Record *record)
{
    FuzzThread *thread = context;
    CampaignSync *sync = &thread->campaign->sync;
    outbox_add(sync->outbox, record);
    record_log_add(sync->record_log, record);
    if (!outbox_is_full(sync->outbox))
        return;
    if (!atomic_exchange(&thread->pool->warned_of_full_outbox, true))
        log_line(LOG_WARNING, "%s: fuzzing pauses until the master takes the finds that wait",
                 sync->campaign);
    yield_job(thread);
}

static const Record *next(void *context)
{
    FuzzThread *thread = context;
    return record_log_next(thread->campaign->sync.record_log, &thread->place);
}

/* A fuzzer counts often and between executions, which makes this the place to pause it. */
static void count(void *context, Counters *added)
{
    FuzzThread *thread = context;
    outbox_count(thread->campaign->sync.outbox, added);
    if (thread->fuzzing && clock_microseconds() >= thread->turn_ends &&
        job_slots_are_awaited(&thread->pool->slots))
        yield_job(thread);
}

static bool totals(void *context, Counters *copy)
{
    FuzzThread *thread = context;
    return record_log_totals(thread->campaign->sync.record_log, &thread->totals_version, copy);
}

static bool fuzz(FuzzThread *thread)
{
    ThreadPool *pool = thread->pool;
    SyncPort port = {thread, publish, next, count, totals};
    if (pool->options.import) {
        *pool->options.first_execution = clock_microseconds();
        return import_run(pool->options.import, thread->campaign->build, port, pool->options.stop,
                          &thread->error);
    }
    FuzzOptions options = {thread->seed, pool->options.without};
    Fuzzer *fuzzer =
        fuzzer_new(thread->campaign->build, port, options, pool->options.stop, &thread->error);
    /* A start that `stop` cut short is no failure. */
    if (!fuzzer)
        return *pool->options.stop;
    uint64_t never = 0;
    atomic_compare_exchange_strong(pool->options.first_execution, &never, clock_microseconds());
    begin_turn(thread);
    bool ok = fuzzer_run(fuzzer, &thread->error);
    end_turn(thread);
    fuzzer_free(fuzzer);
    return ok;
}

static void *run_thread(void *argument)
{
    FuzzThread *thread = argument;
    ThreadPool *pool = thread->pool;
    job_slots_take(&pool->slots);
    thread->failed = !*pool->options.stop && !fuzz(thread);
    *pool->options.stop = true;
    job_slots_end(&pool->slots);
    return NULL;
}

static void start_thread(FuzzThread *thread)
{
    int result = pthread_create(&thread->thread, NULL, run_thread, thread);
    thread->started = result == 0;
    if (thread->started)
        return;
    fail(&thread->error, "cannot start a thread: %s; ask for fewer --jobs", strerror(result));
    thread->failed = true;
    *thread->pool->options.stop = true;
}

ThreadPool *pool_start(JoinedCampaign *campaigns, const PoolOptions *options)
{
    ThreadPool *pool = allocate(sizeof *pool);
    pool->options = *options;
    job_slots_init(&pool->slots, options->jobs);
    Rng seeds = {options->seed};
    while (campaigns && arrlenu(pool->threads) < options->jobs)
        array_each (campaign, campaigns)
            arrput(pool->threads, ((FuzzThread){pool, campaign, rng_next(&seeds)}));
    array_each (thread, pool->threads)
        record_log_add_reader(thread->campaign->sync.record_log);
    array_each (thread, pool->threads)
        if (!*options->stop)
            start_thread(thread);
    return pool;
}

bool pool_finish(ThreadPool *pool, Error *error)
{
    bool ok = true;
    *pool->options.stop = true;
    job_slots_end(&pool->slots);
    array_each (thread, pool->threads) {
        if (thread->started)
            pthread_join(thread->thread, NULL);
        if (ok && thread->failed)
            ok = fail(error, "cannot %s '%s': %s", pool->options.import ? "import into" : "fuzz",
                      thread->campaign->sync.campaign, thread->error.message);
    }
    job_slots_free(&pool->slots);
    arrfree(pool->threads);
    free(pool);
    return ok;
}
