/* Chooses how the interpreter is reset, by trying. It starts with the snapshot, and gives that up
 * for forks if scripts keep polluting it, as under a JIT that changes its mappings. It gives up
 * forks if the interpreter cannot do without its threads. The choice is kept in the shared memory,
 * where the worker reads it and the next server finds it. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/driver/preload/preload.h"

enum {
    /* The snapshot goes once more scripts have polluted it than this many, and this part of all. */
    POLLUTED_SPARE = 48,
    POLLUTED_DIVISOR = 4,
    /* Scripts share a restore until each one's part of it is no more than this. */
    RESTORE_SHARE_MICROSECONDS = 16,
    SHARING_MAX = 32,
    AVERAGE_WEIGHT = 16,
};

typedef struct {
    uint64_t scripts, polluted;
    double restore_microseconds, forget_microseconds;
} ResetStats;

static ResetStats *stats;
static bool loses_threads;

static bool survives_fork(const Interpreter *interpreter)
{
    pid_t child = fork();
    if (child == 0)
        child_try(interpreter);
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, NULL, 0)) == child &&
           replies_current()->kind == REPLY_RETURNED;
}

void reset_choose(const Interpreter *interpreter)
{
    Replies *replies = &driver_shared->replies;
    stats = driver_map(sizeof *stats);
    /* ASan would take the copying of whole pages for errors. */
    if (driver_has_asan() && replies->reset == RESET_SNAPSHOT)
        replies->reset = RESET_FORK;
    loses_threads = replies->reset != RESET_RESTART && !__libc_single_threaded;
    if (!loses_threads)
        return;
    threads_stop_others();
    if (survives_fork(interpreter))
        return;
    replies->reset = RESET_RESTART;
    _exit(EXIT_SUCCESS); /* The worker starts another. */
}

bool reset_loses_threads(void)
{
    return loses_threads;
}

void reset_note_script(bool has_polluted)
{
    stats->scripts++;
    stats->polluted += has_polluted;
    if (stats->polluted > POLLUTED_SPARE + stats->scripts / POLLUTED_DIVISOR)
        driver_shared->replies.reset = RESET_FORK;
}

/* One time counts for little, since the process may have lost its core meanwhile. */
static void add_to_average(double *average, uint64_t microseconds)
{
    *average +=
        (MIN((double)microseconds, 4 * *average + AVERAGE_WEIGHT) - *average) / AVERAGE_WEIGHT;
}

void reset_note_restore(uint64_t microseconds)
{
    add_to_average(&stats->restore_microseconds, microseconds);
    /* Or one slow spell would end sharing, and with it all measuring of its cost. */
    stats->forget_microseconds *= 1 - 1.0 / (AVERAGE_WEIGHT * SHARING_MAX);
}

void reset_note_forget(uint64_t microseconds)
{
    add_to_average(&stats->forget_microseconds, microseconds);
}

unsigned reset_scripts_per_restore(void)
{
    if (stats->restore_microseconds <
        2 * stats->forget_microseconds + 4 * RESTORE_SHARE_MICROSECONDS)
        return 1;
    return (unsigned)MIN(stats->restore_microseconds / RESTORE_SHARE_MICROSECONDS, SHARING_MAX);
}
