/* abort() needs tgkill, and a seccomp program cannot tell a caller's own process from another. So
 * the kernel asks the init, which lets a process signal its own threads and nobody else's. */
#include <errno.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

int signals_intercept(void)
{
    /* The interpreter's main filter refuses the calls of other architectures. */
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_tgkill, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof filter[0], filter};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &program);
}

static bool has_thread(pid_t process, unsigned thread)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%u", process, thread);
    return access(path, F_OK) == 0;
}

void signals_decide(int requests)
{
    struct seccomp_notif request = {0};
    if (ioctl(requests, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0)
        return;
    struct seccomp_notif_resp response = {.id = request.id};
    if (has_thread((pid_t)request.data.args[0], request.pid))
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        response.error = -EPERM;
    ioctl(requests, SECCOMP_IOCTL_NOTIF_SEND, &response);
}
