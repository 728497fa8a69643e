/* The seccomp programs. An interpreter may make only the system calls that are listed here, and
 * any other fails with EPERM. The list must hold by itself, since under Landlock there is no
 * namespace behind it: nothing on it reaches a socket's address, another process, or the owner,
 * mode or times of a file. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"
#include "worker/exec/sandbox/launch.h"

static const char allowed_calls[] =
    /* Memory. Not memfd_create, whose pages count towards no process. */
    "brk mmap munmap mremap mprotect madvise mincore msync membarrier pkey_alloc "
    "pkey_free pkey_mprotect get_mempolicy "
    /* Descriptors. */
    "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek "
    "close_range dup dup2 dup3 pipe pipe2 sendfile copy_file_range ftruncate fsync fdatasync "
    "fadvise64 eventfd eventfd2 poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl "
    "epoll_wait epoll_pwait epoll_pwait2 sendto sendmsg recvfrom recvmsg shutdown getsockname "
    "getpeername getsockopt "
    /* Paths. */
    "creat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink "
    "readlinkat getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename "
    "renameat renameat2 link linkat symlink symlinkat umask "
    /* Signals. The init checks each tgkill. */
    "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait "
    "sigaltstack signalfd signalfd4 pause restart_syscall tgkill "
    /* Time. */
    "time times gettimeofday clock_gettime clock_getres nanosleep clock_nanosleep alarm getitimer "
    "setitimer timer_create timer_settime timer_gettime timer_getoverrun timer_delete "
    "timerfd_create timerfd_settime timerfd_gettime "
    /* The process and its threads. */
    "execve exit exit_group wait4 waitid futex set_robust_list set_tid_address rseq arch_prctl "
    "prctl seccomp sched_yield sched_getaffinity sched_getparam sched_getscheduler "
    "sched_get_priority_min sched_get_priority_max getcpu getpid getppid gettid getpgrp getpgid "
    "getsid getuid geteuid getresuid getgid getegid getresgid getgroups capget getpriority "
    "getrlimit setrlimit getrusage getrandom uname sysinfo";

/* libc and libuv fall back on older calls, whose arguments a filter can see. */
static const char absent_calls[] = "clone3 openat2 io_uring_setup";
static const char forking_calls[] = "fork vfork";
static const char child_refused_calls[] = "fork vfork execve";

enum {
    NEW_NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |
                     CLONE_NEWPID | CLONE_NEWNET,
    SOCKET_TYPE_MASK = 0xf,
};

/* A call whose argument, under a mask, has a value. */
typedef struct {
    const char *call;
    unsigned argument;
    uint32_t mask;
    uint32_t value;
} Condition;

#define EQUALS(value) UINT32_MAX, (value)

static const Condition allowed_if[] = {
    {"clone", 0, CLONE_THREAD | NEW_NAMESPACES, CLONE_THREAD},
    {"prlimit64", 0, EQUALS(0)},
    /* A datagram socket could send to any address. */
    {"socketpair", 1, SOCKET_TYPE_MASK, SOCK_STREAM},
    /* Before its third version, Landlock lets O_RDONLY | O_TRUNC empty a file. */
    {"open", 1, O_TRUNC, 0},
    {"open", 1, O_ACCMODE, O_WRONLY},
    {"open", 1, O_ACCMODE, O_RDWR},
    {"openat", 2, O_TRUNC, 0},
    {"openat", 2, O_ACCMODE, O_WRONLY},
    {"openat", 2, O_ACCMODE, O_RDWR},
    /* Not F_SETOWN, which aims signals, nor locks and leases, which hold up other processes. */
    {"fcntl", 1, EQUALS(F_DUPFD)},
    {"fcntl", 1, EQUALS(F_DUPFD_CLOEXEC)},
    {"fcntl", 1, EQUALS(F_GETFD)},
    {"fcntl", 1, EQUALS(F_SETFD)},
    {"fcntl", 1, EQUALS(F_GETFL)},
    {"fcntl", 1, EQUALS(F_SETFL)},
    {"ioctl", 1, EQUALS(TCGETS)},
    {"ioctl", 1, EQUALS(TIOCGWINSZ)},
    {"ioctl", 1, EQUALS(FIONREAD)},
    {"ioctl", 1, EQUALS(FIONBIO)},
    {"ioctl", 1, EQUALS(FIOCLEX)},
    {"ioctl", 1, EQUALS(FIONCLEX)},
};

static const Condition clones_process = {"clone", 0, CLONE_THREAD | CLONE_PARENT | NEW_NAMESPACES};
static const Condition clones_no_thread = {"clone", 0, CLONE_THREAD, 0};

/* Calls that this architecture lacks have negative numbers, and need no rule. */
static bool add_calls(scmp_filter_ctx filter, uint32_t action, const char *names)
{
    while (*names) {
        char name[32];
        size_t size = strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", (int)size, names);
        names += size + (names[size] == ' ');
        int call = seccomp_syscall_resolve_name(name);
        if (call >= 0 && seccomp_rule_add(filter, action, call, 0) != 0)
            return false;
    }
    return true;
}

static bool add_condition(scmp_filter_ctx filter, uint32_t action, const Condition *condition)
{
    int call = seccomp_syscall_resolve_name(condition->call);
    struct scmp_arg_cmp test = {condition->argument, SCMP_CMP_MASKED_EQ, condition->mask,
                                condition->value};
    return call < 0 || seccomp_rule_add_array(filter, action, call, 1, &test) == 0;
}

static bool add_interpreter_rules(scmp_filter_ctx filter)
{
    enum { BINARY_TREE = 2 };
    bool ok = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE) == 0 &&
              add_calls(filter, SCMP_ACT_ALLOW, allowed_calls) &&
              add_calls(filter, SCMP_ACT_ERRNO(ENOSYS), absent_calls);
    /* Standard error only seems to close, or a sanitizer's report would go nowhere. */
    ok = ok &&
         seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(close), 1,
                          SCMP_A0_32(SCMP_CMP_NE, STDERR_FILENO)) == 0 &&
         add_condition(filter, SCMP_ACT_ERRNO(0), &(Condition){"close", 0, EQUALS(STDERR_FILENO)});
    for (size_t i = 0; i < COUNT_OF(allowed_if); i++)
        ok = ok && add_condition(filter, SCMP_ACT_ALLOW, &allowed_if[i]);
    return ok;
}

static bool add_server_rules(scmp_filter_ctx filter)
{
    return add_interpreter_rules(filter) && add_calls(filter, SCMP_ACT_ALLOW, forking_calls) &&
           add_condition(filter, SCMP_ACT_ALLOW, &clones_process);
}

static bool add_child_rules(scmp_filter_ctx filter)
{
    return add_calls(filter, SCMP_ACT_ERRNO(EPERM), child_refused_calls) &&
           add_condition(filter, SCMP_ACT_ERRNO(EPERM), &clones_no_thread);
}

typedef struct {
    uint32_t otherwise;
    bool (*add_rules)(scmp_filter_ctx filter);
    size_t size; /* 0 until it is compiled */
    struct sock_filter code[INIT_FILTER_MAX];
} Filter;

static Filter interpreter_filter = {SCMP_ACT_ERRNO(EPERM), add_interpreter_rules};
static Filter server_filter = {SCMP_ACT_ERRNO(EPERM), add_server_rules};
static Filter child_filter = {SCMP_ACT_ALLOW, add_child_rules};

static void compile(Filter *filter)
{
    int file = memfd_create("filter", MFD_CLOEXEC);
    if (file < 0)
        return;
    scmp_filter_ctx rules = seccomp_init(filter->otherwise);
    if (rules && seccomp_attr_set(rules, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)) == 0 &&
        filter->add_rules(rules) && seccomp_export_bpf(rules, file) == 0) {
        ssize_t size = pread(file, filter->code, sizeof filter->code, 0);
        if (size > 0 && (size_t)size < sizeof filter->code)
            filter->size = (size_t)size;
    }
    seccomp_release(rules);
    close(file);
}

static bool compile_once(Filter *filter, Error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (filter->size == 0)
        compile(filter);
    bool ok = filter->size > 0;
    pthread_mutex_unlock(&lock);
    return ok || fail(error, "libseccomp cannot compile the sandbox's filter");
}

bool filter_copy(InitArgs *args, bool serves_forks, Error *error)
{
    Filter *filter = serves_forks ? &server_filter : &interpreter_filter;
    if (!compile_once(filter, error))
        return false;
    memcpy(args->filter, filter->code, filter->size);
    args->filter_length = filter->size / sizeof filter->code[0];
    return true;
}

bool sandbox_child_filter(Text *program, Error *error)
{
    if (!compile_once(&child_filter, error))
        return false;
    *program = (Text){(const char *)child_filter.code, child_filter.size};
    return true;
}
