#include "cli/follower.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/followed.h"
#include "cli/master_setup.h"
#include "cli/output/format.h"
#include "common/clock.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"
#include "master/store/following.h"
#include "worker/target/cache.h"
#include "worker/target/repository.h"
#include "worker/target/target.h"

enum {
    USUAL_EVERY_SECONDS = 60 * 60,
    /* After a failure that may pass. For a commit that is skipped, it doubles each time. */
    RETRY_SECONDS = 10 * 60,
    BUILD_HOURS_MAX = 6,
    HASH_DIGITS_MIN = 4, /* that git accepts */
    /* Bisection gets one part in this many of the time, and may save up this much. */
    BISECTION_PARTS = 10,
    BISECTION_SAVED_SECONDS = 5 * 60,
    NAP_MICROSECONDS = 50 * 1000,
    NAPS_WHEN_IDLE = 20,
};

/* The head, and if that is skipped, the new commits just before it. */
#define COMMITS_TRIED "--max-count=3"

const Flag FOLLOW_FLAG = {"--follow", FLAG_SWITCH, NULL,
                          "move to each new commit of the target's git branch, and bisect crashes"};
const Flag EVERY_FLAG = {"--every", FLAG_DURATION, "DURATION",
                         "how often --follow looks for commits (default: 1h)"};

struct Follower {
    Followed *campaigns;
    const VariantBuilder *builder;
    const char *folder;
    double every_seconds;
    double bisect_at; /* by clock_seconds() */
    size_t turn;      /* of the campaign that was bisected last */
    Watchdog watchdog;
    pthread_t thread;
};

void watchdog_begin(Watchdog *watchdog)
{
    watchdog->deadline = clock_microseconds() + (uint64_t)BUILD_HOURS_MAX * 60 * 60 * ONE_SECOND;
}

bool watchdog_end(Watchdog *watchdog, bool ok, Error *error)
{
    watchdog->deadline = 0;
    if (!ok && watchdog->cancel)
        fail(error, "it was given up after %d hours", BUILD_HOURS_MAX);
    /* In this order, so that no stop is missed. */
    watchdog->cancel = false;
    if (watchdog->stop)
        watchdog->cancel = true;
    return ok;
}

/* Also those that a killed master left, whole or half copied. */
static void remove_old_builds(const Follower *follower)
{
    AUTO_FREE char *builds = workdir_build_path(follower->folder, "");
    AUTO_STRINGS char **hashes = NULL;
    folder_list(builds, &hashes);
    array_each (hash, hashes) {
        bool is_kept = false;
        array_each (followed, follower->campaigns)
            is_kept |= strcmp(*hash, followed->build) == 0 ||
                       (followed->former_build && strcmp(*hash, followed->former_build) == 0);
        AUTO_FREE char *path = workdir_build_path(follower->folder, *hash);
        Error ignored;
        if (strstr(*hash, COPY_SUFFIX))
            folder_remove(path, &ignored);
        else if (!is_kept)
            remove_build_if_unused(follower->folder, *hash);
    }
}

/* What is written here is only for the status, and the master reports a store that fails. */
static void save(const Followed *followed)
{
    Error ignored;
    campaign_end(followed->campaign, &ignored);
}

static char *fetch_head(Followed *followed)
{
    Error error;
    watchdog_begin(followed->watchdog);
    char *head = repository_fetch(followed->origin, followed->ref, &error);
    watchdog_end(followed->watchdog, head, &error);
    if (followed->watchdog->stop)
        return head;
    if (head)
        store_note_fetch(campaign_begin(followed->campaign), (uint64_t)time(NULL));
    else
        store_set_following_problem(campaign_begin(followed->campaign), error.message);
    save(followed);
    if (!head && !followed->is_unreachable)
        log_line(LOG_WARNING, "%s: cannot look for new commits, and will try again: %s",
                 followed->name, error.message);
    if (head && followed->is_unreachable)
        log_line(LOG_PROGRESS, "%s: %s can be reached again", followed->name, followed->origin);
    followed->is_unreachable = !head;
    return head;
}

static bool try_commit(Followed *followed, char *commit)
{
    Error error;
    AUTO_FREE char *subject = repository_subject(followed->origin, commit);
    log_line(LOG_PROGRESS, "%s: trying commit %.12s: %s", followed->name, commit, subject);
    bool has_moved = followed_move(followed, commit, &error);
    if (has_moved) {
        store_remove_skipped(campaign_begin(followed->campaign), commit);
        save(followed);
        log_line(LOG_PROGRESS, "%s: now on commit %.12s", followed->name, commit);
    } else if (!followed->watchdog->stop) {
        store_add_skipped(campaign_begin(followed->campaign),
                          &(SkippedCommit){commit, subject, error.message});
        save(followed);
        log_line(LOG_WARNING, "%s: skipped commit %.12s: %s", followed->name, commit,
                 error.message);
    }
    return has_moved;
}

/* The head comes first even if it is not new, as when the branch has been reset. */
static char **commits_to_try(const Followed *followed, const char *head)
{
    Error ignored;
    const char *tried = followed->skipped_head ? followed->skipped_head : followed->commit;
    AUTO_FREE char *answer = repository_ask(followed->origin,
                                            GIT_WORDS("rev-list", "--first-parent", COMMITS_TRIED,
                                                      head, "--not", followed->commit, tried),
                                            &ignored);
    char **commits = NULL;
    strlist_split(&commits, answer, BLANKS);
    if (!commits)
        strlist_add(&commits, "%s", head);
    return commits;
}

static void move_to_head(const Follower *follower, Followed *followed, const char *head)
{
    bool is_retry = followed->skipped_head && strcmp(head, followed->skipped_head) == 0;
    if (is_retry && clock_seconds() < followed->retry_at)
        return;
    AUTO_STRINGS char **commits = commits_to_try(followed, head);
    size_t skips = 0;
    while (skips < arrlenu(commits) && !follower->watchdog.stop &&
           !try_commit(followed, commits[skips]))
        skips++;
    remove_old_builds(follower);
    free(followed->skipped_head);
    followed->skipped_head = skips > 0 ? string_copy(head) : NULL;
    followed->retry_seconds = is_retry ? 2 * followed->retry_seconds : RETRY_SECONDS;
    followed->retry_at = clock_seconds() + followed->retry_seconds;
}

/* A tag may move, as "nightly" does, so this is no error. */
static void warn_if_no_branch(const Followed *followed, const char *head)
{
    if (!followed->ref)
        return;
    Error none;
    AUTO_FREE char *name = string_format("refs/tags/%s", followed->ref);
    AUTO_FREE char *tag =
        repository_ask(followed->origin, GIT_WORDS("show-ref", "--verify", name), &none);
    bool is_hash = strlen(followed->ref) >= HASH_DIGITS_MIN &&
                   strncmp(head, followed->ref, strlen(followed->ref)) == 0;
    if (tag || is_hash)
        log_line(LOG_WARNING,
                 "%s: %s is a %s, so expect no new commits; to follow a branch, make the target "
                 "with that as its --ref",
                 followed->name, followed->ref, tag ? "tag" : "commit");
}

static void poll_if_due(const Follower *follower, Followed *followed)
{
    double start = clock_seconds(), pause = follower->every_seconds;
    if (start < followed->poll_at)
        return;
    AUTO_FREE char *head = fetch_head(followed);
    if (head && !followed->has_fetched)
        warn_if_no_branch(followed, head);
    followed->has_fetched |= head != NULL;
    followed->poll_at = start + (head ? pause : MIN(pause, RETRY_SECONDS));
    if (head && (followed->is_outdated || strcmp(head, followed->commit) != 0))
        move_to_head(follower, followed, head);
}

static void put_off_upkeep(Followed *followed, const char *work, const Error *error)
{
    if (!followed->watchdog->stop)
        log_line(LOG_WARNING, "%s: cannot %s for now: %s", followed->name, work, error->message);
    followed->upkeep_at = clock_seconds() + RETRY_SECONDS;
}

/* While the origin is away, a commit or a submodule that the clone lacks would be skipped for good.
 */
static bool bisect_if_due(Follower *follower)
{
    follower->turn = follower->turn + 1 < arrlenu(follower->campaigns) ? follower->turn + 1 : 0;
    Followed *followed = &follower->campaigns[follower->turn];
    double start = clock_seconds();
    if (start < follower->bisect_at || start < followed->upkeep_at || followed->is_unreachable)
        return false;
    Error error;
    bool has_worked;
    if (!followed_bisect(followed, &has_worked, &error))
        put_off_upkeep(followed, "bisect", &error);
    follower->bisect_at =
        MAX(follower->bisect_at, start - BISECTION_PARTS * BISECTION_SAVED_SECONDS) +
        BISECTION_PARTS * (clock_seconds() - start);
    return has_worked;
}

static void *run_thread(void *argument)
{
    Follower *follower = argument;
    const atomic_bool *stop = &follower->watchdog.stop;
    cache_cancel_when(&follower->watchdog.cancel);
    cache_make_transient();
    while (!*stop && variant_builder_is_running(follower->builder))
        usleep(NAP_MICROSECONDS);
    remove_old_builds(follower);
    while (!*stop) {
        Error error;
        array_each (followed, follower->campaigns) {
            if (!*stop)
                poll_if_due(follower, followed);
            if (!*stop && clock_seconds() >= followed->upkeep_at &&
                !followed_retest_late(followed, &error))
                put_off_upkeep(followed, "retest crashes", &error);
        }
        bool has_worked = !*stop && follower->campaigns && bisect_if_due(follower);
        for (int nap = 0; !has_worked && !*stop && nap < NAPS_WHEN_IDLE; nap++)
            usleep(NAP_MICROSECONDS);
    }
    return NULL;
}

static void follower_free(Follower *follower)
{
    array_each (followed, follower->campaigns) {
        char *strings[] = {followed->target,       followed->origin,      followed->ref,
                           followed->extension,    followed->commit,      followed->build,
                           followed->former_build, followed->skipped_head};
        for (size_t i = 0; i < COUNT_OF(strings); i++)
            free(strings[i]);
    }
    arrfree(follower->campaigns);
    free(follower);
}

static bool add_campaign(Follower *follower, Master *master, const Served *served, Error *error)
{
    const BuildFacts *facts = campaign_build(served->campaign);
    Followed added = {master,
                      served->campaign,
                      &follower->watchdog,
                      served->offer.name,
                      follower->folder,
                      target_pin(facts->target, facts->version),
                      .extension = string_copy(facts->extension),
                      .commit = string_copy(facts->commit),
                      .build = string_copy(facts->hash)};
    arrput(follower->campaigns, added);
    Followed *followed = &arrlast(follower->campaigns);
    Build *build = target_repository(followed->target, &followed->origin, &followed->ref, error)
                       ? build_open(served->offer.folder, error)
                       : NULL;
    if (!build)
        return fail_within(error, "campaign '%s' cannot follow", followed->name);
    followed->is_outdated = target_has_changed_but_for_commit(build);
    build_close(build);
    const char *ref = followed->ref ? followed->ref : "HEAD";
    store_start_following(campaign_begin(followed->campaign), followed->origin, ref);
    save(followed);
    log_line(LOG_PROGRESS, "%s: following %s of %s, every %s", followed->name, ref,
             followed->origin, format_duration(follower->every_seconds).text);
    return true;
}

static bool start_thread(Follower *follower, Error *error)
{
    int result = pthread_create(&follower->thread, NULL, run_thread, follower);
    return result == 0 || fail(error, "cannot start a thread: %s", strerror(result));
}

bool follower_start(Follower **started, Master *master, const VariantBuilder *builder,
                    const Arguments *arguments, Error *error)
{
    *started = NULL;
    if (!flag_given(arguments, &FOLLOW_FLAG)) {
        array_each (served, master_served(master)) {
            store_pause_following(campaign_begin(served->campaign));
            save(&(Followed){.campaign = served->campaign});
        }
        return true;
    }
    Follower *follower = allocate(sizeof *follower);
    follower->builder = builder;
    follower->folder = flag_text(arguments, &DIR_FLAG);
    follower->every_seconds = (double)flag_number(arguments, &EVERY_FLAG, USUAL_EVERY_SECONDS);
    follower->bisect_at = clock_seconds() - BISECTION_PARTS * BISECTION_SAVED_SECONDS;
    bool ok = true;
    array_each (served, master_served(master))
        ok = ok && add_campaign(follower, master, served, error);
    if (ok && start_thread(follower, error))
        *started = follower;
    else
        follower_free(follower);
    return *started;
}

void follower_watch(Follower *follower)
{
    uint64_t deadline = follower ? follower->watchdog.deadline : 0;
    if (deadline && clock_microseconds() >= deadline)
        follower->watchdog.cancel = true;
}

void follower_cancel(Follower *follower)
{
    if (!follower)
        return;
    follower->watchdog.stop = true;
    follower->watchdog.cancel = true;
}

void follower_finish(Follower *follower)
{
    if (!follower)
        return;
    follower_cancel(follower);
    pthread_join(follower->thread, NULL);
    follower_free(follower);
}
