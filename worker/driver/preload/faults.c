/* A binary without a sanitizer dies without a word, or in a handler of its own. So the runtime
 * takes the fault signals, and prints the stack as a sanitizer would. Under a snapshot, syscalls.c
 * takes them in its turn.
 *
 * The interpreter can neither take them back nor block them: the kernel kills a thread that hits a
 * breakpoint while SIGTRAP is blocked. */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "worker/driver/preload/preload.h"

enum {
    SANITIZER_EXIT_STATUS = 99,
    SIGNAL_STACK_SIZE = 256 * 1024,
    STACK_OVERFLOW_REACH = 64 * 1024,
    LINE_SIZE = 512,
};

static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

static bool is_caught[NSIG];
static struct sigaction wanted[NSIG]; /* by the interpreter */
static volatile bool is_reporting;

bool faults_is_reporting(void)
{
    return is_reporting;
}

void report_begin(void)
{
    /* The unwinder has faulted on a stack that is overwritten. */
    if (is_reporting)
        report_end();
    is_reporting = true;
}

/* An interpreter may export a vsnprintf() of its own, which knows fewer formats. */
void report_print(const char *format, ...)
{
    FIND_REAL(vsnprintf);
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    int size = real(line, sizeof line, format, arguments);
    va_end(arguments);
    syscall(SYS_write, STDERR_FILENO, line, MIN((size_t)size, sizeof line - 1));
}

void report_end(void)
{
    _exit(SANITIZER_EXIT_STATUS);
}

typedef struct {
    uintptr_t code, stack;
    bool is_write;
} Fault;

static Fault read_fault(const ucontext_t *context)
{
#ifdef __x86_64__
    const greg_t *registers = context->uc_mcontext.gregs;
    return (Fault){(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP],
                   registers[REG_ERR] & 2};
#else
    return (Fault){context->uc_mcontext.pc, context->uc_mcontext.sp};
#endif
}

/* After a call through a bad pointer there is no code to unwind, but the caller is known. */
static void return_to_caller(ucontext_t *context)
{
#ifdef __x86_64__
    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RIP] = *(greg_t *)registers[REG_RSP] - 1; /* NOLINT(performance-no-int-to-ptr) */
    registers[REG_RSP] += sizeof(greg_t);
#else
    context->uc_mcontext.pc = context->uc_mcontext.regs[30] - 4;
#endif
}

/* Returns true if the interpreter's handler goes on elsewhere. It may also never return. */
static bool interpreter_recovers(int signal, siginfo_t *info, ucontext_t *context)
{
    const struct sigaction *action = &wanted[signal];
    if (is_reporting || !(action->sa_flags & SA_SIGINFO) || action->sa_handler == SIG_DFL ||
        action->sa_handler == SIG_IGN)
        return false;
    uintptr_t code = read_fault(context).code;
    action->sa_sigaction(signal, info, context);
    return read_fault(context).code != code;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    if (DRIVER_BREAKPOINTS && signal == SIGTRAP && breakpoints_note_trap(context))
        return;
    Fault fault = read_fault(context);
    uintptr_t address = (uintptr_t)info->si_addr;
    bool has_address = signal == SIGSEGV && info->si_code > 0 && info->si_code != SI_KERNEL;
    bool is_bad_call = has_address && address == fault.code;
    bool is_overflow = has_address && !is_bad_call &&
                       address - (fault.stack - STACK_OVERFLOW_REACH) < 2UL * STACK_OVERFLOW_REACH;
    /* These are the faults that an interpreter may turn into an exception. */
    if ((is_overflow || (!is_bad_call && !stack_is_in_module(fault.code))) &&
        interpreter_recovers(signal, info, context))
        return;

    report_begin();
    if (is_bad_call)
        return_to_caller(context);
    if (!DRIVER_FAST && has_address && !is_overflow)
        guard_explain_fault(info->si_addr, fault.is_write);
    report_print("\nERROR: fatal signal: %s",
                 is_overflow ? "stack-overflow" : sigabbrev_np(signal));
    if (has_address && !is_overflow)
        report_print(" on unknown address 0x%" PRIxPTR, address);
    report_print(" in the interpreter\n");
    if (has_address && !is_overflow && fault.is_write)
        report_print("The signal is caused by a WRITE memory access.\n");
    stack_print_current(report_print, true);
    report_end();
}

int libc_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    FIND_REAL(sigaction);
    return real(signal, action, old);
}

void faults_catch(void)
{
    if (driver_has_asan() && !DRIVER_BREAKPOINTS)
        return;
    /* Private, since the server and its child may both be on it. */
    stack_t stack = {
        mmap(NULL, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .ss_size = SIGNAL_STACK_SIZE};
    if (stack.ss_sp == MAP_FAILED || sigaltstack(&stack, NULL) != 0)
        driver_die("make a stack for signals");
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++)
        if (FAULTS[i] == SIGTRAP || !driver_has_asan())
            is_caught[FAULTS[i]] = libc_sigaction(FAULTS[i], &action, &wanted[FAULTS[i]]) == 0;
    /* Looks these up before the snapshot, which would forget them after every script. */
    sigprocmask(SIG_BLOCK, NULL, NULL);
    pthread_sigmask(SIG_BLOCK, NULL, NULL);
}

static const sigset_t *without_ours(const sigset_t *blocked, sigset_t *copy)
{
    if (!blocked)
        return NULL;
    *copy = *blocked;
    for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++)
        sigdelset(copy, FAULTS[i]);
    return copy;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
INTERPOSED int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction copy = action ? *action : (struct sigaction){0};
    without_ours(&copy.sa_mask, &copy.sa_mask);
    if (signal <= 0 || signal >= NSIG || !is_caught[signal])
        return libc_sigaction(signal, action ? &copy : NULL, old);
    if (old)
        *old = wanted[signal];
    if (action)
        wanted[signal] = copy;
    return 0;
}

INTERPOSED sighandler_t signal(int signal, sighandler_t handler)
{
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigaction(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

INTERPOSED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    FIND_REAL(sigprocmask);
    return real(how, how == SIG_UNBLOCK ? set : without_ours(set, &(sigset_t){0}), old);
}

INTERPOSED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    FIND_REAL(pthread_sigmask);
    return real(how, how == SIG_UNBLOCK ? set : without_ours(set, &(sigset_t){0}), old);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
