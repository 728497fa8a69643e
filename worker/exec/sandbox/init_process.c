/* The worker's side of the warden: running it from memory, and hearing from it. */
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
#include "worker/exec/process.h"
#include "worker/exec/sandbox/launch.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

enum {
    START_MILLISECONDS = 60 * 1000,
    ANSWER_MILLISECONDS = 5 * 1000,
    STEP_MILLISECONDS = 100,
    SLOTS_MAX = WARDEN_FIRST_GIFT + WARDEN_GIFTS_MAX,
};

static const unsigned char image[] = {
#include "worker/exec/init_image.inc"
};

static int open_image(void)
{
    int file = memfd_create("specular-warden", MFD_CLOEXEC | MFD_EXEC);
    if (file < 0 && errno == EINVAL)
        file = memfd_create("specular-warden", MFD_CLOEXEC);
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

/* Takes the warden's end of the channel, and closes it. */
static bool spawn_warden(Warden *warden, Launch *launch, const SandboxPlan *plan, int channel,
                         Error *error)
{
    int slots[SLOTS_MAX] = {
        [STDIN_FILENO] = -1,
        [STDOUT_FILENO] = -1,
        [WARDEN_COMPLAINTS] = warden->complaints,
        [WARDEN_IMAGE] = open_image(),
        [WARDEN_CHANNEL] = channel,
        [WARDEN_RULESET] = launch->ruleset,
        [WARDEN_SCRIPT] = launch->script,
    };
    int count = WARDEN_FIRST_GIFT;
    for (size_t i = 0; i < plan->descriptor_count; i++)
        slots[count++] = plan->descriptors[i].outside;

    bool ok =
        slots[WARDEN_IMAGE] >= 0 || fail_errno(error, "cannot make an executable memory file");
    if (ok) {
        ok = spawn(&warden->process, launch->command, slots, count, error);
        close(slots[WARDEN_IMAGE]);
    }
    close(channel);
    return ok;
}

static bool fail_with_complaint(int complaints, Error *error)
{
    char text[ERROR_MESSAGE_SIZE] = "";
    if (pread(complaints, text, sizeof text - 1, 0) <= 0)
        return fail(error, "the sandbox ended or stalled while it was being set up");
    return fail(error, "%.*s", (int)strcspn(text, "\n"), text);
}

static bool await_start(Warden *warden, Error *error)
{
    WardenNews news;
    warden->is_lost = !warden_listen(warden, START_MILLISECONDS, &news);
    return (!warden->is_lost && news.event == WARDEN_STARTED) ||
           fail_with_complaint(warden->complaints, error);
}

bool warden_start(Warden *warden, Launch *launch, const SandboxPlan *plan, Error *error)
{
    int ends[2];
    int complaints = memfd_create("complaints", MFD_CLOEXEC);
    if (complaints < 0)
        return fail_errno(error, "cannot make a memory file");
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        fail_errno(error, "cannot make a channel to the sandbox");
        close(complaints);
        return false;
    }
    *warden = (Warden){.channel = ends[0], complaints, string_copy(launch->orders.folder)};
    /* Should this fail, the warden finds the channel closed, and ends. */
    if (send(warden->channel, &launch->orders, sizeof launch->orders, MSG_NOSIGNAL) < 0)
        shutdown(warden->channel, SHUT_WR);

    bool ok = spawn_warden(warden, launch, plan, ends[1], error) && await_start(warden, error);
    if (!ok)
        warden_stop(warden);
    return ok;
}

bool warden_listen(const Warden *warden, int milliseconds, WardenNews *news)
{
    /* Counting steps and not the clock, a job that was suspended as a whole sees no silence. */
    struct pollfd channel = {warden->channel, POLLIN};
    for (int left = milliseconds; poll(&channel, 1, MIN(left, STEP_MILLISECONDS)) <= 0;)
        if ((left -= STEP_MILLISECONDS) <= 0)
            return false;
    ssize_t size;
    /* If it ended with a request unread, this error comes before its last news. */
    do
        size = recv(warden->channel, news, sizeof *news, MSG_DONTWAIT);
    while (size < 0 && errno == ECONNRESET);
    if (size != sizeof *news)
        *news = (WardenNews){WARDEN_ENDED, SIGKILL};
    return true;
}

void warden_request(const Warden *warden, WardenRequest request)
{
    send(warden->channel, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool warden_ping(Warden *warden, WardenNews *news)
{
    warden_request(warden, WARDEN_PING);
    warden->is_lost = !warden_listen(warden, ANSWER_MILLISECONDS, news);
    return !warden->is_lost;
}

void warden_stop(Warden *warden)
{
    /* Closing is not enough while a fork of this process holds a copy. */
    shutdown(warden->channel, SHUT_WR);
    if (warden->process > 0 &&
        !process_await(warden->process, warden->is_lost ? 0 : ANSWER_MILLISECONDS)) {
        process_kill(warden->process);
        if (warden->folder[0])
            folder_remove(warden->folder, &(Error){0});
    }
    close(warden->channel);
    close(warden->complaints);
    free(warden->folder);
}
