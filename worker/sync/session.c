#include "worker/sync/session.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/rng.h"
#include "common/suggest.h"
#include "worker/sync/fetch_build.h"
#include "worker/threads.h"

enum {
    SECOND = 1000 * 1000,
    NAP = SECOND / 20,
    FIRST_BACK_OFF = SECOND / 4,
    LONGEST_BACK_OFF = 4 * SECOND,
    /* A handshake costs the master some milliseconds, so a large cluster comes back more slowly. */
    BACK_OFF_A_WORKER = SECOND / 30,
    /* A corpus that takes longer than this to fetch goes on arriving while the threads fuzz. */
    CATCH_UP_PATIENCE = 3 * SECOND,
    SPOOL_INTERVAL = SECOND,
    CHORE_INTERVAL = 30 * SECOND,
};

typedef struct {
    const SessionOptions *plan;
    Client *client;
    Assignment *assignments;
    atomic_bool halt;  /* of the pool */
    uint64_t back_off; /* 0 while the master answers */
    Rng jitter;
    uint64_t spool_due_at, chores_due_at;
    bool warned_of_spool;
} Session;

static bool is_ending(Session *session)
{
    if (*session->plan->stop)
        session->halt = true;
    return session->halt;
}

static void spool_if_due(void *context)
{
    Session *session = context;
    if (is_ending(session) || !*session->plan->first_execution ||
        clock_microseconds() < session->spool_due_at)
        return;
    array_each (assignment, session->assignments) {
        Error error;
        if (!sync_spool(session->client, &assignment->sync, &error) && !session->warned_of_spool) {
            log_line(LOG_WARNING, "finds wait in memory only: %s", error.message);
            session->warned_of_spool = true;
        }
    }
    session->spool_due_at = clock_microseconds() + SPOOL_INTERVAL;
}

static void sleep_until(Session *session, uint64_t time)
{
    for (uint64_t now; !is_ending(session) && (now = clock_microseconds()) < time;) {
        usleep((useconds_t)MIN(time - now, NAP));
        if (session->back_off > 0)
            spool_if_due(session);
    }
}

/* Returns when to try again. */
static uint64_t back_off(Session *session, uint64_t workers, const Error *reason)
{
    if (session->back_off == 0 && !is_ending(session))
        log_line(LOG_WARNING, "%s; trying again", reason->message);
    uint64_t crowd = MIN(workers, WORKER_JOBS_MAX) * BACK_OFF_A_WORKER;
    session->back_off =
        MAX(MIN(MAX(session->back_off * 2, FIRST_BACK_OFF), LONGEST_BACK_OFF), crowd);
    uint64_t least = MIN(session->back_off, LONGEST_BACK_OFF) / 2;
    return clock_microseconds() + least + rng_below(&session->jitter, session->back_off - least);
}

static void note_contact(Session *session)
{
    if (session->back_off > 0)
        log_line(LOG_PROGRESS, "In touch with the master.");
    session->back_off = 0;
}

static void drop_assignments(Session *session)
{
    array_each (assignment, session->assignments) {
        campaign_sync_free(&assignment->sync);
        build_close(assignment->build);
    }
    arrfree(session->assignments);
}

static SyncOutcome assign_all(Session *session, Error *error)
{
    const char *wanted = session->plan->campaign;
    Suggestion suggestion = {.typed = wanted ? wanted : ""};
    array_each (offer, client_hello_reply(session->client)->campaigns) {
        suggestion_offer(&suggestion, offer->name);
        if (wanted && strcmp(wanted, offer->name) != 0)
            continue;
        Assignment assignment;
        SyncOutcome outcome = fetch_build(session->client, offer, &assignment.build, error);
        if (outcome != SYNC_DONE)
            return outcome;
        campaign_sync_init(&assignment.sync, offer);
        assignment.sync.edge_count = assignment.build->edge_count;
        /* An import must know the whole corpus to tell what is new. */
        assignment.sync.reads_ahead = session->plan->import;
        arrput(session->assignments, assignment);
    }
    if (!suggestion.nearest)
        fail(error, "the master serves no campaign");
    else if (!session->assignments)
        fail(error, "the master serves no campaign '%s'; did you mean '%s'?", suggestion.typed,
             suggestion.nearest);
    return session->assignments ? SYNC_DONE : SYNC_REFUSED;
}

/* Succeeds without assignments if the worker is stopped first. */
static bool join(Session *session, Error *error)
{
    uint64_t waiting_since = 0;
    while (!is_ending(session)) {
        SyncOutcome outcome = client_connect(session->client, error);
        if (outcome == SYNC_DONE) {
            note_contact(session);
            waiting_since = 0;
            outcome = assign_all(session, error);
        }
        if (outcome != SYNC_RETRY)
            return outcome == SYNC_DONE;
        drop_assignments(session);
        waiting_since = waiting_since ? waiting_since : clock_microseconds();
        if (clock_microseconds() - waiting_since > session->plan->wait_microseconds)
            return fail(error, "%s; start it with 'specular master', or allow more with --wait",
                        error->message);
        sleep_until(session, back_off(session, 0, error));
    }
    return true;
}

static SyncOutcome sync_once(Session *session, CampaignSync *sync, bool leaving, Error *error)
{
    SyncOutcome outcome = sync_batch(session->client, sync, leaving, error);
    if (outcome == SYNC_RETRY && !leaving) {
        sync->due_at = back_off(session, sync->progress.workers, error);
        campaign_sync_put_off_totals(sync);
    }
    if (outcome == SYNC_DONE || outcome == SYNC_MORE) {
        note_contact(session);
        session->plan->show(session->plan->context, sync->campaign, &sync->progress);
    }
    return outcome;
}

static void do_chores(Session *session)
{
    array_each (assignment, session->assignments) {
        Error error;
        if (sync_recover_spools(session->client, &assignment->sync, &error) == SYNC_REFUSED)
            log_line(LOG_WARNING, "%s", error.message);
        fetch_keep_fresh(assignment->build);
    }
    session->chores_due_at = clock_microseconds() + CHORE_INTERVAL;
}

static SyncOutcome catch_up(Session *session, Error *error)
{
    uint64_t patience_ends =
        session->plan->import ? UINT64_MAX : clock_microseconds() + CATCH_UP_PATIENCE;
    array_each (assignment, session->assignments) {
        SyncOutcome outcome = SYNC_MORE;
        while (outcome == SYNC_MORE && !is_ending(session) && clock_microseconds() < patience_ends)
            outcome = sync_once(session, &assignment->sync, false, error);
        if (outcome >= SYNC_CHANGED)
            return outcome;
    }
    return SYNC_DONE;
}

static SyncOutcome sync_until_halted(Session *session, Error *error)
{
    for (;;) {
        CampaignSync *first = &session->assignments->sync;
        array_each (assignment, session->assignments)
            if (assignment->sync.due_at < first->due_at)
                first = &assignment->sync;
        sleep_until(session, first->due_at);
        if (is_ending(session))
            return SYNC_DONE;
        SyncOutcome outcome = sync_once(session, first, false, error);
        if (outcome >= SYNC_CHANGED)
            return outcome;
        if (outcome == SYNC_DONE && clock_microseconds() >= session->chores_due_at)
            do_chores(session);
    }
}

static bool hand_in(Session *session, CampaignSync *sync, bool is_welcome, Error *error)
{
    SyncOutcome outcome = is_welcome ? SYNC_MORE : SYNC_REFUSED;
    while (outcome == SYNC_MORE)
        outcome = sync_once(session, sync, true, error);
    if (outcome == SYNC_DONE)
        return true;
    if (!sync_spool(session->client, sync, error))
        return fail_within(error, "what was found since the last sync is lost");
    log_line(LOG_WARNING,
             "%s: what the master has not acknowledged is kept in %s; the next worker with this "
             "cache hands it in",
             sync->campaign, spool_folder(sync->spool));
    return true;
}

static SyncOutcome fuzz(Session *session, uint64_t seed, Error *error)
{
    ThreadPool *pool = pool_start(
        session->assignments, session->plan->jobs, (FuzzOptions){seed, session->plan->without},
        session->plan->import, &session->halt, session->plan->first_execution);
    SyncOutcome outcome = sync_until_halted(session, error);
    bool is_welcome = outcome != SYNC_REFUSED;
    if (!pool_finish(pool, error))
        outcome = SYNC_REFUSED;
    session->plan->renew_grace(session->plan->context);
    array_each (assignment, session->assignments) {
        Error loss;
        if (hand_in(session, &assignment->sync, is_welcome, &loss))
            continue;
        if (outcome == SYNC_DONE) {
            *error = loss;
            outcome = SYNC_REFUSED;
        } else {
            log_line(LOG_WARNING, "%s", loss.message);
        }
    }
    return outcome;
}

SyncOutcome session_run(const SessionOptions *plan, ClientOptions client, uint64_t seed,
                        Error *error)
{
    Session session = {plan};
    random_bytes(&session.jitter, sizeof session.jitter);
    client.on_silence = spool_if_due;
    client.context = &session;
    session.client = client_new(&client, error);
    SyncOutcome outcome = SYNC_REFUSED;
    if (session.client && join(&session, error)) {
        do_chores(&session);
        outcome = catch_up(&session, error);
    }
    if (outcome == SYNC_DONE && session.assignments)
        outcome = fuzz(&session, seed, error);
    drop_assignments(&session);
    client_free(session.client);
    return outcome;
}
