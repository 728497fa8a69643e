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
#include <time.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

enum { CHECK_MILLISECONDS = 20, STOPS_AT_ONCE_MAX = 64 };

int failure_descriptor = INIT_ERRORS;

bool print_failure(const char *action)
{
    dprintf(failure_descriptor, "cannot %s: %s\n", action, strerror(errno));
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

/* Traced threads may stop faster than they are resumed, so this gives the limits their turn. */
static bool reap(const InitArgs *args, int sigchld, pid_t interpreter, int *status, bool *has_more)
{
    struct signalfd_siginfo info;
    if (!*has_more && read(sigchld, &info, sizeof info) < 0)
        return false;
    *has_more = false;
    int count = 0;
    for (pid_t child; !*has_more && (child = waitpid(-1, status, WNOHANG | __WALL)) > 0;) {
        if (WIFSTOPPED(*status))
            tracer_resume(args, child, *status);
        else if (child == interpreter)
            return true;
        else
            traced_call_forget(child);
        *has_more = ++count == STOPS_AT_ONCE_MAX;
    }
    return false;
}

/* The milliseconds until the limits are next checked. */
static int time_to_check(void)
{
    static int64_t next_check;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1000000;
    if (now < next_check)
        return (int)(next_check - now);
    next_check = now + CHECK_MILLISECONDS;
    return 0;
}

static bool is_over_limit(const InitArgs *args)
{
    return tmpdir_size(args) > SANDBOX_FOLDER_SIZE_MAX ||
           (args->memory_limit > 0 && memory_in_use() > args->memory_limit);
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

static InitReport watch(const InitArgs *args, Interpreter interpreter, int sigchld)
{
    enum { WORKER, CHILDREN, CALLS, SOURCE_COUNT };
    struct pollfd sources[SOURCE_COUNT] = {
        [WORKER] = {INIT_SOCKET, POLLIN},
        [CHILDREN] = {sigchld, POLLIN},
        [CALLS] = {interpreter.listener, POLLIN},
    };
    for (bool has_more = false;;) {
        int status;
        int milliseconds = time_to_check();
        if (milliseconds == 0 && is_over_limit(args))
            return (InitReport){INIT_OUT_OF_MEMORY};
        if (poll(sources, SOURCE_COUNT, has_more ? 0 : milliseconds) < 0 ||
            (sources[WORKER].revents && !serve_request(interpreter.process)))
            return (InitReport){INIT_ENDED, SIGKILL};
        if ((sources[CHILDREN].revents || has_more) &&
            reap(args, sigchld, interpreter.process, &status, &has_more))
            return (InitReport){INIT_ENDED, status};
        if (sources[CALLS].revents & POLLIN)
            notify_answer(interpreter.listener);
        else if (sources[CALLS].revents)
            sources[CALLS].fd = -1;
    }
}

static bool supervise(const InitArgs *args, char **words)
{
    int sigchld = open_sigchld();
    if (sigchld < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return print_failure("become the sandbox's first process");

    Interpreter interpreter;
    if ((args->confinement == CONFINE_BROKER && !broker_read_rules()) ||
        (args->interception == INTERCEPT_TRACE && !traced_calls_open()) ||
        !interpreter_start(&interpreter, args, words))
        return false;
    send_report((InitReport){INIT_STARTED});
    InitReport ending = watch(args, interpreter, sigchld);

    /* The filter lets no process leave the group. */
    kill(-interpreter.process, SIGKILL);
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
    /* A bwrap that is a shell script leaves one open. */
    closefrom(INIT_FIRST_PASSED + args.passed_count);

    bool ok = supervise(&args, arguments + 1);
    if (args.folder[0])
        tmpdir_remove(args.folder);
    return ok ? 0 : 1;
}
