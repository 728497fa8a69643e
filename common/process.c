#include "common/process.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/containers.h"

enum { NAP_MICROSECONDS = 250, DYING_MILLISECONDS = 1000 };

bool process_await(pid_t child, int milliseconds)
{
    for (int naps = 0; waitpid(child, NULL, WNOHANG) == 0; naps++) {
        if (naps * NAP_MICROSECONDS >= milliseconds * 1000)
            return false;
        usleep(NAP_MICROSECONDS);
    }
    return true;
}

void process_kill(pid_t child)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pid_t *unreaped;
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    bool is_reaped = process_await(child, DYING_MILLISECONDS);

    pthread_mutex_lock(&lock);
    for (ptrdiff_t i = arrlen(unreaped) - 1; i >= 0; i--)
        if (process_await(unreaped[i], 0))
            arrdelswap(unreaped, i);
    if (!is_reaped)
        arrput(unreaped, child);
    pthread_mutex_unlock(&lock);
}
