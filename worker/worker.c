#include "worker/worker.h"

#include <pthread.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "proto/transport/join.h"
#include "worker/sync/session.h"
#include "worker/threads.h"

enum { SECOND = 1000 * 1000 };

typedef struct {
    char *campaign;
    Progress progress;
} LastAck;

struct Worker {
    WorkerOptions options;
    pthread_t thread;
    atomic_bool stop, ended;
    atomic_bool stop_session; /* set with `stop`, and whenever the fuzz threads end */
    _Atomic uint64_t give_up_at, first_execution;
    pthread_mutex_t lock; /* of the next three */
    ThreadPool *pool;     /* NULL unless it has one */
    bool winds_down;
    LastAck *acks;
    bool succeeded;
    Error error;
};

static void note_progress(void *context, const char *campaign, const Progress *progress)
{
    Worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    size_t place = 0;
    while (place < arrlenu(worker->acks) && strcmp(worker->acks[place].campaign, campaign) != 0)
        place++;
    if (place == arrlenu(worker->acks))
        arrput(worker->acks, (LastAck){string_copy(campaign)});
    worker->acks[place].progress = *progress;
    pthread_mutex_unlock(&worker->lock);
}

static uint64_t end_of_grace(const Worker *worker)
{
    uint64_t seconds = worker->first_execution ? worker->options.grace_seconds : 1;
    return clock_microseconds() + seconds * SECOND;
}

static void set_pool(Worker *worker, ThreadPool *pool)
{
    pthread_mutex_lock(&worker->lock);
    worker->pool = pool;
    if (pool && worker->winds_down)
        pool_wind_down(pool);
    pthread_mutex_unlock(&worker->lock);
}

static SyncOutcome fuzz(Worker *worker, Session *session, uint64_t seed, Error *error)
{
    const WorkerOptions *options = &worker->options;
    ThreadPool *pool =
        pool_start(session_campaigns(session),
                   &(PoolOptions){options->jobs, seed, options->without, options->import,
                                  &worker->stop_session, &worker->first_execution});
    set_pool(worker, pool);
    SyncOutcome outcome = session_sync(session, error);
    set_pool(worker, NULL);
    if (!pool_finish(pool, error))
        outcome = SYNC_REFUSED;
    /* The threads may have taken all of the grace period to end. */
    if (worker->stop)
        worker->give_up_at = end_of_grace(worker);
    return session_flush(session, outcome, error);
}

static SyncOutcome run_session(Worker *worker, const SessionOptions *options, uint64_t seed,
                               Error *error)
{
    /* In this order, so that no worker_stop() is missed. */
    worker->stop_session = false;
    if (worker->stop)
        return SYNC_DONE;
    Session *session = session_new(options, error);
    if (!session)
        return SYNC_REFUSED;
    SyncOutcome outcome = session_join(session, error);
    if (outcome == SYNC_DONE && session_campaigns(session))
        outcome = fuzz(worker, session, seed, error);
    session_free(session);
    return outcome;
}

static void *run_sync_thread(void *argument)
{
    Worker *worker = argument;
    const WorkerOptions *options = &worker->options;
    SessionOptions session = {
        .client = {options->join_file, options->jobs, &worker->give_up_at},
        .campaign = options->campaign,
        .wait_microseconds = options->wait_seconds * SECOND,
        .needs_whole_corpus = options->import,
        .stop = &worker->stop_session,
        .first_execution = &worker->first_execution,
        .on_ack = note_progress,
        .context = worker,
    };
    SyncOutcome outcome;
    for (uint64_t seed = options->seed;
         (outcome = run_session(worker, &session, seed, &worker->error)) == SYNC_CHANGED; seed++) {
        log_line(LOG_PROGRESS, "%s; joining anew", worker->error.message);
        session.wait_microseconds = UINT64_MAX;
    }
    worker->succeeded = outcome == SYNC_DONE;
    worker->ended = true;
    return NULL;
}

static void worker_free(Worker *worker)
{
    array_each (ack, worker->acks)
        free(ack->campaign);
    arrfree(worker->acks);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

Worker *worker_start(const WorkerOptions *options, Error *error)
{
    Join join;
    if (!join_read(&join, options->join_file, error))
        return NULL;
    join_free(&join);
    Worker *worker = allocate(sizeof *worker);
    worker->options = *options;
    worker->give_up_at = UINT64_MAX;
    pthread_mutex_init(&worker->lock, NULL);
    int result = pthread_create(&worker->thread, NULL, run_sync_thread, worker);
    if (result == 0)
        return worker;
    fail(error, "cannot start a thread: %s", strerror(result));
    worker_free(worker);
    return NULL;
}

uint64_t worker_first_execution(const Worker *worker)
{
    return worker->first_execution;
}

bool worker_progress(Worker *worker, size_t index, const char **campaign, Progress *progress)
{
    pthread_mutex_lock(&worker->lock);
    bool exists = index < arrlenu(worker->acks);
    if (exists) {
        *campaign = worker->acks[index].campaign;
        *progress = worker->acks[index].progress;
    }
    pthread_mutex_unlock(&worker->lock);
    return exists;
}

void worker_wind_down(Worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->winds_down = true;
    if (worker->pool)
        pool_wind_down(worker->pool);
    pthread_mutex_unlock(&worker->lock);
}

void worker_stop(Worker *worker)
{
    worker->give_up_at = MIN(worker->give_up_at, end_of_grace(worker));
    worker->stop = true;
    worker->stop_session = true;
}

bool worker_has_ended(const Worker *worker)
{
    return worker->ended;
}

bool worker_finish(Worker *worker, Error *error)
{
    worker_stop(worker);
    pthread_join(worker->thread, NULL);
    bool ok = worker->succeeded || fail(error, "%s", worker->error.message);
    worker_free(worker);
    return ok;
}
