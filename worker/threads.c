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
    bool started, fuzzing, clock_runs, failed;
    Error error;
    RecordLogPlace place;
    uint64_t totals_version;
    uint64_t turn_ends;
} FuzzThread;

struct ThreadPool {
    FuzzThread *threads;
    JobSlots slots;
    PoolOptions options;
    pthread_mutex_t clock_lock; /* of each thread's `clock_runs` */
    atomic_bool wind_down;
    atomic_size_t running; /* threads that have not returned */
    atomic_bool warned_of_full_outbox;
};

/* Campaign time runs while any thread's clock does. The caller holds the lock. */
static void set_clock(FuzzThread *thread, bool runs)
{
    if (thread->clock_runs != runs)
        outbox_clock(thread->campaign->sync.outbox, runs ? +1 : -1);
    thread->clock_runs = runs;
}

static void set_fuzzing(FuzzThread *thread, bool fuzzing)
{
    ThreadPool *pool = thread->pool;
    thread->fuzzing = fuzzing;
    thread->turn_ends = clock_microseconds() + TURN_MICROSECONDS;
    pthread_mutex_lock(&pool->clock_lock);
    set_clock(thread, fuzzing && !pool->wind_down);
    pthread_mutex_unlock(&pool->clock_lock);
}

void pool_wind_down(ThreadPool *pool)
{
    pthread_mutex_lock(&pool->clock_lock);
    pool->wind_down = true;
    array_each (thread, pool->threads)
        set_clock(thread, false);
    pthread_mutex_unlock(&pool->clock_lock);
}

/* Lets other threads have the job, for one turn or until the outbox has room. */
static void yield_job(FuzzThread *thread)
{
    ThreadPool *pool = thread->pool;
    bool was_fuzzing = thread->fuzzing;
    set_fuzzing(thread, false);
    job_slots_give(&pool->slots);
    while (!*pool->options.stop && outbox_is_full(thread->campaign->sync.outbox))
        usleep(POLL_MICROSECONDS);
    job_slots_take(&pool->slots);
    set_fuzzing(thread, was_fuzzing);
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

/* An import judges each seed on all variants, so it waits for them. */
static bool import_seeds(const PoolOptions *options, const JoinedCampaign *campaign, SyncPort port,
                         Error *error)
{
    if (!build_is_complete(campaign->build) && !options->import->is_background)
        log_line(LOG_PROGRESS, "%s: the import starts once all variants are compiled",
                 campaign->sync.campaign);
    while (!build_is_complete(campaign->build)) {
        if (*options->stop)
            return true;
        usleep(POLL_MICROSECONDS);
    }
    *options->first_execution = clock_microseconds();
    return import_run(options->import, campaign->build, port, options->stop, error);
}

static bool fuzz(FuzzThread *thread)
{
    ThreadPool *pool = thread->pool;
    SyncPort port = {thread, publish, next, count, totals};
    if (pool->options.import)
        return import_seeds(&pool->options, thread->campaign, port, &thread->error);
    FuzzOptions options = {thread->seed, pool->options.without, &pool->wind_down,
                           thread->campaign->sync.focus};
    Fuzzer *fuzzer =
        fuzzer_new(thread->campaign->build, port, options, pool->options.stop, &thread->error);
    /* A start that `stop` cut short is no failure. */
    if (!fuzzer)
        return *pool->options.stop;
    uint64_t never = 0;
    atomic_compare_exchange_strong(pool->options.first_execution, &never, clock_microseconds());
    set_fuzzing(thread, true);
    bool ok = fuzzer_run(fuzzer, &thread->error);
    set_fuzzing(thread, false);
    fuzzer_free(fuzzer);
    return ok;
}

static void *run_thread(void *argument)
{
    FuzzThread *thread = argument;
    ThreadPool *pool = thread->pool;
    job_slots_take(&pool->slots);
    thread->failed = !*pool->options.stop && !fuzz(thread);
    if (--pool->running == 0 || thread->failed)
        *pool->options.stop = true;
    job_slots_give(&pool->slots);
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
    pthread_mutex_init(&pool->clock_lock, NULL);
    job_slots_init(&pool->slots, options->jobs);
    Rng seeds = {options->seed};
    while (campaigns && arrlenu(pool->threads) < options->jobs)
        array_each (campaign, campaigns)
            arrput(pool->threads, ((FuzzThread){pool, campaign, rng_next(&seeds)}));
    pool->running = arrlenu(pool->threads);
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
    pthread_mutex_destroy(&pool->clock_lock);
    job_slots_free(&pool->slots);
    arrfree(pool->threads);
    free(pool);
    return ok;
}
