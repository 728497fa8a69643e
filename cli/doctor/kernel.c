/* The sandbox, and the kernel's features. A distribution may add one to an old kernel, and a
 * container may take one away, so each is tried and no version is trusted. */
#include <signal.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "common/memory.h"
#include "worker/exec/sandbox/sandbox.h"

static void report_no_sandbox(Diagnosis **all, Error *error)
{
    char *remedy = strstr(error->message, SANDBOX_REMEDY_PREFIX);
    if (remedy) {
        *remedy = '\0';
        remedy += strlen(SANDBOX_REMEDY_PREFIX);
    }
    diagnosis_advise(diagnose(all, "sandbox", HEALTH_FAILED, "%s", error->message),
                     "no program can run", remedy);
}

void doctor_check_sandbox(Diagnosis **all)
{
    Error error;
    if (!sandbox_check(&error)) {
        report_no_sandbox(all, &error);
        return;
    }
    const SandboxMethod *method = sandbox_method();
    const char *reason = method->without_namespaces.message;
    if (!*reason) {
        diagnose(all, "sandbox", HEALTH_OK, "%s", method->name);
        return;
    }
    const char *remedy = sandbox_remedy_for_namespaces();
    if (!remedy && method->is_traced)
        remedy = "allow user namespaces and install bubblewrap, or use Linux 5.19 or later";
    Diagnosis *diagnosis = diagnose(all, "sandbox", method->is_traced ? HEALTH_WARNING : HEALTH_OK,
                                    "%s%s, since bubblewrap does not start (%s)", method->name,
                                    method->is_traced ? " with ptrace" : "", reason);
    diagnosis_advise(diagnosis,
                     method->is_traced
                         ? "fuzzing is slower, and a script can learn any path's size and times"
                         : "a script can learn any path's size and times",
                     remedy);
}

static void check_snapshots(Diagnosis **all)
{
    struct utsname system;
    uname(&system);
    bool is_x86 = strcmp(system.machine, "x86_64") == 0;
    bool has_dispatch = prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0) == 0;
    bool has_close_range = syscall(SYS_close_range, ~0U, ~0U, 0) == 0;
    Diagnosis *diagnosis =
        diagnose(all, "kernel", is_x86 && has_dispatch ? HEALTH_OK : HEALTH_WARNING,
                 "%s %s on %s, %s syscall user dispatch%s", system.sysname, system.release,
                 system.machine, has_dispatch ? "with" : "without",
                 has_close_range ? ""
                 : has_dispatch  ? " but without close_range"
                                 : " or close_range");
    if (diagnosis->health != HEALTH_OK)
        diagnosis_advise(diagnosis,
                         "fuzzing is slower, since interpreters cannot run from a snapshot",
                         "use Linux 5.11 or later on x86-64");
}

static void check_addresses(Diagnosis **all)
{
    int before = personality(ADDR_NO_RANDOMIZE);
    if (before >= 0) {
        personality((unsigned long)before);
        diagnose(all, "addresses", HEALTH_OK, "fixed");
        return;
    }
    diagnosis_advise(
        diagnose(all, "addresses", HEALTH_WARNING, "random, since personality() is refused"),
        "a crash that depends on addresses may count as flaky",
        "allow personality(0x40000) in the container's seccomp profile (docker run --security-opt "
        "seccomp=FILE)");
}

static bool can_trace(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(pause());
    }
    if (child < 0)
        return false;
    bool ok = ptrace(PTRACE_SEIZE, child, 0, 0) == 0;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return ok;
}

static void check_tracing(Diagnosis **all)
{
    if (can_trace())
        diagnose(all, "ptrace", HEALTH_OK, "allowed");
    else
        diagnosis_advise(diagnose(all, "ptrace", HEALTH_WARNING, "refused"),
                         "a crash of a stock binary has no stack", sandbox_remedy_for_tracing());
}

void doctor_check_kernel(Diagnosis **all)
{
    check_snapshots(all);
    check_addresses(all);
    check_tracing(all);
}
