/* Interception by ptrace, for kernels without seccomp's notifications and for containers that use
 * the only listener themselves. It is slower, since every signal stops a traced thread too.
 *
 * A tracer cannot give its tracee a descriptor. So the init sends the file to the socket
 * INIT_DELIVERY, and turns the open into a recvmsg from there. Whatever the interpreter does to
 * that socket or to the message, it can get only files that the broker has allowed. */
#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

#ifdef __x86_64__

enum { RED_ZONE_SIZE = 128, SYSCALL_INSTRUCTION_SIZE = 2 };

typedef struct user_regs_struct Registers;

/* What recvmsg needs, put on the thread's stack. */
typedef struct {
    struct msghdr message;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} Envelope;

static int sender;
/* One at a time, or two threads might get each other's files. */
static struct {
    pid_t thread; /* 0 if there is none */
    Registers registers;
    int memory;
} delivery;

bool traced_calls_open(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        shutdown(ends[0], SHUT_RD) != 0 || dup2(ends[1], INIT_DELIVERY) < 0)
        return print_failure("make a socket for the broker");
    close(ends[1]);
    sender = ends[0];
    return true;
}

static uint64_t envelope_address(const Registers *registers)
{
    return (registers->rsp - RED_ZONE_SIZE - sizeof(Envelope)) & -_Alignof(Envelope);
}

/* Skips the call, if it has not been made yet. */
static void resume_with(pid_t thread, Registers registers, long result)
{
    registers.orig_rax = (uint64_t)-1;
    registers.rax = (uint64_t)result;
    /* A thread whose registers cannot be set has been killed. */
    if (ptrace(PTRACE_SETREGS, thread, 0, &registers) == 0)
        ptrace(PTRACE_CONT, thread, 0, 0);
}

void traced_call_forget(pid_t ended_thread)
{
    if (ended_thread != delivery.thread)
        return;
    recv(INIT_DELIVERY, NULL, 0, MSG_DONTWAIT); /* drops a file that was not taken */
    close(delivery.memory);
    delivery.thread = 0;
}

static void deliver(pid_t thread, Registers registers, Verdict verdict)
{
    delivery.thread = thread;
    delivery.registers = registers;
    delivery.memory = proc_open_memory(thread);
    uint64_t address = envelope_address(&registers);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    Envelope envelope = {{.msg_control = (void *)(address + offsetof(Envelope, control)),
                          .msg_controllen = sizeof envelope.control}};
    registers.orig_rax = SYS_recvmsg;
    registers.rdi = INIT_DELIVERY;
    registers.rsi = address;
    registers.rdx = MSG_DONTWAIT | (verdict.closes_on_exec ? MSG_CMSG_CLOEXEC : 0);
    bool ok = pwrite(delivery.memory, &envelope, sizeof envelope, (off_t)address) > 0 &&
              descriptor_send(sender, verdict.value) &&
              ptrace(PTRACE_SETREGS, thread, 0, &registers) == 0 &&
              ptrace(PTRACE_SYSCALL, thread, 0, 0) == 0;
    close(verdict.value);
    if (ok)
        return;
    traced_call_forget(thread);
    resume_with(thread, delivery.registers, -EIO);
}

void traced_call_begin(pid_t thread)
{
    Registers registers;
    if (ptrace(PTRACE_GETREGS, thread, 0, &registers) != 0)
        return;
    Call call = {thread,
                 (long)registers.orig_rax,
                 {registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8}};
    if (delivery.thread) {
        registers.rip -= SYSCALL_INSTRUCTION_SIZE; /* It tries again. */
        resume_with(thread, registers, call.number);
        return;
    }
    Verdict verdict = broker_decide(&call);
    if (verdict.kind == VERDICT_PROCEED)
        ptrace(PTRACE_CONT, thread, 0, 0);
    else if (verdict.kind == VERDICT_RETURN)
        resume_with(thread, registers, verdict.value);
    else
        deliver(thread, registers, verdict);
}

static long received_descriptor(pid_t thread)
{
    Registers registers;
    Envelope envelope;
    off_t address = (off_t)envelope_address(&delivery.registers);
    if (ptrace(PTRACE_GETREGS, thread, 0, &registers) != 0 ||
        pread(delivery.memory, &envelope, sizeof envelope, address) != sizeof envelope)
        return -EIO;
    if ((long)registers.rax < 0)
        return (long)registers.rax;
    int descriptor;
    memcpy(&descriptor, envelope.control + CMSG_LEN(0), sizeof descriptor);
    return envelope.message.msg_controllen > 0 ? descriptor : -EMFILE;
}

void traced_call_end(pid_t thread)
{
    long result = received_descriptor(thread);
    traced_call_forget(thread);
    resume_with(thread, delivery.registers, result);
}

#else

bool traced_calls_open(void)
{
    errno = ENOSYS;
    return print_failure("intercept calls with ptrace, except on x86-64");
}

void traced_call_begin(pid_t thread)
{
    (void)thread;
}

void traced_call_end(pid_t thread)
{
    (void)thread;
}

void traced_call_forget(pid_t ended_thread)
{
    (void)ended_thread;
}

#endif
