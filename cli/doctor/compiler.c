/* The compiler, and whether a program that it builds with ASan starts in the sandbox. */
#include <string.h>
#include <sys/resource.h>

#include "cli/doctor/doctor.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/exec/sanitizer_options.h"
#include "worker/target/paths.h"
#include "worker/target/toolchain.h"

/* Where address entropy is the trouble, one start in four fails. */
enum { STARTS = 16, START_MILLISECONDS = 20 * 1000 };
enum { SETTING_SIZE_MAX = 64 };

static const char ASAN_COST[] = "crashes cannot be verified or told apart reliably";

static const char PROGRAM[] = "#include <stdlib.h>\n"
                              "int main(void) { return ((volatile char *)malloc(1))[1]; }\n";

static bool compile(const char *folder, Error *error)
{
    AUTO_FREE char *source = string_format("%s/probe.c", folder);
    if (!file_write(source, PROGRAM, strlen(PROGRAM), 0600, error))
        return false;
    Subprocess compiler = {.folder = folder, .activity = "compiling a program with ASan"};
    strlist_split(&compiler.arguments,
                  COMPILER " -fsanitize=address -fuse-ld=lld -fPIE -pie probe.c -o probe", " ");
    AUTO_BUFFER Buffer output = {0};
    return subprocess_output(&compiler, &output, error);
}

static bool reports_its_bug(const char *folder, Error *error)
{
    SandboxOptions options = {
        .folder = folder,
        .binary = &(Variant){"probe"},
        .environment = (const char *[]){ASAN_VARIABLE, NULL},
        .memory_limit = SANDBOX_MEMORY_MAX,
        .keeps_errors = true,
    };
    Sandbox *sandbox = sandbox_start(&options, error);
    if (!sandbox)
        return false;
    AUTO_BUFFER Buffer errors = {0};
    sandbox_wait(sandbox, START_MILLISECONDS);
    sandbox_read_errors(sandbox, &errors);
    sandbox_stop(sandbox);
    const char *text = buffer_string(&errors);
    return strstr(text, "heap-buffer-overflow") ||
           fail(error, "a program does not start%s%.*s", *text ? ": " : "",
                (int)strcspn(text, "\n"), text);
}

/* ASan reserves 20 TB. Schedulers often limit that, and a node has no compiler to try it with. */
static bool check_address_space(Diagnosis **all)
{
    struct rlimit addresses;
    AUTO_BUFFER Buffer overcommit = {0};
    file_read("/proc/sys/vm/overcommit_memory", SETTING_SIZE_MAX, &overcommit, &(Error){0});
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
        diagnosis_advise(diagnose(all, "asan", HEALTH_FAILED, "the address space is limited"),
                         ASAN_COST, "ulimit -v unlimited");
    else if (buffer_string(&overcommit)[0] == '2')
        diagnosis_advise(diagnose(all, "asan", HEALTH_FAILED, "memory is never overcommitted"),
                         ASAN_COST, "sudo sysctl vm.overcommit_memory=0");
    else
        return true;
    return false;
}

static void check_asan_in(Diagnosis **all, const char *folder)
{
    Error error;
    if (!compile(folder, &error)) {
        diagnosis_advise(diagnose(all, "asan", HEALTH_WARNING, "%s", error.message),
                         "targets cannot be compiled here", "deploy/quickstart");
        return;
    }
    for (int i = 0; i < STARTS; i++) {
        if (!reports_its_bug(folder, &error)) {
            diagnosis_advise(diagnose(all, "asan", HEALTH_FAILED, "%s", error.message), ASAN_COST,
                             "sudo sysctl vm.mmap_rnd_bits=28");
            return;
        }
    }
    diagnose(all, "asan", HEALTH_OK, "starts and reports a bug, %d times in %d", STARTS, STARTS);
}

static void check_asan(Diagnosis **all)
{
    Error error;
    /* The cache, since /tmp may be mounted noexec. */
    AUTO_FREE char *cache = paths_cache("", &error);
    AUTO_FREE char *folder = string_format("%sdoctor-XXXXXX", cache ? cache : "");
    if (!sandbox_check(&error) || !cache || !folder_make(cache, &error) || !mkdtemp(folder)) {
        diagnose(all, "asan", HEALTH_SKIPPED, "not tried without a sandbox and a cache");
        return;
    }
    check_asan_in(all, folder);
    folder_remove(folder, &error);
}

static bool check_compiler(Diagnosis **all, bool is_needed)
{
    static const char before_command[] = "run: ";
    Error error;
    TargetConfig no_target = {0};
    AUTO_FREE char *version = toolchain_version(&no_target, &error);
    if (version && toolchain_check(&no_target, &error)) {
        diagnose(all, "compiler", HEALTH_OK, "%s", version);
        return true;
    }
    const char *found = version ? "clang, but not all that goes with it" : "no clang with lld";
    const char *command = strstr(error.message, before_command);
    if (is_needed)
        diagnosis_advise(diagnose(all, "compiler", HEALTH_WARNING, "%s", found),
                         "targets cannot be compiled here; a ready binary can still be fuzzed",
                         command ? command + strlen(before_command) : "deploy/quickstart");
    else
        diagnose(all, "compiler", HEALTH_SKIPPED, "%s; a node needs none", found);
    return false;
}

void doctor_check_compiler(Diagnosis **all, bool is_needed)
{
    bool has_compiler = check_compiler(all, is_needed);
    if (!check_address_space(all))
        return;
    if (has_compiler)
        check_asan(all);
    else
        diagnose(all, "asan", HEALTH_SKIPPED,
                 "not tried without a compiler, but it has the address space that it needs");
}
