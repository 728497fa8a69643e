/* From a fork of the init to a confined interpreter. */
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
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

static void reset_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGPIPE, SIG_IGN);
}

static bool enter_folder(const InitArgs *args)
{
    if (args->folder[0] && (chdir(args->folder) != 0 || chdir(INIT_WORKING_FOLDER) != 0))
        return print_failure("enter the working folder");
    return args->confinement != CONFINE_LANDLOCK ||
           syscall(SYS_landlock_restrict_self, INIT_RULESET, 0) == 0 ||
           print_failure("enforce the Landlock rules");
}

static bool load_filter(const InitFilter *filter)
{
    struct sock_fprog program = {filter->length, (struct sock_filter *)filter->code};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 ||
           print_failure("load the seccomp filter");
}

static bool load_method_filter(const InitArgs *args, int channel)
{
    if (args->interception != INTERCEPT_NOTIFY)
        return load_filter(&args->method_filter);
    int listener = notify_listen(args);
    return (listener >= 0 && descriptor_send(channel, listener) && close(listener) == 0) ||
           print_failure("listen to seccomp's notifications");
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
            return print_failure("pass on a descriptor");
    return true;
}

static bool confine(const InitArgs *args, pid_t init, int channel)
{
    if (setpgid(0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != init)
        return print_failure("tie the interpreter to the sandbox");
    reset_signals();
    return enter_folder(args) && pass_descriptors(args) && set_limits() &&
           load_method_filter(args, channel) && load_filter(&args->filter);
}

/* A method counts as working only if it allows what it should, and refuses the rest. */
static bool try_confinement(const InitArgs *args, pid_t init)
{
    if (open("/proc/self/maps", O_RDONLY) < 0 || open("/dev/null", O_WRONLY) < 0)
        return print_failure("open /proc/self/maps and /dev/null in the sandbox");
    if (syscall(SYS_tgkill, getpid(), getpid(), 0) != 0)
        return print_failure("send a signal in the sandbox");
    bool leaks = syscall(SYS_tgkill, init, init, 0) == 0 ||
                 (args->folder[0] && open(args->folder, O_RDONLY) >= 0);
    errno = ENOTSUP;
    return !leaks || print_failure("keep other files and processes out of reach");
}

void confine_and_execute(const InitArgs *args, char **words, pid_t init, int channel)
{
    char **command = words + args->environment_count;
    char *environment[args->environment_count + 1];
    memcpy(environment, words, sizeof environment);
    environment[args->environment_count] = NULL;

    int original = channel;
    channel = set_aside(args, original);
    close(original);
    failure_descriptor = set_aside(args, INIT_ERRORS);
    char byte;
    /* The init says when it has attached. */
    if (read(channel, &byte, 1) == 1 && confine(args, init, channel)) {
        if (!command[0]) {
            close(channel);
            _exit(!try_confinement(args, init));
        }
        syscall(SYS_execve, command[0], command, environment, args->execve_key);
        print_failure("execute it");
    }
    _exit(write(channel, "", 1) == 1 ? 1 : 2);
}
