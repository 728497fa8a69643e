#include "worker/threads.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/rng.h"
#include "worker/job_slots.h"

enum { TURN_MICROSECONDS = 2 * 1000 * 1000, NAP_MICROSECONDS = 100 * 1000 };

typedef struct {
    Crew *crew;
    Assignment *assignment;
    FuzzPlan plan;
    pthread_t thread;
    bool started, fuzzing, failed;
    Error error;
    ReplicaPlace place;
    uint64_t totals_version;
    uint64_t turn_ends;
} FuzzThread;

struct Crew {
    FuzzThread *threads;
    Turns turns;
    Import *import;
    atomic_bool *stop;
    _Atomic uint64_t *first_execution;
    atomic_bool warned_of_room;
};

static void begin_turn(FuzzThread *thread)
{
    outbox_clock(thread->assignment->channel.outbox, +1);
    thread->turn_ends = clock_microseconds() + TURN_MICROSECONDS;
    thread->fuzzing = true;
}

static void end_turn(FuzzThread *thread)
{
    outbox_clock(thread->assignment->channel.outbox, -1);
    thread->fuzzing = false;
}

/* Lets other threads have the job, for one turn or until the outbox has room. */
static void stand_back(FuzzThread *thread)
{
    Crew *crew = thread->crew;
    bool was_fuzzing = thread->fuzzing;
    if (was_fuzzing)
        end_turn(thread);
    turns_give(&crew->turns);
    while (!*crew->stop && outbox_is_full(thread->assignment->channel.outbox))
        usleep(NAP_MICROSECONDS);
    turns_take(&crew->turns);
    if (was_fuzzing)
        begin_turn(thread);
}

static void publish(void *context, Record *record)
{
    FuzzThread *thread = context;
    Channel *channel = &thread->assignment->channel;
    outbox_add(channel->outbox, record);
    replica_add(channel->replica, record);
    if (!outbox_is_full(channel->outbox))
        return;
    if (!atomic_exchange(&thread->crew->warned_of_room, true))
        log_line(LOG_WARNING, "%s: fuzzing pauses until the master takes the finds that wait",
                 channel->campaign);
    stand_back(thread);
}

static const Record *next(void *context)
{
    FuzzThread *thread = context;
    return replica_next(thread->assignment->channel.replica, &thread->place);
}

/* A fuzzer counts often and between executions, which makes this the place to pause it. */
static void count(void *context, Counters *added)
{
    FuzzThread *thread = context;
    outbox_count(thread->assignment->channel.outbox, added);
    if (thread->fuzzing && clock_microseconds() >= thread->turn_ends &&
        turns_are_awaited(&thread->crew->turns))
        stand_back(thread);
}

static bool totals(void *context, Counters *copy)
{
    FuzzThread *thread = context;
    return replica_totals(thread->assignment->channel.replica, &thread->totals_version, copy);
}

static bool fuzz(FuzzThread *thread)
{
    Crew *crew = thread->crew;
    Exchange exchange = {thread, publish, next, count, totals};
    if (crew->import) {
        *crew->first_execution = clock_microseconds();
        return import_run(crew->import, thread->assignment->build, exchange, crew->stop,
                          &thread->error);
    }
    Fuzzer *fuzzer =
        fuzzer_new(thread->assignment->build, exchange, thread->plan, crew->stop, &thread->error);
    /* A start that `stop` cut short is no failure. */
    if (!fuzzer)
        return *crew->stop;
    uint64_t never = 0;
    atomic_compare_exchange_strong(crew->first_execution, &never, clock_microseconds());
    begin_turn(thread);
    bool ok = fuzzer_run(fuzzer, &thread->error);
    end_turn(thread);
    fuzzer_free(fuzzer);
    return ok;
}

static void *run_thread(void *argument)
{
    FuzzThread *thread = argument;
    Crew *crew = thread->crew;
    turns_take(&crew->turns);
    thread->failed = !*crew->stop && !fuzz(thread);
    *crew->stop = true;
    turns_end(&crew->turns);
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
    *thread->crew->stop = true;
}

Crew *crew_start(Assignment *assignments, unsigned jobs, FuzzPlan plan, Import *import,
                 atomic_bool *stop, _Atomic uint64_t *first_execution)
{
    Crew *crew = allocate(sizeof *crew);
    *crew = (Crew){.import = import, .stop = stop, .first_execution = first_execution};
    turns_init(&crew->turns, jobs);
    Rng seeds = {plan.seed};
    while (assignments && arrlenu(crew->threads) < jobs)
        array_each (assignment, assignments)
            arrput(crew->threads,
                   ((FuzzThread){crew, assignment, {rng_next(&seeds), plan.without}}));
    array_each (thread, crew->threads)
        replica_add_reader(thread->assignment->channel.replica);
    array_each (thread, crew->threads)
        if (!*stop)
            start_thread(thread);
    return crew;
}

bool crew_finish(Crew *crew, Error *error)
{
    bool ok = true;
    *crew->stop = true;
    turns_end(&crew->turns);
    array_each (thread, crew->threads) {
        if (thread->started)
            pthread_join(thread->thread, NULL);
        if (ok && thread->failed)
            ok = fail(error, "cannot %s '%s': %s", crew->import ? "import into" : "fuzz",
                      thread->assignment->channel.campaign, thread->error.message);
    }
    turns_free(&crew->turns);
    arrfree(crew->threads);
    free(crew);
    return ok;
}
