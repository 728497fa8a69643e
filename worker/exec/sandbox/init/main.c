/* The init's life: take the orders, start the interpreter, watch it, and leave nothing behind. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

enum { PATROL_MILLISECONDS = 20 };

bool complain(const char *action)
{
    dprintf(INIT_COMPLAINTS, "cannot %s: %s\n", action, strerror(errno));
    return false;
}

static void tell(InitReport news)
{
    send(INIT_CHANNEL, &news, sizeof news, MSG_NOSIGNAL);
}

/* Blocks every signal, so that a scheduler's SIGTERM cannot keep the init from cleaning up. */
static int listen_for_deaths(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static bool reap(int deaths, pid_t interpreter, int *status)
{
    struct signalfd_siginfo death;
    if (read(deaths, &death, sizeof death) < 0)
        return false;
    for (pid_t child; (child = waitpid(-1, status, WNOHANG | __WALL)) > 0;) {
        if (WIFSTOPPED(*status))
            tracer_resume(child, *status);
        else if (child == interpreter)
            return true;
    }
    return false;
}

static bool is_over_limit(const InitArgs *orders)
{
    if (orders->folder[0] && working_folder_size(orders->folder) > SANDBOX_FOLDER_SIZE_MAX)
        return true;
    return orders->memory_limit > 0 && memory_in_use() > orders->memory_limit;
}

/* Returns false if the channel has closed instead. */
static bool serve_request(pid_t interpreter)
{
    InitRequest request;
    if (recv(INIT_CHANNEL, &request, sizeof request, MSG_DONTWAIT) != sizeof request)
        return false;
    if (request == INIT_ABORT)
        kill(interpreter, SIGABRT);
    else
        tell((InitReport){INIT_PONG});
    return true;
}

static InitReport watch(const InitArgs *orders, pid_t interpreter, int deaths, int requests)
{
    enum { CHANNEL, DEATHS, REQUESTS, SOURCE_COUNT };
    struct pollfd sources[SOURCE_COUNT] = {
        [CHANNEL] = {INIT_CHANNEL, POLLIN},
        [DEATHS] = {deaths, POLLIN},
        [REQUESTS] = {requests, POLLIN},
    };
    while (poll(sources, SOURCE_COUNT, PATROL_MILLISECONDS) >= 0) {
        int status;
        if (sources[CHANNEL].revents && !serve_request(interpreter))
            break;
        if (sources[DEATHS].revents && reap(deaths, interpreter, &status))
            return (InitReport){INIT_ENDED, status};
        if (sources[REQUESTS].revents)
            signals_judge(requests);
        if (is_over_limit(orders))
            return (InitReport){INIT_OUT_OF_MEMORY};
    }
    return (InitReport){INIT_ENDED, SIGKILL};
}

static bool supervise(const InitArgs *orders, char **words)
{
    int deaths = listen_for_deaths();
    /* A process that is not dumpable keeps its descriptors and memory from its equals. */
    if (deaths < 0 || prctl(PR_SET_DUMPABLE, 0) != 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return complain("become the sandbox's first process");

    /* Some containers allow no second listener. In a pid namespace, nobody else is in reach. */
    int requests = signals_intercept();
    if (requests < 0 && orders->folder[0])
        return complain("intercept signals with seccomp");

    pid_t interpreter = interpreter_start(orders, words);
    if (interpreter < 0)
        return false;
    tell((InitReport){INIT_STARTED});
    InitReport ending = watch(orders, interpreter, deaths, requests);

    /* The filter lets no process leave the group. */
    kill(-interpreter, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    tell(ending);
    return true;
}

int main(int count, char **arguments)
{
    static InitArgs orders;
    prctl(PR_SET_NAME, "specular-warden");
    if (recv(INIT_CHANNEL, &orders, sizeof orders, 0) != sizeof orders ||
        orders.environment_count >= count)
        return 1;

    bool ok = supervise(&orders, arguments + 1);
    if (orders.folder[0])
        temporary_folder_remove(orders.folder);
    return ok ? 0 : 1;
}
