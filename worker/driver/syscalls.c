/* Restoring the snapshot (snapshot.c) puts back memory but not the kernel's side of the process. So
 * while a script runs, each system call raises SIGSYS (syscall user dispatch), and is sorted by
 * what it leaves behind. Most scripts make none, and then there is nothing to do. Faults are
 * handled here too: one is either the first write to a page of the snapshot, or a crash.
 *
 * Dispatch spares the code between bypass_start and bypass_end. The handlers make their own calls
 * from there, sigreturn among them, which is why they are not installed through libc. */
#include "worker/driver/runtime.h"

#if DRIVER_SNAPSHOTS
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

__asm__(".text\n"
        "bypass_start:\n"
        ".globl syscalls_bypass\n"
        "syscalls_bypass:\n"
        "    mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx\n"
        "    mov %r8, %r10; mov %r9, %r8; mov 8(%rsp), %r9\n"
        "    syscall\n"
        "    ret\n"
        "bypass_sigreturn:\n"
        "    mov $15, %rax\n" /* An unwinder knows a signal's frame by these very bytes. */
        "    syscall\n"
        "    ud2\n"
        "bypass_end:\n");
extern const char bypass_start[], bypass_end[], bypass_sigreturn[];

enum {
    HAS_RESTORER = 0x04000000,
    DISPATCHED_CALL = 2, /* the si_code */
    SYSCALL_INSTRUCTION_SIZE = 2,
    SIGNAL_STACK_SIZE = 64 * 1024,
    SITE_FRAMES = 3,
    ABORT_FRAMES = 12, /* up to six of them are libc's */
    STACK_OVERFLOW_REACH = 64 * 1024,
    STACK_WORDS_MAX = 1024 * 1024,
    SCANNED_WORDS_MAX = 256,
    STACK_OVERFLOW_SITE = 1,
};

typedef struct {
    volatile char selector;
    volatile KernelState kernel;
    uint64_t blocked_before_fault;
    char signal_stack[SIGNAL_STACK_SIZE];
} Dispatch;

static Dispatch *dispatch;

static KernelState effect_on_memory(long number, const long *arguments)
{
    bool can_undo =
        mappings_note_change((uintptr_t)arguments[0], (size_t)arguments[1], number == SYS_madvise);
    return can_undo ? KERNEL_DIRTY : KERNEL_CHANGED;
}

static bool discards_contents(long advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE;
}

/* For a call that makes a mapping, it sets `mapped` to the size of that. */
static KernelState effect_of(long number, const long *arguments, size_t *mapped)
{
    switch (number) {
    case SYS_write:
    case SYS_writev:
        return arguments[0] == 1 ? KERNEL_UNTOUCHED : KERNEL_DIRTY;
        /* clang-format off */
    case SYS_read: case SYS_pread64: case SYS_lseek: case SYS_stat: case SYS_fstat: case SYS_newfstatat: case SYS_ioctl:
    case SYS_getpid: case SYS_gettid: case SYS_getrandom: case SYS_getcwd: case SYS_clock_gettime:
    case SYS_getrusage: case SYS_futex:
        /* clang-format on */
        return KERNEL_UNTOUCHED;
    case SYS_close:
        return cleanup_is_lasting_descriptor(arguments[0]) ? KERNEL_CHANGED : KERNEL_DIRTY;
    case SYS_dup2:
    case SYS_dup3:
        return cleanup_is_lasting_descriptor(arguments[1]) ? KERNEL_CHANGED : KERNEL_DIRTY;
    case SYS_fcntl:
        if (arguments[1] == F_GETFD || arguments[1] == F_GETFL)
            return KERNEL_UNTOUCHED;
        return arguments[1] == F_SETFL && arguments[0] > STDERR_FILENO &&
                       cleanup_is_lasting_descriptor(arguments[0])
                   ? KERNEL_CHANGED
                   : KERNEL_DIRTY;
    case SYS_rt_sigaction:
    case SYS_rt_sigprocmask:
        return arguments[1] ? KERNEL_CHANGED : KERNEL_UNTOUCHED;
    case SYS_prlimit64:
        return arguments[2] ? KERNEL_CHANGED : KERNEL_UNTOUCHED;
    case SYS_mmap:
        if (arguments[3] & MAP_FIXED)
            return effect_on_memory(number, arguments);
        *mapped = (size_t)arguments[1];
        return KERNEL_DIRTY;
    case SYS_mremap:
        *mapped = (size_t)arguments[2];
        return arguments[3] & MREMAP_FIXED ? KERNEL_CHANGED : effect_on_memory(number, arguments);
    case SYS_madvise:
        return discards_contents(arguments[2]) ? effect_on_memory(number, arguments)
                                               : KERNEL_UNTOUCHED;
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return effect_on_memory(number, arguments);
        /* clang-format off */
    case SYS_brk: case SYS_shmat: case SYS_mlockall: case SYS_clone: case SYS_clone3: case SYS_vfork:
    case SYS_exit: case SYS_exit_group: case SYS_rt_sigreturn: case SYS_sigaltstack:
    case SYS_tgkill: case SYS_alarm: case SYS_setitimer: case SYS_timer_create:
    case SYS_timer_settime: case SYS_timer_delete: case SYS_close_range: case SYS_chdir:
    case SYS_fchdir: case SYS_setrlimit: case SYS_setsid: case SYS_setpgid:
    case SYS_setpriority: case SYS_sched_setaffinity: case SYS_sched_setscheduler: case SYS_prctl:
    case SYS_arch_prctl: case SYS_seccomp:
        /* clang-format on */
        return KERNEL_CHANGED;
    default:
        return KERNEL_DIRTY;
    }
}

static void give_up_snapshot(void)
{
    dispatch->kernel = KERNEL_CHANGED;
    dispatch->selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    snapshot_abandon();
}

static void repeat_without_dispatch(const siginfo_t *info, greg_t *registers)
{
    give_up_snapshot();
    registers[REG_RAX] = info->si_syscall;
    registers[REG_RIP] -= SYSCALL_INSTRUCTION_SIZE;
}

/* These may wait for the sandbox's init. A tick can interrupt them only before it begins. */
static bool may_be_brokered(long number)
{
    return number == SYS_open || number == SYS_openat || number == SYS_creat ||
           number == SYS_unlink || number == SYS_unlinkat || number == SYS_rename ||
           number == SYS_renameat || number == SYS_renameat2;
}

static long make_call(long number, const long *arguments)
{
    long result;
    do
        result = syscalls_bypass(number, arguments[0], arguments[1], arguments[2], arguments[3],
                                 arguments[4], arguments[5]);
    while (result == -EINTR && may_be_brokered(number));
    return result;
}

static void on_system_call(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != DISPATCHED_CALL) {
        give_up_snapshot();
        child_fault(signal, 0);
    }
    const long arguments[] = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                              registers[REG_R10], registers[REG_R8],  registers[REG_R9]};
    size_t mapped = 0;
    KernelState effect = effect_of(info->si_syscall, arguments, &mapped);
    KernelState kernel = effect > dispatch->kernel ? effect : dispatch->kernel;
    /* A time-out must not restore the snapshot between a new mapping and its being noted. */
    dispatch->kernel = mapped > 0 ? KERNEL_CHANGED : kernel;

    /* Some calls cannot be made from a handler, and the kernel cannot write to a protected page. */
    long result = effect == KERNEL_CHANGED ? -EFAULT : make_call(info->si_syscall, arguments);
    if (result == -EFAULT) {
        repeat_without_dispatch(info, registers);
        return;
    }
    if (mapped > 0 && result >= 0 && !mappings_note_new((uintptr_t)result, mapped))
        give_up_snapshot();
    else
        dispatch->kernel = kernel;
    /* A tick interrupts a call that waits, and nothing in the sandbox would end the wait. */
    if (result == -EINTR)
        child_time_out(true);
    registers[REG_RAX] = result;
}

static uintptr_t nearest_caller(uintptr_t stack)
{
    const uintptr_t *words = (const uintptr_t *)stack; /* NOLINT(performance-no-int-to-ptr) */
    size_t count = ((uintptr_t)driver_stack_top - stack) / sizeof *words;
    for (size_t i = 0; count < STACK_WORDS_MAX && i < count && i < SCANNED_WORDS_MAX; i++)
        if (modules_hold(words[i]))
            return words[i];
    return 0;
}

/* Interpreters abort in one function for many causes, and only unwinding tells those apart. It may
 * fault on a damaged stack, so the process must not go on. */
static uint64_t site_of_abort(void)
{
    uintptr_t frames[ABORT_FRAMES];
    size_t count = 0;
    give_up_snapshot();
    stack_record(frames, ABORT_FRAMES);
    for (size_t i = 0; i < ABORT_FRAMES && frames[i] && count < SITE_FRAMES; i++)
        if (modules_hold(frames[i]))
            frames[count++] = frames[i];
    return stack_hash(frames, count) + SIGABRT;
}

/* A hash of where the fault was, and of its nearest callers. */
static uint64_t site_of(const siginfo_t *info, const greg_t *registers)
{
    uintptr_t stack = (uintptr_t)registers[REG_RSP];
    if ((uintptr_t)info->si_addr - (stack - STACK_OVERFLOW_REACH) < 2UL * STACK_OVERFLOW_REACH)
        return STACK_OVERFLOW_SITE;
    uint64_t site = (uint64_t)info->si_signo;
    uintptr_t code = (uintptr_t)registers[REG_RIP];
    uintptr_t frame = (uintptr_t)registers[REG_RBP];
    /* A packaged binary has no frame pointers to lead out of libc. */
    if (DRIVER_PRELOADED && info->si_signo == SIGABRT)
        return site_of_abort();
    if (DRIVER_PRELOADED && !modules_hold(code))
        code = nearest_caller(stack);
    for (int depth = 0; depth < SITE_FRAMES; depth++) {
        if (modules_hold(code))
            site = site * 0x100000001b3 ^ code;
        if (frame < stack || frame + 2 * sizeof frame > (uintptr_t)driver_stack_top ||
            frame % sizeof frame != 0)
            break;
        const uintptr_t *saved = (const uintptr_t *)frame; /* NOLINT(performance-no-int-to-ptr) */
        frame = saved[0];
        code = saved[1];
    }
    return site;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (signal == SIGTRAP &&
        (tracepoints_note_trap(context) || (DRIVER_BREAKPOINTS && breakpoints_note_trap(context))))
        return;
    bool is_write = signal == SIGSEGV && info->si_code == SEGV_ACCERR && (registers[REG_ERR] & 2);
    if (is_write && dispatch->kernel != KERNEL_CHANGED && snapshot_access(info->si_addr) &&
        !mappings_changed_end(info->si_addr)) {
        if (!snapshot_note_write(info->si_addr))
            give_up_snapshot();
        return;
    }
    /* Memory is put back after a script's fault as after any script. But one that has written to
     * standard error must end the process for that output to be read, and so must our own. */
    if (dispatch->selector != SYSCALL_DISPATCH_FILTER_BLOCK || dispatch->kernel != KERNEL_UNTOUCHED)
        give_up_snapshot();
    memcpy(&dispatch->blocked_before_fault, &((ucontext_t *)context)->uc_sigmask, sizeof(uint64_t));
    child_fault(signal, site_of(info, registers));
}

static void handle(int signal, void *handler, unsigned long flags, uint64_t blocked)
{
    struct {
        void *handler;
        unsigned long flags;
        const void *restorer;
        uint64_t blocked;
    } action = {handler, flags | SA_SIGINFO | HAS_RESTORER, bypass_sigreturn, blocked};
    syscalls_bypass(SYS_rt_sigaction, signal, (long)&action, 0, sizeof blocked, 0, 0);
}

static void set_handlers(void)
{
    stack_t stack = {.ss_sp = dispatch->signal_stack, .ss_size = sizeof dispatch->signal_stack};
    sigaltstack(&stack, NULL);
    /* A time-out jumps out of these two, so they must leave the signal mask alone. */
    handle(TICK_SIGNAL, child_tick, SA_NODEFER | SA_ONSTACK, 0);
    handle(SIGSYS, on_system_call, SA_NODEFER, 0);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        handle(faults[i], on_fault, SA_ONSTACK, 1UL << (TICK_SIGNAL - 1));
}

bool syscalls_intercept(Range unused_heap)
{
    dispatch = driver_map(sizeof *dispatch);
    tracepoints_open();
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, bypass_start,
              bypass_end - bypass_start, &dispatch->selector) != 0)
        return false;
    Range holes[COUNTER_RANGES_MAX + 1] = {unused_heap};
    if (!snapshot_take(holes, 1 + coverage_counters(holes + 1)))
        return false;
    set_handlers();
    snapshot_arm();
    return true;
}

void syscalls_enter_script(void)
{
    dispatch->kernel = KERNEL_UNTOUCHED;
    dispatch->selector = SYSCALL_DISPATCH_FILTER_BLOCK;
}

KernelState syscalls_leave_script(void)
{
    dispatch->selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    return dispatch->kernel;
}

void syscalls_end_fault(void)
{
    syscalls_bypass(SYS_rt_sigprocmask, SIG_SETMASK, (long)&dispatch->blocked_before_fault, 0,
                    sizeof dispatch->blocked_before_fault, 0, 0);
}

KernelState syscalls_kernel_state(void)
{
    return dispatch->kernel;
}
#endif
