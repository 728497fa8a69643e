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
    const ShiftPlan *plan;
    Client *client;
    Assignment *assignments;
    atomic_bool halt;  /* of the crew */
    uint64_t back_off; /* 0 while the master answers */
    Rng jitter;
    uint64_t spool_due_at, chores_due_at;
    bool warned_of_spool;
} Shift;

static bool is_ending(Shift *shift)
{
    if (*shift->plan->stop)
        shift->halt = true;
    return shift->halt;
}

static void spool_if_due(void *context)
{
    Shift *shift = context;
    if (is_ending(shift) || !*shift->plan->first_execution ||
        clock_microseconds() < shift->spool_due_at)
        return;
    array_each (assignment, shift->assignments) {
        Error error;
        if (!sync_spool(shift->client, &assignment->channel, &error) && !shift->warned_of_spool) {
            log_line(LOG_WARNING, "finds wait in memory only: %s", error.message);
            shift->warned_of_spool = true;
        }
    }
    shift->spool_due_at = clock_microseconds() + SPOOL_INTERVAL;
}

static void sleep_until(Shift *shift, uint64_t time)
{
    for (uint64_t now; !is_ending(shift) && (now = clock_microseconds()) < time;) {
        usleep((useconds_t)MIN(time - now, NAP));
        if (shift->back_off > 0)
            spool_if_due(shift);
    }
}

/* Returns when to try again. */
static uint64_t back_off(Shift *shift, uint64_t workers, const Error *reason)
{
    if (shift->back_off == 0 && !is_ending(shift))
        log_line(LOG_WARNING, "%s; trying again", reason->message);
    uint64_t crowd = MIN(workers, WORKER_JOBS_MAX) * BACK_OFF_A_WORKER;
    shift->back_off = MAX(MIN(MAX(shift->back_off * 2, FIRST_BACK_OFF), LONGEST_BACK_OFF), crowd);
    uint64_t least = MIN(shift->back_off, LONGEST_BACK_OFF) / 2;
    return clock_microseconds() + least + rng_below(&shift->jitter, shift->back_off - least);
}

static void note_contact(Shift *shift)
{
    if (shift->back_off > 0)
        log_line(LOG_PROGRESS, "In touch with the master.");
    shift->back_off = 0;
}

static void drop_assignments(Shift *shift)
{
    array_each (assignment, shift->assignments) {
        channel_free(&assignment->channel);
        build_close(assignment->build);
    }
    arrfree(shift->assignments);
}

static SyncOutcome assign_all(Shift *shift, Error *error)
{
    const char *wanted = shift->plan->campaign;
    Spelling spelling = {.typed = wanted ? wanted : ""};
    array_each (offer, client_welcome(shift->client)->campaigns) {
        spelling_offer(&spelling, offer->name);
        if (wanted && strcmp(wanted, offer->name) != 0)
            continue;
        Assignment assignment;
        SyncOutcome outcome = fetch_build(shift->client, offer, &assignment.build, error);
        if (outcome != SYNC_DONE)
            return outcome;
        channel_init(&assignment.channel, offer);
        assignment.channel.edge_count = assignment.build->edge_count;
        /* An import must know the whole corpus to tell what is new. */
        assignment.channel.reads_ahead = shift->plan->import;
        arrput(shift->assignments, assignment);
    }
    if (!spelling.nearest)
        fail(error, "the master serves no campaign");
    else if (!shift->assignments)
        fail(error, "the master serves no campaign '%s'; did you mean '%s'?", spelling.typed,
             spelling.nearest);
    return shift->assignments ? SYNC_DONE : SYNC_REFUSED;
}

/* Succeeds without assignments if the worker is stopped first. */
static bool join(Shift *shift, Error *error)
{
    uint64_t waiting_since = 0;
    while (!is_ending(shift)) {
        SyncOutcome outcome = client_connect(shift->client, error);
        if (outcome == SYNC_DONE) {
            note_contact(shift);
            waiting_since = 0;
            outcome = assign_all(shift, error);
        }
        if (outcome != SYNC_RETRY)
            return outcome == SYNC_DONE;
        drop_assignments(shift);
        waiting_since = waiting_since ? waiting_since : clock_microseconds();
        if (clock_microseconds() - waiting_since > shift->plan->wait_microseconds)
            return fail(error, "%s; start it with 'specular master', or allow more with --wait",
                        error->message);
        sleep_until(shift, back_off(shift, 0, error));
    }
    return true;
}

static SyncOutcome sync_once(Shift *shift, Channel *channel, bool leaving, Error *error)
{
    SyncOutcome outcome = sync_batch(shift->client, channel, leaving, error);
    if (outcome == SYNC_RETRY && !leaving) {
        channel->due_at = back_off(shift, channel->progress.workers, error);
        channel_put_off_totals(channel);
    }
    if (outcome == SYNC_DONE || outcome == SYNC_MORE) {
        note_contact(shift);
        shift->plan->show(shift->plan->context, channel->campaign, &channel->progress);
    }
    return outcome;
}

static void do_chores(Shift *shift)
{
    array_each (assignment, shift->assignments) {
        Error error;
        if (sync_salvage(shift->client, &assignment->channel, &error) == SYNC_REFUSED)
            log_line(LOG_WARNING, "%s", error.message);
        fetch_keep_fresh(assignment->build);
    }
    shift->chores_due_at = clock_microseconds() + CHORE_INTERVAL;
}

static SyncOutcome catch_up(Shift *shift, Error *error)
{
    uint64_t patience_ends =
        shift->plan->import ? UINT64_MAX : clock_microseconds() + CATCH_UP_PATIENCE;
    array_each (assignment, shift->assignments) {
        SyncOutcome outcome = SYNC_MORE;
        while (outcome == SYNC_MORE && !is_ending(shift) && clock_microseconds() < patience_ends)
            outcome = sync_once(shift, &assignment->channel, false, error);
        if (outcome >= SYNC_CHANGED)
            return outcome;
    }
    return SYNC_DONE;
}

static SyncOutcome sync_until_halted(Shift *shift, Error *error)
{
    for (;;) {
        Channel *first = &shift->assignments->channel;
        array_each (assignment, shift->assignments)
            if (assignment->channel.due_at < first->due_at)
                first = &assignment->channel;
        sleep_until(shift, first->due_at);
        if (is_ending(shift))
            return SYNC_DONE;
        SyncOutcome outcome = sync_once(shift, first, false, error);
        if (outcome >= SYNC_CHANGED)
            return outcome;
        if (outcome == SYNC_DONE && clock_microseconds() >= shift->chores_due_at)
            do_chores(shift);
    }
}

static bool hand_in(Shift *shift, Channel *channel, bool is_welcome, Error *error)
{
    SyncOutcome outcome = is_welcome ? SYNC_MORE : SYNC_REFUSED;
    while (outcome == SYNC_MORE)
        outcome = sync_once(shift, channel, true, error);
    if (outcome == SYNC_DONE)
        return true;
    if (!sync_spool(shift->client, channel, error))
        return fail_within(error, "what was found since the last sync is lost");
    log_line(LOG_WARNING,
             "%s: what the master has not acknowledged is kept in %s; the next worker with this "
             "cache hands it in",
             channel->campaign, spool_folder(channel->spool));
    return true;
}

static SyncOutcome fuzz(Shift *shift, uint64_t seed, Error *error)
{
    Crew *crew =
        crew_start(shift->assignments, shift->plan->jobs, (FuzzPlan){seed, shift->plan->without},
                   shift->plan->import, &shift->halt, shift->plan->first_execution);
    SyncOutcome outcome = sync_until_halted(shift, error);
    bool is_welcome = outcome != SYNC_REFUSED;
    if (!crew_finish(crew, error))
        outcome = SYNC_REFUSED;
    shift->plan->renew_grace(shift->plan->context);
    array_each (assignment, shift->assignments) {
        Error loss;
        if (hand_in(shift, &assignment->channel, is_welcome, &loss))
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

SyncOutcome shift_work(const ShiftPlan *plan, ClientPlan client, uint64_t seed, Error *error)
{
    Shift shift = {plan};
    random_bytes(&shift.jitter, sizeof shift.jitter);
    client.on_silence = spool_if_due;
    client.context = &shift;
    shift.client = client_new(&client, error);
    SyncOutcome outcome = SYNC_REFUSED;
    if (shift.client && join(&shift, error)) {
        do_chores(&shift);
        outcome = catch_up(&shift, error);
    }
    if (outcome == SYNC_DONE && shift.assignments)
        outcome = fuzz(&shift, seed, error);
    drop_assignments(&shift);
    client_free(shift.client);
    return outcome;
}
