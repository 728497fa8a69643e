/* A binary without a sanitizer dies without a word. So the init traces it, and unwinds the thread
 * that is about to take a fatal signal. The stack is written in the form that sanitizers use. The
 * stops of intercepted calls go on to traced_calls.c. */
#include <elf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "worker/exec/sandbox/init/internal.h"

enum { FRAMES_MAX = 256, STACK_OVERFLOW_REACH = 64 * 1024, LINE_SIZE = 256 };
enum { SYSCALL_STOP = SIGTRAP | 0x80 };

typedef struct {
    Dwarf_Addr addresses[FRAMES_MAX];
    int count;
} Stack;

static bool is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGTRAP || signal == SIGABRT;
}

static bool has_handler(pid_t thread, int signal)
{
    static const char key[] = "SigCgt:";
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "/proc/%d/status", thread);
    FILE *status = fopen(line, "re");
    uint64_t caught = 0;
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            caught = strtoull(line + strlen(key), NULL, 16);
    if (status)
        fclose(status);
    return signal > 0 && (caught >> (signal - 1) & 1);
}

static uint64_t stack_pointer(pid_t thread)
{
    struct user_regs_struct registers = {0};
    ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers});
#ifdef __x86_64__
    return registers.rsp;
#else
    return registers.sp;
#endif
}

static void describe(pid_t thread, const siginfo_t *info, char description[LINE_SIZE])
{
    uint64_t address = (uintptr_t)info->si_addr;
    if (info->si_signo != SIGSEGV || info->si_code <= 0 || info->si_code == SI_KERNEL)
        snprintf(description, LINE_SIZE, "%s in the interpreter", sigabbrev_np(info->si_signo));
    else if (address - (stack_pointer(thread) - STACK_OVERFLOW_REACH) < 2 * STACK_OVERFLOW_REACH)
        snprintf(description, LINE_SIZE, "stack-overflow in the interpreter");
    else
        snprintf(description, LINE_SIZE, "SEGV on unknown address 0x%" PRIx64 " in the interpreter",
                 address);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    Stack *stack = context;
    Dwarf_Addr address;
    bool was_interrupted;
    if (!dwfl_frame_pc(frame, &address, &was_interrupted))
        return DWARF_CB_ABORT;
    /* What came before is a handler that raised the signal again. */
    if (was_interrupted)
        stack->count = 0;
    /* A return address is just past its call. */
    stack->addresses[stack->count++] = was_interrupted ? address : address - 1;
    return stack->count < FRAMES_MAX ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void write_frame(Dwfl *process, int number, Dwarf_Addr address)
{
    Dwfl_Module *module = dwfl_addrmodule(process, address);
    Dwarf_Addr bias;
    if (module && dwfl_module_getelf(module, &bias))
        dprintf(INIT_ERRORS, "    #%d 0x%" PRIx64 " (%s+0x%" PRIx64 ")\n", number, address,
                dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL), address - bias);
}

static void write_stack(pid_t thread, const char *description)
{
    static const Dwfl_Callbacks callbacks = {dwfl_linux_proc_find_elf,
                                             dwfl_build_id_find_debuginfo};
    Stack stack = {0};
    Dwfl *process = dwfl_begin(&callbacks);
    if (process && dwfl_linux_proc_report(process, thread) == 0 &&
        dwfl_report_end(process, NULL, NULL) == 0 &&
        dwfl_linux_proc_attach(process, thread, true) == 0)
        dwfl_getthread_frames(process, thread, add_frame, &stack);
    dprintf(INIT_ERRORS, "\n" INIT_STACK_HEADER "%s\n", description);
    for (int i = 0; i < stack.count; i++)
        write_frame(process, i, stack.addresses[i]);
    dwfl_end(process);
}

static void examine_fault(pid_t thread, int signal)
{
    /* A signal that a handler raises again has no address, so the first one is described. */
    static char description[LINE_SIZE];
    static int handled_signal;
    siginfo_t info = {.si_signo = signal};
    ptrace(PTRACE_GETSIGINFO, thread, 0, &info);
    if (info.si_code > 0 || signal != handled_signal)
        describe(thread, &info, description);
    if (has_handler(thread, signal))
        handled_signal = signal;
    else
        write_stack(thread, description);
}

bool tracer_attach(const InitArgs *args, pid_t process)
{
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
    if (args->interception == INTERCEPT_TRACE)
        options |= PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL;
    return ptrace(PTRACE_SEIZE, process, 0, options) == 0;
}

void tracer_resume(const InitArgs *args, pid_t thread, int status)
{
    int event = status >> 16;
    if (event == PTRACE_EVENT_SECCOMP) {
        traced_call_begin(thread);
    } else if (WSTOPSIG(status) == SYSCALL_STOP) {
        traced_call_end(thread);
    } else {
        /* An event is the tracer's own stop: after execve, at a clone, or at a thread's start. */
        int signal = event ? 0 : WSTOPSIG(status);
        if (args->traces && is_fault(signal))
            examine_fault(thread, signal);
        ptrace(PTRACE_CONT, thread, 0, (long)signal);
    }
}
