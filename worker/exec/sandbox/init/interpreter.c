/* From a fork of the init to a confined interpreter. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

static bool lower_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    if (value < limit.rlim_max)
        limit.rlim_max = value;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(resource, &limit) == 0;
}

static bool set_limits(void)
{
    /* A core limit of 1 is the only one that also stops dumps to a core_pattern's pipe. */
    return (lower_limit(RLIMIT_CORE, 1) && lower_limit(RLIMIT_FSIZE, SANDBOX_FILE_SIZE_MAX) &&
            lower_limit(RLIMIT_STACK, SANDBOX_STACK_SIZE) &&
            lower_limit(RLIMIT_NOFILE, SANDBOX_OPEN_FILES_MAX)) ||
           print_failure("set resource limits");
}

static void reset_process_state(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGPIPE, SIG_IGN);
    umask(S_IRWXG | S_IRWXO);
    /* Fixed addresses make crashes replay, and clang 14's ASan fails at random where the kernel
     * has 32 bits of address entropy. A container may refuse this, which is no reason to stop. */
    personality(ADDR_NO_RANDOMIZE);
}

static bool drop_capabilities(void)
{
    /* Else root's execve looks like a gain of privilege, and the kernel resets the personality. */
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0 || print_failure("drop capabilities");
}

static bool enter_landlock(const char *folder)
{
    if (chdir(folder) != 0 || chdir(INIT_WORKING_FOLDER) != 0)
        return print_failure("enter the working folder");
    return syscall(SYS_landlock_restrict_self, INIT_RULESET, 0) == 0 ||
           print_failure("enforce the Landlock rules");
}

static bool load_filter(const InitArgs *args)
{
    struct sock_fprog program = {args->filter_length, (struct sock_filter *)args->filter};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 ||
           print_failure("load the seccomp filter");
}

/* Returns a copy that no descriptor of the interpreter can collide with. */
static int set_aside(const InitArgs *args, int descriptor)
{
    int floor = INIT_FIRST_PASSED + args->passed_count;
    for (int i = 0; i < args->passed_count; i++)
        if (args->passed[i] >= floor)
            floor = args->passed[i] + 1;
    return fcntl(descriptor, F_DUPFD_CLOEXEC, floor);
}

static bool pass_descriptors(const InitArgs *args)
{
    int copies[INIT_PASSED_MAX];
    for (int i = 0; i < args->passed_count; i++)
        copies[i] = set_aside(args, INIT_FIRST_PASSED + i);
    for (int own = INIT_IMAGE; own < INIT_FIRST_PASSED + args->passed_count; own++)
        close(own);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    for (int i = 0; i < args->passed_count; i++)
        if (dup2(copies[i], args->passed[i]) < 0)
            return false;
    return true;
}

/* Returns only if it fails, or if there is no command. */
static bool become_interpreter(const InitArgs *args, char **words, pid_t init)
{
    char **command = words + args->environment_count;
    char *environment[args->environment_count + 1];
    memcpy(environment, words, sizeof environment);
    environment[args->environment_count] = NULL;

    if (setpgid(0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != init)
        return print_failure("tie the interpreter to the sandbox");
    /* Where the system forbids this, crashes only lack their stacks. */
    if (args->traces)
        ptrace(PTRACE_TRACEME, 0, 0, 0);
    reset_process_state();
    if (!set_limits() || !drop_capabilities() ||
        (args->folder[0] && !enter_landlock(args->folder)) || !load_filter(args))
        return false;
    if (!command[0])
        return true;

    int errors = set_aside(args, INIT_ERRORS);
    if (pass_descriptors(args))
        execve(command[0], command, environment);
    dprintf(errors, "cannot execute it: %s\n", strerror(errno));
    return false;
}

pid_t interpreter_start(const InitArgs *args, char **words)
{
    int failure[2];
    pid_t init = getpid();
    pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        print_failure("make a process");
        return -1;
    }
    if (child == 0) {
        int failure_pipe = set_aside(args, failure[1]);
        _exit(!become_interpreter(args, words, init) && write(failure_pipe, "", 1) != 0);
    }

    /* The worker must see the end of a pipe when the interpreter closes it. */
    for (int i = 0; i < args->passed_count; i++)
        close(INIT_FIRST_PASSED + i);
    close(failure[1]);
    char byte;
    bool failed = read(failure[0], &byte, 1) != 0;
    close(failure[0]);
    return failed ? -1 : child;
}
