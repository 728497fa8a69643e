/* A fork copies one thread, so its child never gets a lock that another held at that moment. The
 * server has no more use for the interpreter's other threads, and stops each for good while it
 * sleeps. The signal for that is one of those that faults.c keeps from being blocked. */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "worker/driver/preload/preload.h"

enum { STOP_SIGNAL = SIGFPE, NAP_MICROSECONDS = 500, NAPS_MAX = 4000, STAT_SIZE = 64 };

static _Atomic pid_t last_stopped;

static void stop_here(int signal)
{
    (void)signal;
    last_stopped = gettid();
    for (;;)
        pause();
}

/* The file starts "ID (NAME) STATE". A thread that has ended has none, and gives 0. */
static int state_of(const char *stat_path)
{
    char stat[STAT_SIZE] = "";
    int file = open(stat_path, O_RDONLY | O_CLOEXEC);
    const char *name_end = pread(file, stat, sizeof stat - 1, 0) > 0 ? strrchr(stat, ')') : NULL;
    close(file);
    return name_end ? name_end[2] : 0;
}

static void stop_thread(const char *stat_path, int *naps)
{
    pid_t thread = (pid_t)strtol(stat_path + strlen("/proc/self/task/"), NULL, 10);
    bool is_signalled = false;
    for (int state; thread != gettid() && last_stopped != thread && *naps < NAPS_MAX &&
                    (state = state_of(stat_path));
         ++*naps) {
        is_signalled = is_signalled || (state == 'S' && tgkill(getpid(), thread, STOP_SIGNAL) == 0);
        usleep(NAP_MICROSECONDS);
    }
}

void threads_stop_others(void)
{
    struct sigaction old, action = {.sa_handler = stop_here};
    libc_sigaction(STOP_SIGNAL, &action, &old);
    glob_t threads = {0};
    glob("/proc/self/task/*/stat", 0, NULL, &threads);
    int naps = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++)
        stop_thread(threads.gl_pathv[i], &naps);
    globfree(&threads);
    /* This drops a signal that is still on its way. */
    libc_sigaction(STOP_SIGNAL, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    libc_sigaction(STOP_SIGNAL, &old, NULL);
}
