/* The worker's side of the init: running it from memory, and reading its reports. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/process.h"
#include "worker/exec/sandbox/launch.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

enum {
    START_MILLISECONDS = 60 * 1000,
    REPLY_MILLISECONDS = 5 * 1000,
    STEP_MILLISECONDS = 100,
    SLOTS_MAX = INIT_FIRST_PASSED + INIT_PASSED_MAX,
};

static const unsigned char image[] = {
#include "worker/exec/sandbox/init_image.inc"
};

static int open_image(void)
{
    int file = memfd_create("specular-init", MFD_CLOEXEC | MFD_EXEC);
    if (file < 0 && errno == EINVAL)
        file = memfd_create("specular-init", MFD_CLOEXEC);
    if (file >= 0 && write(file, image, sizeof image) != sizeof image) {
        close(file);
        return -1;
    }
    return file;
}

/* Makes slots[N] the child's descriptor N, or /dev/null if it is -1, and closes all others. They go
 * by way of unused numbers, since one's place may be another's source. */
static int arrange(posix_spawn_file_actions_t *actions, const int *slots, int count)
{
    int unused = count;
    for (int i = 0; i < count; i++)
        unused = MAX(unused, slots[i] + 1);
    int problem = 0;
    for (int i = 0; i < count && !problem; i++)
        problem = slots[i] < 0 ? posix_spawn_file_actions_addopen(actions, unused + i, "/dev/null",
                                                                  O_RDWR, 0)
                               : posix_spawn_file_actions_adddup2(actions, slots[i], unused + i);
    for (int i = 0; i < count && !problem; i++)
        problem = posix_spawn_file_actions_adddup2(actions, unused + i, i);
    return problem ? problem : posix_spawn_file_actions_addclosefrom_np(actions, count);
}

/* In a session of its own, it has no terminal, and Ctrl-C reaches only the worker. */
static bool spawn(pid_t *process, char **command, const int *slots, int count, Error *error)
{
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);

    int problem = arrange(&actions, slots, count);
    if (!problem)
        problem = posix_spawnp(process, command[0], &actions, &attributes, command, (char *[]){0});
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = problem;
    return !problem || fail_errno(error, "cannot run %s", command[0]);
}

/* Takes the init's end of the socket, and closes it. */
static bool spawn_init(Init *init, Launch *launch, const SandboxOptions *options, int socket,
                       Error *error)
{
    int slots[SLOTS_MAX] = {
        [STDIN_FILENO] = -1,
        [STDOUT_FILENO] = -1,
        [INIT_ERRORS] = init->errors,
        [INIT_IMAGE] = open_image(),
        [INIT_SOCKET] = socket,
        [INIT_RULESET] = launch->ruleset,
        [INIT_SCRIPT] = launch->script,
    };
    int count = INIT_FIRST_PASSED;
    for (size_t i = 0; i < options->descriptor_count; i++)
        slots[count++] = options->descriptors[i].outside;

    bool ok = slots[INIT_IMAGE] >= 0 ||
              fail_errno(error, "cannot make an executable memory file (vm.memfd_noexec)");
    if (ok) {
        ok = spawn(&init->process, launch->command, slots, count, error);
        close(slots[INIT_IMAGE]);
    }
    close(socket);
    return ok;
}

static bool fail_with_output(int errors, Error *error)
{
    char text[ERROR_MESSAGE_SIZE] = "";
    if (pread(errors, text, sizeof text - 1, 0) <= 0)
        return fail(error, "the sandbox ended or stalled while it was being set up");
    return fail(error, "%.*s", (int)strcspn(text, "\n"), text);
}

static bool await_start(Init *init, Error *error)
{
    InitReport report;
    init->is_lost = !init_receive(init, START_MILLISECONDS, &report);
    return (!init->is_lost && report.event == INIT_STARTED) ||
           fail_with_output(init->errors, error);
}

bool init_await_trial(Init *init, Error *error)
{
    InitReport report;
    init->is_lost = !init_receive(init, START_MILLISECONDS, &report);
    return (!init->is_lost && report.event == INIT_ENDED && report.wait_status == 0) ||
           fail_with_output(init->errors, error);
}

bool init_start(Init *init, Launch *launch, const SandboxOptions *options, Error *error)
{
    int ends[2];
    int errors = memfd_create("errors", MFD_CLOEXEC);
    if (errors < 0)
        return fail_errno(error, "cannot make a memory file");
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        fail_errno(error, "cannot make a socket to the sandbox");
        close(errors);
        return false;
    }
    *init = (Init){.socket = ends[0], errors, string_copy(launch->args.folder)};
    /* Should this fail, the init finds the socket closed, and ends. */
    if (send(init->socket, &launch->args, sizeof launch->args, MSG_NOSIGNAL) < 0)
        shutdown(init->socket, SHUT_WR);

    bool ok = spawn_init(init, launch, options, ends[1], error) && await_start(init, error);
    if (!ok)
        init_stop(init);
    return ok;
}

bool init_receive(const Init *init, int milliseconds, InitReport *report)
{
    /* Counting steps and not the clock, a job that was suspended as a whole sees no silence. */
    struct pollfd socket = {init->socket, POLLIN};
    for (int left = milliseconds; poll(&socket, 1, MIN(left, STEP_MILLISECONDS)) <= 0;)
        if ((left -= STEP_MILLISECONDS) <= 0)
            return false;
    ssize_t size;
    /* If it ended with a request unread, this error comes before its last report. */
    do
        size = recv(init->socket, report, sizeof *report, MSG_DONTWAIT);
    while (size < 0 && errno == ECONNRESET);
    if (size != sizeof *report)
        *report = (InitReport){INIT_ENDED, SIGKILL};
    return true;
}

void init_request(const Init *init, InitRequest request)
{
    send(init->socket, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool init_ping(Init *init, InitReport *report)
{
    init_request(init, INIT_PING);
    init->is_lost = !init_receive(init, REPLY_MILLISECONDS, report);
    return !init->is_lost;
}

void init_stop(Init *init)
{
    /* Closing is not enough while a fork of this process holds a copy. */
    shutdown(init->socket, SHUT_WR);
    if (init->process > 0 &&
        !process_await(init->process, init->is_lost ? 0 : REPLY_MILLISECONDS)) {
        process_kill(init->process);
        if (init->folder[0])
            folder_remove(init->folder, &(Error){0});
    }
    close(init->socket);
    close(init->errors);
    free(init->folder);
}
