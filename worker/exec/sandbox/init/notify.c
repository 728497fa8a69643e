/* Interception by seccomp's notifications, which costs the interpreter nothing between two calls.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

/* Newer than some systems' headers: Linux 5.19, and 6.6. */
enum { FLAG_WAIT_KILLABLE = 1 << 5, FLAG_SYNC_WAKE_UP = 1 };
#define IOCTL_SET_FLAGS SECCOMP_IOW(4, __u64)

int notify_listen(const InitArgs *args)
{
    struct sock_fprog program = {args->method_filter.length,
                                 (struct sock_filter *)args->method_filter.code};
    /* Else a signal would restart a call that the broker has carried out already. */
    unsigned flags = args->confinement == CONFINE_BROKER ? FLAG_WAIT_KILLABLE : 0;
    int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                SECCOMP_FILTER_FLAG_NEW_LISTENER | flags, &program);
    if (listener >= 0)
        ioctl(listener, IOCTL_SET_FLAGS, FLAG_SYNC_WAKE_UP);
    return listener;
}

/* Returns 0 if the caller has the file as its result, and else an errno. */
static int hand_over(int listener, uint64_t request, Verdict verdict)
{
    struct seccomp_notif_addfd file = {request, SECCOMP_ADDFD_FLAG_SEND, (uint32_t)verdict.value,
                                       .newfd_flags = verdict.closes_on_exec ? O_CLOEXEC : 0};
    int problem = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &file) < 0 ? errno : 0;
    close(verdict.value);
    return problem;
}

void notify_answer(int listener)
{
    struct seccomp_notif request = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0)
        return;
    Call call = {(pid_t)request.pid, request.data.nr};
    memcpy(call.arguments, request.data.args, sizeof call.arguments);
    Verdict verdict = broker_decide(&call);

    struct seccomp_notif_resp response = {.id = request.id};
    if (verdict.kind == VERDICT_PROCEED)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (verdict.kind == VERDICT_RETURN)
        response.error = verdict.value;
    else if ((response.error = -hand_over(listener, request.id, verdict)) == 0)
        return;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}
