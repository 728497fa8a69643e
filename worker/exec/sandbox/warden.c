/* The worker's side of the warden: running it from memory, and hearing from it. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "worker/exec/sandbox/launch.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

enum { START_MILLISECONDS = 60 * 1000, SLOTS_MAX = WARDEN_FIRST_GIFT + WARDEN_GIFTS_MAX };

static const unsigned char image[] = {
#include "worker/exec/warden_image.inc"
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
                         int complaints, Error *error)
{
    int slots[SLOTS_MAX] = {
        [STDIN_FILENO] = -1,
        [STDOUT_FILENO] = -1,
        [WARDEN_COMPLAINTS] = complaints,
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

static bool await_start(const Warden *warden, int complaints, Error *error)
{
    WardenNews news;
    if (!warden_listen(warden, START_MILLISECONDS, &news))
        kill(-warden->process, SIGKILL);
    else if (news.event == WARDEN_STARTED)
        return true;
    return fail_with_complaint(complaints, error);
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
    *warden = (Warden){.channel = ends[0]};
    /* Should this fail, the warden finds the channel closed, and ends. */
    if (send(warden->channel, &launch->orders, sizeof launch->orders, MSG_NOSIGNAL) < 0)
        shutdown(warden->channel, SHUT_WR);

    bool ok = spawn_warden(warden, launch, plan, ends[1], complaints, error) &&
              await_start(warden, complaints, error);
    if (!ok)
        warden_stop(warden);
    close(complaints);
    return ok;
}

bool warden_listen(const Warden *warden, int milliseconds, WardenNews *news)
{
    struct pollfd channel = {warden->channel, POLLIN};
    uint64_t start = clock_microseconds();
    int ready = poll(&channel, 1, milliseconds);
    while (ready < 0 && errno == EINTR) {
        int spent = (int)((clock_microseconds() - start) / 1000);
        ready = poll(&channel, 1, milliseconds < 0 ? -1 : MAX(milliseconds - spent, 0));
    }
    if (ready <= 0)
        return false;
    if (recv(warden->channel, news, sizeof *news, MSG_DONTWAIT) != sizeof *news)
        *news = (WardenNews){WARDEN_ENDED, SIGKILL};
    return true;
}

void warden_stop(const Warden *warden)
{
    /* Closing is not enough while a fork of this process holds a copy. */
    shutdown(warden->channel, SHUT_WR);
    while (warden->process > 0 && waitpid(warden->process, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(warden->channel);
}
