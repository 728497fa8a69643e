#include "worker/worker.h"

#include <pthread.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/rng.h"
#include "common/spelling.h"
#include "worker/crew.h"

enum {
    SECOND = 1000 * 1000,
    NAP = SECOND / 20,
    FIRST_BACK_OFF = SECOND / 4,
    LONGEST_BACK_OFF = 4 * SECOND,
    JOIN_PATIENCE = 20 * SECOND,
    /* A corpus that takes longer than this to fetch goes on arriving while the threads fuzz. */
    CATCH_UP_PATIENCE = 3 * SECOND,
};

typedef struct {
    const char *campaign;
    Progress progress;
} Shown;

struct Worker {
    WorkerPlan plan;
    pthread_t thread;
    atomic_bool stop, ended;
    _Atomic uint64_t give_up_at, first_execution;
    pthread_mutex_t lock; /* of `shown` */
    Shown *shown;

    /* The rest is the sync thread's. */
    SyncClient *client;
    Assignment *assignments;
    uint64_t back_off; /* 0 while the master answers */
    Rng jitter;
    bool succeeded;
    Error error;
};

static void sleep_until(const Worker *worker, uint64_t time)
{
    for (uint64_t now; !worker->stop && (now = clock_microseconds()) < time;)
        usleep((useconds_t)MIN(time - now, NAP));
}

/* Returns when to try again. */
static uint64_t back_off(Worker *worker, const Error *reason)
{
    if (worker->back_off == 0 && !worker->stop)
        log_line(LOG_WARNING, "%s; trying again", reason->message);
    worker->back_off = MIN(MAX(worker->back_off * 2, FIRST_BACK_OFF), LONGEST_BACK_OFF);
    uint64_t half = worker->back_off / 2;
    return clock_microseconds() + half + rng_below(&worker->jitter, half);
}

static void note_contact(Worker *worker)
{
    if (worker->back_off > 0)
        log_line(LOG_PROGRESS, "In touch with the master.");
    worker->back_off = 0;
}

static bool assign(Worker *worker, const CampaignOffer *offer, Error *error)
{
    Assignment assignment = {build_open(offer->folder, error)};
    if (!assignment.build)
        return fail_within(error, "cannot open the build of campaign '%s'", offer->name);
    channel_init(&assignment.channel, offer);
    arrput(worker->assignments, assignment);
    pthread_mutex_lock(&worker->lock);
    arrput(worker->shown, (Shown){assignment.channel.campaign});
    pthread_mutex_unlock(&worker->lock);
    return strcmp(assignment.build->hash, offer->build) == 0 ||
           fail(error, "%s is not the build of campaign '%s'", offer->folder, offer->name);
}

static bool assign_all(Worker *worker, const Welcome *welcome, Error *error)
{
    const char *wanted = worker->plan.campaign;
    Spelling spelling = {.typed = wanted ? wanted : ""};
    array_each (offer, welcome->campaigns) {
        spelling_offer(&spelling, offer->name);
        if ((!wanted || strcmp(wanted, offer->name) == 0) && !assign(worker, offer, error))
            return false;
    }
    if (!spelling.nearest)
        return fail(error, "the master serves no campaign");
    return worker->assignments ||
           fail(error, "the master serves no campaign '%s'; did you mean '%s'?", spelling.typed,
                spelling.nearest);
}

/* Succeeds without assignments if the worker is stopped first. */
static bool join(Worker *worker, Error *error)
{
    uint64_t patience_ends = clock_microseconds() + JOIN_PATIENCE;
    Message welcome;
    SyncOutcome outcome;
    while ((outcome = sync_hello(worker->client, &welcome, error)) == SYNC_RETRY) {
        if (clock_microseconds() > patience_ends)
            return fail(error, "%s; start it with 'specular master'", error->message);
        sleep_until(worker, back_off(worker, error));
        if (worker->stop)
            return true;
    }
    if (outcome != SYNC_DONE)
        return false;
    note_contact(worker);
    bool ok = assign_all(worker, &welcome.welcome, error);
    message_free(&welcome);
    return ok;
}

static SyncOutcome sync_once(Worker *worker, Assignment *assignment, bool leaving, Error *error)
{
    Channel *channel = &assignment->channel;
    SyncOutcome outcome = sync_batch(worker->client, channel, leaving, error);
    if (outcome == SYNC_RETRY && !leaving)
        channel->due_at = back_off(worker, error);
    if (outcome == SYNC_DONE || outcome == SYNC_MORE) {
        note_contact(worker);
        pthread_mutex_lock(&worker->lock);
        worker->shown[assignment - worker->assignments].progress = channel->progress;
        pthread_mutex_unlock(&worker->lock);
    }
    return outcome;
}

static bool catch_up(Worker *worker, Error *error)
{
    /* An import must know the whole corpus to tell what is new. */
    uint64_t patience_ends =
        worker->plan.import ? UINT64_MAX : clock_microseconds() + CATCH_UP_PATIENCE;
    array_each (assignment, worker->assignments) {
        SyncOutcome outcome = SYNC_MORE;
        while (outcome == SYNC_MORE && !worker->stop && clock_microseconds() < patience_ends)
            outcome = sync_once(worker, assignment, false, error);
        if (outcome == SYNC_REFUSED)
            return false;
    }
    return true;
}

static bool sync_until_stopped(Worker *worker, Error *error)
{
    for (;;) {
        Assignment *first = worker->assignments;
        array_each (assignment, worker->assignments)
            if (assignment->channel.due_at < first->channel.due_at)
                first = assignment;
        sleep_until(worker, first->channel.due_at);
        if (worker->stop)
            return true;
        if (sync_once(worker, first, false, error) == SYNC_REFUSED)
            return false;
    }
}

static bool hand_in(Worker *worker, Error *error)
{
    array_each (assignment, worker->assignments) {
        SyncOutcome outcome = SYNC_MORE;
        while (outcome == SYNC_MORE)
            outcome = sync_once(worker, assignment, true, error);
        if (outcome != SYNC_DONE)
            return fail_within(error, "what was found since the last sync is lost");
    }
    return true;
}

static bool work(Worker *worker, Error *error)
{
    if (!join(worker, error) || !catch_up(worker, error))
        return false;
    if (!worker->assignments)
        return true;
    Crew *crew = crew_start(worker->assignments, worker->plan.jobs, worker->plan.seed,
                            worker->plan.import, &worker->stop, &worker->first_execution);
    bool welcome = sync_until_stopped(worker, error);
    Error crew_error;
    bool fuzzed = crew_finish(crew, &crew_error);
    bool handed_in = welcome && hand_in(worker, error);
    return fuzzed ? handed_in : fail(error, "%s", crew_error.message);
}

static void *run_sync_thread(void *argument)
{
    Worker *worker = argument;
    worker->succeeded = work(worker, &worker->error);
    worker->ended = true;
    return NULL;
}

static void worker_free(Worker *worker)
{
    array_each (assignment, worker->assignments) {
        channel_free(&assignment->channel);
        build_close(assignment->build);
    }
    arrfree(worker->assignments);
    arrfree(worker->shown);
    sync_client_free(worker->client);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

Worker *worker_start(const WorkerPlan *plan, Error *error)
{
    Worker *worker = allocate(sizeof *worker);
    worker->plan = *plan;
    worker->give_up_at = UINT64_MAX;
    pthread_mutex_init(&worker->lock, NULL);
    random_bytes(&worker->jitter, sizeof worker->jitter);
    worker->client = sync_client_new(plan->join_file, plan->jobs, &worker->give_up_at, error);
    if (worker->client) {
        int result = pthread_create(&worker->thread, NULL, run_sync_thread, worker);
        if (result == 0)
            return worker;
        fail(error, "cannot start a thread: %s", strerror(result));
    }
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
    uint64_t grace =
        worker->first_execution ? (uint64_t)worker->plan.grace_seconds * SECOND : SECOND;
    worker->give_up_at = MIN(worker->give_up_at, clock_microseconds() + grace);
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
