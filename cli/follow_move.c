/* Building a followed campaign's next commit, and moving it there. */
#include "cli/against.h"
#include "cli/followed.h"
#include "cli/master_setup.h"
#include "cli/rerunner.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/strlist.h"
#include "master/campaign/live_retarget.h"
#include "proto/crash.h"
#include "worker/target/target.h"

typedef struct {
    Rerunner on_new_build;
    char **news; /* lines for the log, once they are true */
} Move;

static void note(void *move, const CrashRecord *crash, Fate fate, const char *doubt)
{
    (void)doubt;
    AUTO_FREE char *title = crash_title(crash);
    const char *change = fate == FATE_FIXED ? " is fixed" : " came back";
    if (crash_is_listed(crash))
        strlist_add(&((Move *)move)->news, "%scrash %s%s: %s", fate == FATE_NEW ? "new " : "",
                    crash_id(crash->bucket).text, fate == FATE_NEW ? "" : change, title);
}

/* On the folder's own copy of the build, which the cache cannot take away. */
static bool retarget(const Followed *followed, const char *hash, bool moves, Error *error)
{
    AUTO_FREE char *path = workdir_build_path(followed->folder, hash);
    Build *build = build_open(path, error);
    against_attach_kept(build, followed->folder, followed->name);
    Rerun *rerun = build ? rerun_new(build, &followed->watchdog->stop, error) : NULL;
    Move move = {{build, rerun}};
    BuildFacts facts = build ? facts_of_build(build) : (BuildFacts){0};
    Retester retester = rerunner_retester(&move.on_new_build);
    retester.note = note;
    retester.follows = true;
    bool ok = rerun &&
              campaign_retarget_live(followed->campaign, moves ? &facts : NULL, &retester, error);
    master_wake(followed->master);
    array_each (line, move.news)
        if (ok)
            log_line(LOG_PROGRESS, "%s: %s", followed->name, *line);
    strings_free(move.news);
    rerun_free(rerun);
    build_close(build);
    return ok;
}

/* With all variants, so that no crash has to wait and no variant can fail after the move. */
static Build *build_commit(const Followed *followed, const char *commit, Error *error)
{
    watchdog_begin(followed->watchdog);
    Build *build = target_build_at(followed->target, commit, WITH_OPTIONAL_VARIANTS, error);
    watchdog_end(followed->watchdog, build, error);
    return build;
}

bool followed_move(Followed *followed, const char *commit, Error *error)
{
    Build *build = build_commit(followed, commit, error);
    bool is_other = build && strcmp(build->hash, followed->build) != 0;
    bool ok = build &&
              (strcmp(build->extension, followed->extension) == 0 ||
               fail(error, "the target's language is now %s", build->language)) &&
              (!is_other || (keep_build(build, followed->folder, error) &&
                             retarget(followed, build->hash, true, error)));
    if (ok && is_other) {
        free(followed->former_build);
        free(followed->commit);
        followed->former_build = followed->build;
        followed->build = string_copy(build->hash);
        followed->commit = string_copy(commit);
    }
    followed->is_outdated &= !ok;
    build_close(build);
    return ok;
}

bool followed_retest_late(Followed *followed, Error *error)
{
    Bucket *late = store_read_late_buckets(campaign_begin(followed->campaign));
    bool ok = campaign_end(followed->campaign, error) &&
              (!late || retarget(followed, followed->build, false, error));
    buckets_free(late);
    return ok;
}
