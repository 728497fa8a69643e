#include "worker/worker.h"

#include <pthread.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "proto/join.h"
#include "worker/sync/session.h"

enum { SECOND = 1000 * 1000 };

typedef struct {
    char *campaign;
    Progress progress;
} Shown;

struct Worker {
    WorkerOptions options;
    pthread_t thread;
    atomic_bool stop, ended;
    _Atomic uint64_t give_up_at, first_execution;
    pthread_mutex_t lock; /* of `shown` */
    Shown *shown;
    bool succeeded;
    Error error;
};

static void show(void *context, const char *campaign, const Progress *progress)
{
    Worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    size_t place = 0;
    while (place < arrlenu(worker->shown) && strcmp(worker->shown[place].campaign, campaign) != 0)
        place++;
    if (place == arrlenu(worker->shown))
        arrput(worker->shown, (Shown){string_copy(campaign)});
    worker->shown[place].progress = *progress;
    pthread_mutex_unlock(&worker->lock);
}

static uint64_t end_of_grace(const Worker *worker)
{
    uint64_t seconds = worker->first_execution ? worker->options.grace_seconds : 1;
    return clock_microseconds() + seconds * SECOND;
}

static void renew_grace(void *context)
{
    Worker *worker = context;
    if (worker->stop)
        worker->give_up_at = end_of_grace(worker);
}

static void *run_sync_thread(void *argument)
{
    Worker *worker = argument;
    const WorkerOptions *options = &worker->options;
    ClientOptions client = {options->join_file, options->jobs, &worker->give_up_at};
    SessionOptions session = {
        .campaign = options->campaign,
        .jobs = options->jobs,
        .without = options->without,
        .wait_microseconds = options->wait_seconds * SECOND,
        .import = options->import,
        .stop = &worker->stop,
        .first_execution = &worker->first_execution,
        .show = show,
        .renew_grace = renew_grace,
        .context = worker,
    };
    SyncOutcome outcome;
    for (uint64_t seed = options->seed;
         (outcome = session_run(&session, client, seed, &worker->error)) == SYNC_CHANGED; seed++) {
        log_line(LOG_PROGRESS, "%s; joining anew", worker->error.message);
        session.wait_microseconds = UINT64_MAX;
    }
    worker->succeeded = outcome == SYNC_DONE;
    worker->ended = true;
    return NULL;
}

static void worker_free(Worker *worker)
{
    array_each (shown, worker->shown)
        free(shown->campaign);
    arrfree(worker->shown);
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
    bool exists = index < arrlenu(worker->shown);
    if (exists) {
        *campaign = worker->shown[index].campaign;
        *progress = worker->shown[index].progress;
    }
    pthread_mutex_unlock(&worker->lock);
    return exists;
}

void worker_stop(Worker *worker)
{
    worker->give_up_at = MIN(worker->give_up_at, end_of_grace(worker));
    worker->stop = true;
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
