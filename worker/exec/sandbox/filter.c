/* The seccomp programs. An interpreter may make only the system calls that are listed here, and
 * any other fails with EPERM. The list must hold by itself, since most methods have no
 * namespace behind it: nothing on it reaches a socket's address, another process, or the owner,
 * mode or times of a file. A second program, the method's, takes away more. */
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
#include "common/rng.h"
#include "worker/exec/sandbox/launch.h"

static const char allowed_calls[] =
    /* Memory. Not memfd_create, whose pages count towards no process. */
    "brk mmap munmap mremap mprotect madvise mincore msync membarrier pkey_alloc "
    "pkey_free pkey_mprotect get_mempolicy "
    /* Descriptors. */
    "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek "
    "dup pipe pipe2 sendfile copy_file_range ftruncate fsync fdatasync "
    "fadvise64 eventfd eventfd2 poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl "
    "epoll_wait epoll_pwait epoll_pwait2 sendto sendmsg recvfrom recvmsg shutdown getsockname "
    "getpeername getsockopt "
    /* Paths. One that opens or changes a file must also be among the broker's calls, below. */
    "creat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink "
    "readlinkat getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename "
    "renameat renameat2 link linkat symlink symlinkat umask "
    /* Signals. The method checks each tgkill. */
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
static const char brokered_calls[] = "open openat creat unlink unlinkat rename renameat renameat2";
static const char broker_refused_calls[] = "mkdir mkdirat rmdir link linkat symlink symlinkat";

enum {
    NEW_NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |
                     CLONE_NEWPID | CLONE_NEWNET,
    SOCKET_TYPE_MASK = 0xf,
    /* All that a pid namespace holds besides the process that runs scripts. */
    INIT_PROCESS = 1,
    SERVER_PROCESS = 2,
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

/* Standard error only seems to be closed or replaced, or a sanitizer's report would go nowhere. */
static bool spare_errors(scmp_filter_ctx filter, const char *call, unsigned argument)
{
    return add_condition(filter, SCMP_ACT_ERRNO(0),
                         &(Condition){call, argument, EQUALS(STDERR_FILENO)});
}

static bool allow_but_for_errors(scmp_filter_ctx filter, const char *name, unsigned argument)
{
    int call = seccomp_syscall_resolve_name(name);
    return call < 0 || (seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
                                         SCMP_CMP32(argument, SCMP_CMP_NE, STDERR_FILENO)) == 0 &&
                        spare_errors(filter, name, argument));
}

static bool add_common_rules(scmp_filter_ctx filter)
{
    enum { BINARY_TREE = 2 };
    bool ok = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE) == 0 &&
              add_calls(filter, SCMP_ACT_ALLOW, allowed_calls) &&
              add_calls(filter, SCMP_ACT_ERRNO(ENOSYS), absent_calls) &&
              allow_but_for_errors(filter, "close", 0) &&
              seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(close_range), 1,
                               SCMP_A0_32(SCMP_CMP_GT, STDERR_FILENO)) == 0;
    for (size_t i = 0; i < COUNT_OF(allowed_if); i++)
        ok = ok && add_condition(filter, SCMP_ACT_ALLOW, &allowed_if[i]);
    return ok;
}

static bool add_interpreter_rules(scmp_filter_ctx filter, const InitArgs *args)
{
    (void)args;
    return add_common_rules(filter) && allow_but_for_errors(filter, "dup2", 1) &&
           allow_but_for_errors(filter, "dup3", 1);
}

/* The server gives each child a standard error of its own. */
static bool add_server_rules(scmp_filter_ctx filter, const InitArgs *args)
{
    (void)args;
    return add_common_rules(filter) && add_calls(filter, SCMP_ACT_ALLOW, "dup2 dup3") &&
           add_calls(filter, SCMP_ACT_ALLOW, forking_calls) &&
           add_condition(filter, SCMP_ACT_ALLOW, &clones_process);
}

static bool refuse_signals_to(scmp_filter_ctx filter, uint32_t process)
{
    return add_condition(filter, SCMP_ACT_ERRNO(EPERM), &(Condition){"tgkill", 0, EQUALS(process)});
}

static bool add_child_rules(scmp_filter_ctx filter, const InitArgs *args)
{
    (void)args;
    return add_calls(filter, SCMP_ACT_ERRNO(EPERM), child_refused_calls) &&
           add_condition(filter, SCMP_ACT_ERRNO(EPERM), &clones_no_thread) &&
           refuse_signals_to(filter, SERVER_PROCESS) && spare_errors(filter, "dup2", 1) &&
           spare_errors(filter, "dup3", 1);
}

static uint64_t execve_key;

static bool add_method_rules(scmp_filter_ctx filter, const InitArgs *args)
{
    if (args->confinement == CONFINE_NAMESPACES)
        return refuse_signals_to(filter, INIT_PROCESS);
    bool is_traced = args->interception == INTERCEPT_TRACE;
    uint32_t intercept = is_traced ? SCMP_ACT_TRACE(0) : SCMP_ACT_NOTIFY;
    bool ok = add_calls(filter, intercept, "tgkill");
    if (is_traced)
        ok = ok && add_calls(filter, SCMP_ACT_ERRNO(ENOSYS), "close_range") &&
             add_condition(filter, SCMP_ACT_ERRNO(EBADF),
                           &(Condition){"close", 0, EQUALS(INIT_DELIVERY)});
    if (args->confinement != CONFINE_BROKER)
        return ok;
    while (!execve_key)
        random_bytes(&execve_key, sizeof execve_key);
    return ok && add_calls(filter, intercept, brokered_calls) &&
           add_calls(filter, SCMP_ACT_ERRNO(EACCES), broker_refused_calls) &&
           seccomp_rule_add(filter, intercept, SCMP_SYS(execve), 1,
                            SCMP_A3_64(SCMP_CMP_NE, execve_key)) == 0;
}

typedef bool Rules(scmp_filter_ctx filter, const InitArgs *args);

static void compile(InitFilter *filter, uint32_t otherwise, Rules *add_rules, const InitArgs *args)
{
    int file = memfd_create("filter", MFD_CLOEXEC);
    if (file < 0)
        return;
    scmp_filter_ctx rules = seccomp_init(otherwise);
    if (rules && seccomp_attr_set(rules, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)) == 0 &&
        add_rules(rules, args) && seccomp_export_bpf(rules, file) == 0) {
        ssize_t size = pread(file, filter->code, sizeof filter->code, 0);
        if (size > 0 && (size_t)size < sizeof filter->code)
            filter->length = (unsigned short)(size / sizeof filter->code[0]);
    }
    seccomp_release(rules);
    close(file);
}

static bool compile_once(InitFilter *filter, uint32_t otherwise, Rules *add_rules,
                         const InitArgs *args, Error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (filter->length == 0)
        compile(filter, otherwise, add_rules, args);
    bool ok = filter->length > 0;
    pthread_mutex_unlock(&lock);
    return ok || fail(error, "libseccomp cannot compile the sandbox's filter for this kernel");
}

bool filter_copy(InitArgs *args, bool serves_forks, Error *error)
{
    static InitFilter of_interpreter, of_server, of_methods[CONFINE_COUNT][INTERCEPT_COUNT];
    InitFilter *filter = serves_forks ? &of_server : &of_interpreter;
    InitFilter *of_method = &of_methods[args->confinement][args->interception];
    if (!compile_once(filter, SCMP_ACT_ERRNO(EPERM),
                      serves_forks ? add_server_rules : add_interpreter_rules, args, error) ||
        !compile_once(of_method, SCMP_ACT_ALLOW, add_method_rules, args, error))
        return false;
    args->filter = *filter;
    args->method_filter = *of_method;
    args->execve_key = args->confinement == CONFINE_BROKER ? execve_key : 0;
    return true;
}

bool sandbox_child_filter(Text *program, Error *error)
{
    static InitFilter filter;
    if (!compile_once(&filter, SCMP_ACT_ALLOW, add_child_rules, NULL, error))
        return false;
    *program = (Text){(const char *)filter.code, filter.length * sizeof filter.code[0]};
    return true;
}
