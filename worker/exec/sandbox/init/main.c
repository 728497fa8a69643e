/* The init's life: read its InitArgs, start the interpreter, watch it, and leave nothing behind. */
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

enum { CHECK_MILLISECONDS = 20 };

bool print_failure(const char *action)
{
    dprintf(INIT_ERRORS, "cannot %s: %s\n", action, strerror(errno));
    return false;
}

static void send_report(InitReport report)
{
    send(INIT_SOCKET, &report, sizeof report, MSG_NOSIGNAL);
}

/* Blocks every signal, so that a scheduler's SIGTERM cannot keep the init from cleaning up. */
static int open_sigchld(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static bool reap(int sigchld, pid_t interpreter, int *status)
{
    struct signalfd_siginfo info;
    if (read(sigchld, &info, sizeof info) < 0)
        return false;
    for (pid_t child; (child = waitpid(-1, status, WNOHANG | __WALL)) > 0;) {
        if (WIFSTOPPED(*status))
            tracer_resume(child, *status);
        else if (child == interpreter)
            return true;
    }
    return false;
}

static bool is_over_limit(const InitArgs *args)
{
    if (args->folder[0] && tmpdir_size(args->folder) > SANDBOX_FOLDER_SIZE_MAX)
        return true;
    return args->memory_limit > 0 && memory_in_use() > args->memory_limit;
}

/* Returns false if the socket has closed instead. */
static bool serve_request(pid_t interpreter)
{
    InitRequest request;
    if (recv(INIT_SOCKET, &request, sizeof request, MSG_DONTWAIT) != sizeof request)
        return false;
    if (request == INIT_ABORT)
        kill(interpreter, SIGABRT);
    else
        send_report((InitReport){INIT_PONG});
    return true;
}

static InitReport watch(const InitArgs *args, pid_t interpreter, int sigchld, int requests)
{
    enum { WORKER, CHILDREN, REQUESTS, SOURCE_COUNT };
    struct pollfd sources[SOURCE_COUNT] = {
        [WORKER] = {INIT_SOCKET, POLLIN},
        [CHILDREN] = {sigchld, POLLIN},
        [REQUESTS] = {requests, POLLIN},
    };
    while (poll(sources, SOURCE_COUNT, CHECK_MILLISECONDS) >= 0) {
        int status;
        if (sources[WORKER].revents && !serve_request(interpreter))
            break;
        if (sources[CHILDREN].revents && reap(sigchld, interpreter, &status))
            return (InitReport){INIT_ENDED, status};
        if (sources[REQUESTS].revents)
            signals_decide(requests);
        if (is_over_limit(args))
            return (InitReport){INIT_OUT_OF_MEMORY};
    }
    return (InitReport){INIT_ENDED, SIGKILL};
}

static bool supervise(const InitArgs *args, char **words)
{
    int sigchld = open_sigchld();
    /* A process that is not dumpable keeps its descriptors and memory from its equals. */
    if (sigchld < 0 || prctl(PR_SET_DUMPABLE, 0) != 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return print_failure("become the sandbox's first process");

    /* Some containers allow no second listener. In a pid namespace, nobody else is in reach. */
    int requests = signals_intercept();
    if (requests < 0 && args->folder[0])
        return print_failure("intercept signals with seccomp");

    pid_t interpreter = interpreter_start(args, words);
    if (interpreter < 0)
        return false;
    send_report((InitReport){INIT_STARTED});
    InitReport ending = watch(args, interpreter, sigchld, requests);

    /* The filter lets no process leave the group. */
    kill(-interpreter, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    send_report(ending);
    return true;
}

int main(int count, char **arguments)
{
    static InitArgs args;
    prctl(PR_SET_NAME, "specular-init");
    if (recv(INIT_SOCKET, &args, sizeof args, 0) != sizeof args || args.environment_count >= count)
        return 1;

    bool ok = supervise(&args, arguments + 1);
    if (args.folder[0])
        tmpdir_remove(args.folder);
    return ok ? 0 : 1;
}
