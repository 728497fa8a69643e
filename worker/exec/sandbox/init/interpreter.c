/* Starts the interpreter, and sees it through its execve. */
#include <linux/capability.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

/* Before clang 17, ASan maps its heap here, over whatever is there. With 32 bits of address entropy
 * (vm.mmap_rnd_bits), one position-independent binary in four is. The margins are for its data. */
#define ASAN_HEAP_START (0x600000000000 - (4ULL << 30))
#define ASAN_HEAP_END (0x640000000000 + (4ULL << 30))

enum { TRIES_MAX = 32 };

static bool drop_capabilities(void)
{
    /* Else root's execve looks like a gain of privilege, and the kernel resets the personality. */
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0 || print_failure("drop capabilities");
}

/* The child must be dumpable, for the init to trace it. The init must not be, which keeps its
 * descriptors and memory from its equals. */
static pid_t fork_interpreter(const InitArgs *args, char **words, int *channel)
{
    int ends[2];
    pid_t init = getpid();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        prctl(PR_SET_DUMPABLE, 1) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        confine_and_execute(args, words, init, ends[1]);
    }
    close(ends[1]);
    *channel = ends[0];
    return prctl(PR_SET_DUMPABLE, 0) == 0 ? child : -1;
}

static bool await_execve(Interpreter *interpreter, int channel)
{
    ssize_t size = send(channel, "", 1, MSG_NOSIGNAL);
    for (int listener = 0; size >= 0 && listener >= 0;) {
        size = descriptor_receive(channel, &listener);
        if (listener >= 0)
            interpreter->listener = listener;
    }
    close(channel);
    return size == 0;
}

/* Waits until the traced process has been loaded, and leaves it stopped there. */
static bool collides_with_asan(pid_t process)
{
    char stat[PROC_TEXT_SIZE];
    waitid(P_PID, (id_t)process, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT);
    proc_read(process, "stat", stat);
    uint64_t start = proc_stat_field(stat, STAT_CODE_START);
    return start >= ASAN_HEAP_START && start < ASAN_HEAP_END;
}

static void discard(const Interpreter *interpreter)
{
    kill(interpreter->process, SIGKILL);
    waitpid(interpreter->process, NULL, 0);
    if (interpreter->listener >= 0)
        close(interpreter->listener);
}

static bool start(Interpreter *interpreter, const InitArgs *args, char **words, bool is_randomized)
{
    bool stays_traced = args->traces || args->interception == INTERCEPT_TRACE;
    for (int tries = 1;; tries++) {
        int channel = -1;
        *interpreter = (Interpreter){fork_interpreter(args, words, &channel), -1};
        if (interpreter->process < 0)
            return print_failure("make a process");
        /* Where the system forbids this, most methods only lack the stacks of crashes. */
        bool is_traced =
            (stays_traced || is_randomized) && tracer_attach(args, interpreter->process);
        bool ok = is_traced || args->interception != INTERCEPT_TRACE ||
                  print_failure("trace the interpreter");
        if (!ok || !await_execve(interpreter, channel)) {
            discard(interpreter);
            return false;
        }
        if (!is_randomized || !is_traced)
            return true;
        if (!collides_with_asan(interpreter->process) || tries == TRIES_MAX) {
            if (!stays_traced)
                ptrace(PTRACE_DETACH, interpreter->process, 0, 0);
            return true;
        }
        discard(interpreter);
    }
}

bool interpreter_start(Interpreter *interpreter, const InitArgs *args, char **words)
{
    umask(S_IRWXG | S_IRWXO);
    /* Fixed addresses make crashes replay. Docker's default profile refuses them. */
    bool is_randomized = personality(ADDR_NO_RANDOMIZE) < 0 && words[args->environment_count];
    if (!drop_capabilities() || !start(interpreter, args, words, is_randomized))
        return false;
    /* The worker must see the end of a pipe when the interpreter closes it. */
    for (int i = 0; i < args->passed_count; i++)
        close(INIT_FIRST_PASSED + i);
    return true;
}
