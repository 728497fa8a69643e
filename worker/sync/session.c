#include "worker/sync/session.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/rng.h"
#include "common/strlist.h"
#include "common/suggest.h"
#include "worker/sync/fetch_build.h"
#include "worker/target/cache.h"

enum {
    POLL_INTERVAL = ONE_SECOND / 20,
    FIRST_BACK_OFF = ONE_SECOND / 4,
    LONGEST_BACK_OFF = 4 * ONE_SECOND,
    /* A handshake costs the master some milliseconds, so a large cluster comes back more slowly. */
    BACK_OFF_A_WORKER = ONE_SECOND / 30,
    /* A corpus that takes longer than this to fetch goes on arriving while the threads fuzz. */
    PULL_TIME_MAX = 3 * ONE_SECOND,
    SPOOL_INTERVAL = ONE_SECOND,
    HOUSEKEEPING_INTERVAL = 30 * ONE_SECOND,
};

struct Session {
    SessionOptions options;
    Client *client;
    JoinedCampaign *campaigns;
    uint64_t back_off; /* 0 while the master answers */
    Rng jitter;
    uint64_t spool_due_at, housekeeping_due_at;
    bool warned_of_spool;
    bool is_refused; /* the master takes no more batches from this worker */
};

static bool is_stopped(const Session *session)
{
    return *session->options.stop;
}

static void spool_if_due(void *context)
{
    Session *session = context;
    if (is_stopped(session) || !*session->options.first_execution ||
        clock_microseconds() < session->spool_due_at)
        return;
    array_each (campaign, session->campaigns) {
        Error error;
        if (!sync_spool(session->client, &campaign->sync, &error) && !session->warned_of_spool) {
            log_line(LOG_WARNING, "finds wait in memory only: %s", error.message);
            session->warned_of_spool = true;
        }
    }
    session->spool_due_at = clock_microseconds() + SPOOL_INTERVAL;
}

static void sleep_until(Session *session, uint64_t time)
{
    for (uint64_t now; !is_stopped(session) && (now = clock_microseconds()) < time;) {
        usleep((useconds_t)MIN(time - now, POLL_INTERVAL));
        if (session->back_off > 0)
            spool_if_due(session);
    }
}

/* Returns when to try again. */
static uint64_t back_off(Session *session, uint64_t workers, const Error *reason)
{
    if (session->back_off == 0 && !is_stopped(session))
        log_line(LOG_WARNING, "%s; trying again", reason->message);
    uint64_t cluster_minimum = MIN(workers, WORKER_JOBS_MAX) * BACK_OFF_A_WORKER;
    session->back_off =
        MAX(MIN(MAX(session->back_off * 2, FIRST_BACK_OFF), LONGEST_BACK_OFF), cluster_minimum);
    uint64_t least = MIN(session->back_off, LONGEST_BACK_OFF) / 2;
    return clock_microseconds() + least + rng_below(&session->jitter, session->back_off - least);
}

static void note_contact(Session *session)
{
    if (session->back_off > 0)
        log_line(LOG_PROGRESS, "In touch with the master.");
    session->back_off = 0;
}

static void drop_campaigns(Session *session)
{
    array_each (campaign, session->campaigns) {
        campaign_sync_free(&campaign->sync);
        build_close(campaign->build);
    }
    arrfree(session->campaigns);
}

static SyncOutcome join_campaigns(Session *session, Error *error)
{
    const char *wanted = session->options.campaign;
    Suggestion suggestion = {.typed = wanted ? wanted : ""};
    array_each (offer, client_hello_reply(session->client)->campaigns) {
        suggestion_offer(&suggestion, offer->name);
        if (wanted && strcmp(wanted, offer->name) != 0)
            continue;
        JoinedCampaign campaign;
        SyncOutcome outcome = fetch_build(session->client, offer, &campaign.build, error);
        if (outcome != SYNC_DONE)
            return outcome;
        campaign_sync_init(&campaign.sync, offer);
        campaign.sync.edge_count = campaign.build->edge_count;
        strlist_extend(&campaign.sync.focus, client_hello_reply(session->client)->focus);
        campaign.sync.reads_ahead = session->options.needs_whole_corpus;
        arrput(session->campaigns, campaign);
        outcome = fetch_references(session->client, offer->name, campaign.build, error);
        if (outcome == SYNC_DONE)
            outcome = fetch_variants(session->client, offer->name, campaign.build, error);
        if (outcome != SYNC_DONE)
            return outcome;
    }
    if (!suggestion.nearest)
        fail(error, "the master serves no campaign");
    else if (!session->campaigns)
        fail(error, "the master serves no campaign '%s'; did you mean '%s'?", suggestion.typed,
             suggestion.nearest);
    return session->campaigns ? SYNC_DONE : SYNC_REFUSED;
}

/* Succeeds without campaigns if the worker is stopped first. */
static bool connect_and_fetch(Session *session, Error *error)
{
    uint64_t waiting_since = 0;
    while (!is_stopped(session)) {
        SyncOutcome outcome = client_connect(session->client, error);
        if (outcome == SYNC_DONE) {
            note_contact(session);
            waiting_since = 0;
            outcome = join_campaigns(session, error);
        }
        if (outcome == SYNC_DONE)
            return true;
        drop_campaigns(session);
        if (outcome == SYNC_CHANGED)
            continue;
        if (outcome != SYNC_RETRY)
            return is_stopped(session);
        waiting_since = waiting_since ? waiting_since : clock_microseconds();
        if (clock_microseconds() - waiting_since > session->options.wait_microseconds)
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
        session->options.on_ack(session->options.context, sync->campaign, &sync->progress);
    }
    return outcome;
}

static void do_housekeeping(Session *session)
{
    array_each (campaign, session->campaigns) {
        Error error;
        if (sync_recover_spools(session->client, &campaign->sync, &error) == SYNC_REFUSED)
            log_line(LOG_WARNING, "%s", error.message);
        /* The cache prunes the builds whose folders have not been touched for long. */
        utimensat(AT_FDCWD, campaign->build->folder, NULL, 0);
    }
    session->housekeeping_due_at = clock_microseconds() + HOUSEKEEPING_INTERVAL;
}

static SyncOutcome pull(Session *session, Error *error)
{
    uint64_t deadline =
        session->options.needs_whole_corpus ? UINT64_MAX : clock_microseconds() + PULL_TIME_MAX;
    array_each (campaign, session->campaigns) {
        SyncOutcome outcome = SYNC_MORE;
        while (outcome == SYNC_MORE && !is_stopped(session) && clock_microseconds() < deadline)
            outcome = sync_once(session, &campaign->sync, false, error);
        if (outcome >= SYNC_CHANGED)
            return outcome;
    }
    return SYNC_DONE;
}

SyncOutcome session_join(Session *session, Error *error)
{
    cache_cancel_when(session->options.stop);
    if (!connect_and_fetch(session, error))
        return SYNC_REFUSED;
    do_housekeeping(session);
    return pull(session, error);
}

SyncOutcome session_sync(Session *session, Error *error)
{
    for (;;) {
        JoinedCampaign *first = session->campaigns;
        array_each (campaign, session->campaigns)
            if (campaign->sync.due_at < first->sync.due_at)
                first = campaign;
        sleep_until(session, first->sync.due_at);
        if (is_stopped(session))
            return SYNC_DONE;
        SyncOutcome outcome = sync_once(session, &first->sync, false, error);
        session->is_refused = outcome == SYNC_REFUSED;
        if (outcome >= SYNC_CHANGED)
            return outcome;
        if (outcome != SYNC_DONE)
            continue;
        if (clock_microseconds() >= session->housekeeping_due_at)
            do_housekeeping(session);
        /* A download that `stop` cuts short is no failure. */
        outcome = fetch_variants(session->client, first->sync.campaign, first->build, error);
        if (outcome >= SYNC_CHANGED)
            return is_stopped(session) ? SYNC_DONE : outcome;
    }
}

static bool flush_campaign(Session *session, CampaignSync *sync, bool goes_on, Error *error)
{
    SyncOutcome outcome = session->is_refused ? SYNC_REFUSED : SYNC_MORE;
    while (outcome == SYNC_MORE)
        outcome = sync_once(session, sync, true, error);
    if (outcome == SYNC_DONE)
        return true;
    if (!sync_spool(session->client, sync, error))
        return fail_within(error, "what was found since the last sync is lost");
    if (sync->has_moved && goes_on)
        return true;
    log_line(LOG_WARNING,
             "%s: what the master has not acknowledged is kept in %s; the next worker with this "
             "cache sends it",
             sync->campaign, spool_folder(sync->spool));
    return true;
}

SyncOutcome session_flush(Session *session, SyncOutcome so_far, Error *error)
{
    array_each (campaign, session->campaigns) {
        Error loss;
        bool is_kept = flush_campaign(session, &campaign->sync, so_far != SYNC_DONE, &loss);
        /* A build that the campaign has left may have been removed under the threads. */
        if (campaign->sync.has_moved && so_far == SYNC_REFUSED)
            so_far = SYNC_CHANGED;
        if (is_kept)
            continue;
        if (so_far == SYNC_DONE) {
            *error = loss;
            so_far = SYNC_REFUSED;
        } else {
            log_line(LOG_WARNING, "%s", loss.message);
        }
    }
    return so_far;
}

JoinedCampaign *session_campaigns(const Session *session)
{
    return session->campaigns;
}

Session *session_new(const SessionOptions *options, Error *error)
{
    Session *session = allocate(sizeof *session);
    session->options = *options;
    session->options.client.on_silence = spool_if_due;
    session->options.client.context = session;
    random_bytes(&session->jitter, sizeof session->jitter);
    session->client = client_new(&session->options.client, error);
    if (session->client)
        return session;
    free(session);
    return NULL;
}

void session_free(Session *session)
{
    drop_campaigns(session);
    client_free(session->client);
    free(session);
}
