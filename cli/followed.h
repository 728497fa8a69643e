/* One followed campaign, and the work that the follower's thread does on it. Only for follower.c
 * and the two follow_*.c. */
#pragma once

#include <stdatomic.h>

#include "master/master.h"
#include "worker/target/build.h"

typedef struct {
    atomic_bool stop;
    atomic_bool cancel;        /* ends git and the compilers: at a stop, or at the deadline */
    _Atomic uint64_t deadline; /* by clock_microseconds(), or 0 */
} Watchdog;

/* These go around each call that builds. The second returns `ok`, and mends the error. */
void watchdog_begin(Watchdog *watchdog);
bool watchdog_end(Watchdog *watchdog, bool ok, Error *error);

typedef struct {
    Master *master;
    Campaign *campaign;
    Watchdog *watchdog;
    const char *name, *folder;
    char *target, *origin, *ref, *extension;
    char *commit;               /* that it is on, or "" */
    char *build, *former_build; /* hashes; workers may not have left the second yet */
    bool is_outdated;           /* its target has changed since its build was made */

    /* Times are clock_seconds(). */
    double poll_at;
    bool has_fetched, is_unreachable;
    char *skipped_head; /* the last head that it could not move to, or NULL */
    double retry_at, retry_seconds;
    double upkeep_at;          /* until when failures put off retests and bisections */
    uint64_t failed_bisection; /* the last one in which git failed, or 0 */
} Followed;

/* follow_move.c: builds the commit and moves the campaign there. */
bool followed_move(Followed *followed, const char *commit, Error *error);
/* Retests the crashes that arrived from an earlier build after the last move, if there are any. */
bool followed_retest_late(Followed *followed, Error *error);

/* follow_bisect.c: takes the most urgent bisection one commit further. `*has_worked` is false if
 * none waits. */
bool followed_bisect(Followed *followed, bool *has_worked, Error *error);
