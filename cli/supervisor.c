#include "cli/supervisor.h"

#include <signal.h>
#include <sys/resource.h>

#include "cli/output/console.h"
#include "cli/output/status_line.h"
#include "cli/seeder.h"
#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"

enum {
    TICK_MILLISECONDS = 50,
    TICKS_A_REDRAW = 5,
    /* Workers that got the same signal as their master need it for their last batch. */
    LINGER_MICROSECONDS = 1200 * 1000,
};

typedef struct {
    Supervised work;
    Seeder *seeder; /* or NULL */
    StatusLine status_line;
    uint64_t ticks;
    uint64_t stopped_at; /* by clock_microseconds(); 0 until then */
    bool winds_down;
} Supervisor;

void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static volatile sig_atomic_t signalled;

static void note_signal(int number)
{
    signalled = number;
}

/* A second signal changes nothing: timeout(1) and Slurm send theirs twice. */
void catch_stop_signals(void)
{
    struct sigaction stop = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, hang_up;
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGHUP, NULL, &hang_up);
    if (hang_up.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
}

bool has_caught_stop_signal(void)
{
    return signalled;
}

/* A growable array. */
static CampaignProgress *read_progress(const Supervised *work)
{
    CampaignProgress *campaigns = NULL, campaign = {0};
    if (work->master) {
        array_each (served, master_served(work->master)) {
            campaign = (CampaignProgress){
                served->offer.name, campaign_stats(served->campaign)->progress,
                work->follower ? campaign_build(served->campaign)->commit : NULL};
            arrput(campaigns, campaign);
        }
        return campaigns;
    }
    while (worker_progress(work->worker, arrlenu(campaigns), &campaign.name, &campaign.progress))
        arrput(campaigns, campaign);
    return campaigns;
}

static bool time_is_up(const Supervised *work)
{
    uint64_t start = work->worker ? worker_first_execution(work->worker) : 0;
    return work->seconds > 0 && start > 0 &&
           clock_microseconds() >= start + work->seconds * ONE_SECOND;
}

/* A master without a worker of its own stays, so that its API can tell of the damage. */
static bool all_stores_are_damaged(const Supervised *work)
{
    if (!work->master || !work->worker)
        return false;
    array_each (served, master_served(work->master))
        if (!served->failing || !campaign_is_damaged(served->campaign))
            return false;
    return true;
}

static bool is_over(const Supervisor *supervisor)
{
    if (supervisor->work.worker)
        return worker_has_ended(supervisor->work.worker);
    if (!supervisor->stopped_at)
        return false;
    array_each (served, master_served(supervisor->work.master))
        if (campaign_stats(served->campaign)->progress.workers > 0)
            return clock_microseconds() >= supervisor->stopped_at + LINGER_MICROSECONDS;
    return true;
}

/* The timer is on the stack, so the loop must run until it has let go of it. */
static void stop_loop(uv_handle_t *timer)
{
    uv_stop(timer->loop);
}

static uint64_t count_pending_crashes(const Supervised *work)
{
    uint64_t count = 0;
    if (work->master)
        array_each (served, master_served(work->master))
            count += campaign_stats(served->campaign)->pending_crashes;
    return count;
}

static void stop(Supervisor *supervisor)
{
    supervisor->stopped_at = clock_microseconds();
    console_show("stopping");
    variant_builder_cancel(supervisor->work.variant_builder);
    follower_cancel(supervisor->work.follower);
    seeder_cancel(supervisor->seeder);
    if (supervisor->work.worker)
        worker_stop(supervisor->work.worker);
}

/* A run should end with its crashes verified. If it began without some variant, crashes may wait in
 * the worker of which the master has not heard yet. */
static void end_fuzzing(Supervisor *supervisor)
{
    const Supervised *work = &supervisor->work;
    bool crashes_wait = count_pending_crashes(work) > 0;
    if (!variant_builder_was_needed(work->variant_builder) && !crashes_wait) {
        stop(supervisor);
        return;
    }
    supervisor->winds_down = true;
    follower_cancel(work->follower);
    seeder_cancel(supervisor->seeder);
    worker_wind_down(work->worker);
    bool is_compiling = variant_builder_is_running(work->variant_builder);
    if (!is_compiling)
        variant_builder_cancel(work->variant_builder);
    if (is_compiling || crashes_wait)
        log_line(LOG_PROGRESS, "time is up; %s (Ctrl-C leaves the crashes for the next run)",
                 is_compiling ? "waiting for the variants that verify crashes"
                              : "verifying the crashes that wait");
}

static void show_status(Supervisor *supervisor)
{
    const Supervised *work = &supervisor->work;
    if (supervisor->winds_down) {
        console_show(variant_builder_is_running(work->variant_builder) ? "compiling" : "verifying");
        return;
    }
    AUTO_ARRAY CampaignProgress *campaigns = read_progress(work);
    status_line_update(&supervisor->status_line, campaigns);
}

static void tick(uv_timer_t *timer)
{
    Supervisor *supervisor = timer->data;
    const Supervised *work = &supervisor->work;
    follower_watch(work->follower);
    seeder_watch(supervisor->seeder);
    if (!supervisor->stopped_at) {
        if (signalled || all_stores_are_damaged(work) ||
            variant_builder_has_failed(work->variant_builder))
            stop(supervisor);
        else if (!supervisor->winds_down && time_is_up(work))
            end_fuzzing(supervisor);
    }
    bool ends = is_over(supervisor);
    if (ends)
        seeder_cancel(supervisor->seeder);
    if (ends && !seeder_is_importing(supervisor->seeder))
        uv_close((uv_handle_t *)timer, stop_loop);
    else if (!supervisor->stopped_at && !work->is_quiet &&
             supervisor->ticks++ % TICKS_A_REDRAW == 0)
        show_status(supervisor);
}

void supervise(const Supervised *work)
{
    Supervisor supervisor = {*work};
    if (work->seeded_folder)
        supervisor.seeder = seeder_new(work->master, work->seeded_folder);
    uv_timer_t timer;
    uv_timer_init(work->loop, &timer);
    timer.data = &supervisor;
    uv_timer_start(&timer, tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
    uv_run(work->loop, UV_RUN_DEFAULT);
    seeder_free(supervisor.seeder);
    AUTO_ARRAY CampaignProgress *campaigns =
        work->master || work->is_quiet ? NULL : read_progress(work);
    status_line_conclude(campaigns);
}

void loop_close(uv_loop_t *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}
