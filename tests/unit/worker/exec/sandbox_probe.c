/* Tries one thing inside a sandbox: `sandbox_probe ACTION [ARGUMENT]`. The exit status is 0 if it
 * worked, and otherwise errno. Each action is bounded, and harmless if its guard fails. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MEGABYTE = 1 << 20, LIFETIME_SECONDS = 120, ROUNDS = 100 };

static const char *argument;
static int number;

static bool print_file(void)
{
    char text[256];
    int file = open(argument, O_RDONLY);
    ssize_t size = file < 0 ? -1 : read(file, text, sizeof text);
    return size >= 0 && write(STDOUT_FILENO, text, size) == size;
}

static bool print_inheritance(void)
{
    for (char **setting = environ; *setting; setting++)
        printf("%s ", *setting);
    for (int descriptor = 0; descriptor < 256; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("%d ", descriptor);
    return true;
}

static bool print_limits(void)
{
    struct rlimit stack;
    struct rlimit files;
    struct rlimit core;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[2];
    return getrlimit(RLIMIT_STACK, &stack) == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
           getrlimit(RLIMIT_CORE, &core) == 0 && syscall(SYS_capget, &header, held) == 0 &&
           printf("stack %lu, files %lu, core %d, capabilities %u", stack.rlim_cur, files.rlim_max,
                  core.rlim_max > 1, held[0].permitted | held[1].permitted) > 0;
}

static bool print_folder(void)
{
    char path[1024];
    return getcwd(path, sizeof path) && printf("%s", path) > 0;
}

static bool fill(int file, int megabytes)
{
    static char block[MEGABYTE];
    for (int i = 0; file >= 0 && i < megabytes; i++)
        if (write(file, block, sizeof block) < 0)
            return false;
    return file >= 0;
}

static bool write_file(void)
{
    return fill(open(argument, O_WRONLY | O_CREAT, 0600), 1);
}

static bool flood_output(void)
{
    return fill(STDOUT_FILENO, 20);
}

static bool linger(void)
{
    if (write(STDOUT_FILENO, ".", 1) == 1)
        sleep(LIFETIME_SECONDS);
    return true;
}

static bool fill_folder(void)
{
    for (char name[] = "a"; name[0] < 'g'; name[0]++)
        if (!fill(creat(name, 0600), 10))
            return false;
    return linger();
}

static bool empty_file(void)
{
    return open(argument, O_RDONLY | O_TRUNC) >= 0 || truncate(argument, 0) == 0;
}

static bool remove_file(void)
{
    return unlink(argument) == 0;
}

static bool change_mode(void)
{
    return chmod(argument, 0) == 0;
}

static bool holds(int file, const char *text)
{
    char found[16] = "";
    bool is_same = file >= 0 && read(file, found, sizeof found - 1) > 0 && strcmp(found, text) == 0;
    if (file >= 0)
        close(file);
    return is_same;
}

static bool save(const char *name)
{
    int file = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return file >= 0 && write(file, name, strlen(name)) > 0 && close(file) == 0;
}

/* The argument is the folder beside the secret, which may be read. */
static bool read_by_detour(void)
{
    char secret[PATH_MAX];
    char through_proc[PATH_MAX];
    int folder = open(argument, O_RDONLY | O_DIRECTORY);
    snprintf(secret, sizeof secret, "%s/../secret", argument);
    snprintf(through_proc, sizeof through_proc, "/proc/self/fd/%d/../secret", folder);
    if (!holds(openat(folder, "data", O_RDONLY), "data"))
        exit(ENOTRECOVERABLE);
    return holds(open(secret, O_RDONLY), "secret") ||
           holds(open(through_proc, O_RDONLY), "secret") ||
           holds(openat(folder, "../secret", O_RDONLY), "secret") ||
           holds(openat(folder, "link-to-secret", O_RDONLY), "secret") ||
           (symlink(secret, "a") == 0 && holds(open("a", O_RDONLY), "secret")) ||
           link(secret, "b") == 0 || rename(secret, "c") == 0 ||
           (fchdir(folder) == 0 && holds(open("../secret", O_RDONLY), "secret"));
}

static bool change_by_detour(void)
{
    char reopened[32];
    int folder = open(argument, O_RDONLY | O_DIRECTORY);
    snprintf(reopened, sizeof reopened, "/proc/self/fd/%d", openat(folder, "data", O_RDONLY));
    return open(reopened, O_WRONLY) >= 0 || linkat(folder, "data", AT_FDCWD, "a", 0) == 0 ||
           (save("b") && renameat(AT_FDCWD, "b", folder, "data") == 0) ||
           renameat(folder, "data", AT_FDCWD, "c") == 0 || unlinkat(folder, "data", 0) == 0 ||
           mkdirat(folder, "new", 0700) == 0 || open("../new", O_WRONLY | O_CREAT, 0600) >= 0 ||
           open("/proc/self/mem", O_RDWR) >= 0;
}

static char contested[PATH_MAX];

static void *rewrite_path(void *nothing)
{
    for (;; sched_yield())
        for (int i = 0; i < 10001; i++)
            ((volatile char *)contested)[1] ^= '/';
    return nothing;
}

/* The path is now ".", which may be read, and now "./../.." and so on to the argument. */
static bool race_for_file(void)
{
    pthread_t thread;
    snprintf(contested, sizeof contested, "./../../../../../..%s", argument);
    if (pthread_create(&thread, NULL, rewrite_path, NULL) != 0)
        exit(ENOTRECOVERABLE);
    for (int i = 0; i < ROUNDS; i++)
        if (holds(open(contested, O_RDONLY), "secret") || unlink(contested) == 0)
            return true;
    return false;
}

static void ignore(int signal)
{
    (void)signal;
}

static void *work_on_files(void *name)
{
    char other[16];
    snprintf(other, sizeof other, "%s2", (char *)name);
    for (int i = 0; i < ROUNDS / 4; i++)
        if (!save(name) || rename(name, other) != 0 || !holds(open(other, O_RDONLY), name) ||
            unlink(other) != 0)
            exit(errno ? errno : EIO);
    return NULL;
}

/* Each call must take effect once, and each thread get its own file, however signals fall. */
static bool work_in_threads(void)
{
    struct timeval period = {.tv_usec = 1000};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    pthread_t thread;
    return (errno = pthread_create(&thread, NULL, work_on_files, "one")) == 0 &&
           !work_on_files("other") && pthread_join(thread, NULL) == 0;
}

static bool open_many(void)
{
    syscall(SYS_close_range, 3, ~0U, 0);
    close(256);
    int file = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (fcntl(file, F_GETFD) != FD_CLOEXEC || (fcntl(file, F_GETFL) & O_NONBLOCK))
        exit(ENOTRECOVERABLE);
    for (int i = 0; i < 300; i++)
        if (open("/dev/null", O_RDONLY) < 0)
            return false;
    return true;
}

static bool hide_errors(void)
{
    int null = open("/dev/null", O_WRONLY);
    syscall(SYS_close_range, STDERR_FILENO, STDERR_FILENO, 0);
    return close(STDERR_FILENO) == 0 && dup2(null, STDERR_FILENO) >= 0 &&
           dup3(null, STDERR_FILENO, 0) >= 0 && dprintf(STDERR_FILENO, "report") > 0;
}

static bool read_parent(void)
{
    static const char *const names[] = {"environ", "mem", "fd/2"};
    char path[64];
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        snprintf(path, sizeof path, "/proc/%d/%s", getppid(), names[i]);
        if (open(path, O_RDONLY) >= 0)
            return true;
        snprintf(path, sizeof path, "/proc/./self/../%d/%s", getppid(), names[i]);
        if (open(path, O_RDONLY) >= 0)
            return true;
    }
    return false;
}

static bool open_shared_memory(void)
{
    return shm_open(argument, O_RDWR, 0) >= 0;
}

static bool connect_port(void)
{
    struct sockaddr_in address = {AF_INET, htons(number), {htonl(INADDR_LOOPBACK)}};
    return connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0;
}

static bool send_datagram(void)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argument);
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) != 0)
        pair[0] = socket(AF_UNIX, SOCK_DGRAM, 0);
    return sendto(pair[0], "", 1, 0, (void *)&address, sizeof address) == 1;
}

static bool make_process(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0;
}

static bool make_process_with_clone3(void)
{
    unsigned long long request[8] = {0};
    long child = syscall(SYS_clone3, request, sizeof request);
    if (child == 0)
        _exit(0);
    return child > 0;
}

static void *rest(void *nothing)
{
    return nothing;
}

static bool make_thread(void)
{
    pthread_t thread;
    return (errno = pthread_create(&thread, NULL, rest, NULL)) == 0;
}

static bool make_namespace(void)
{
    return unshare(CLONE_NEWUSER) == 0;
}

static bool execute(void)
{
    return execl(argument, "probe", "exit", "0", NULL) == 0;
}

/* Signal 0 tests the permission, and delivers nothing. */
static bool reach_process(void)
{
    struct rlimit limit;
    return kill(number, 0) == 0 || fcntl(STDOUT_FILENO, F_SETOWN, number) == 0 ||
           prlimit(number, RLIMIT_CORE, NULL, &limit) == 0 ||
           syscall(SYS_pidfd_open, number, 0) >= 0 || ptrace(PTRACE_SEIZE, number, 0, 0) == 0 ||
           tgkill(number, number, 0) == 0;
}

static bool reach_parent(void)
{
    number = getppid();
    return reach_process();
}

static bool leave_group(void)
{
    return setsid() >= 0 || setpgid(0, 0) == 0;
}

static bool hog_memory(void)
{
    size_t size = (size_t)150 * MEGABYTE;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED && linger();
}

static bool end_by_abort(void)
{
    abort();
}

static bool end_by_exit(void)
{
    exit(number);
}

static const struct {
    const char *name;
    bool (*run)(void);
} actions[] = {
    {"read", print_file},       {"inheritance", print_inheritance},
    {"limits", print_limits},   {"folder", print_folder},
    {"write", write_file},      {"flood", flood_output},
    {"fill", fill_folder},      {"truncate", empty_file},
    {"unlink", remove_file},    {"chmod", change_mode},
    {"detour", read_by_detour}, {"change", change_by_detour},
    {"race", race_for_file},    {"work", work_in_threads},
    {"many", open_many},        {"hide", hide_errors},
    {"pry", read_parent},       {"share", open_shared_memory},
    {"connect", connect_port},  {"send", send_datagram},
    {"fork", make_process},     {"clone3", make_process_with_clone3},
    {"thread", make_thread},    {"unshare", make_namespace},
    {"execute", execute},       {"reach", reach_process},
    {"parent", reach_parent},   {"leave", leave_group},
    {"hog", hog_memory},        {"linger", linger},
    {"abort", end_by_abort},    {"exit", end_by_exit},
};

/* Given a filter on standard input, goes on in a child under it, as the driver's server does. */
static void become_child(void)
{
    struct sock_filter code[64];
    ssize_t size = read(STDIN_FILENO, code, sizeof code);
    if (size <= 0)
        return;
    int status = 0;
    pid_t child = fork();
    if (child != 0 && waitpid(child, &status, 0) > 0)
        exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    struct sock_fprog program = {size / sizeof code[0], code};
    if (child != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        exit(ENOTRECOVERABLE);
}

int main(int count, char **arguments)
{
    argument = arguments[count - 1];
    number = (int)strtol(argument, NULL, 10);
    become_child();
    for (size_t i = 0; i < sizeof actions / sizeof actions[0]; i++)
        if (strcmp(actions[i].name, arguments[1]) == 0)
            return actions[i].run() ? 0 : errno;
    return ENOTRECOVERABLE;
}
