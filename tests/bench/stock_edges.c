/* Counts the edges that scripts reach in a target's own command, with none of the fuzzer in it. The
 * recipe compiles that once more, with coverage in place of ASan and with edge_marks.o.
 *
 * It reads paths from standard input, and runs each in a sandboxed process of its own. A script
 * counts if that exits in time, whatever its status. After each it prints the edges that all so far
 * have reached, start-up included, and how many there are. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/strlist.h"
#include "tests/bench/edge_marks.h"
#include "tests/bench/listed_scripts.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/target/compile.h"
#include "worker/target/paths.h"
#include "worker/target/target.h"

enum { MILLISECONDS = 1000, SCRIPT_SIZE_MAX = 1024 * 1024 };

typedef struct {
    int file;
    Marks *latest; /* the file's contents */
    Marks all;
    uint32_t reached;
} Census;

/* The path of the command, for the caller to free. */
static char *compile_counting(const char *name, const char *marks_object, Error *error)
{
    TargetConfig target;
    char *folder = paths_find(PLACE_TARGETS, name);
    bool is_read = folder ? target_config_read(&target, name, folder, error)
                          : fail(error, "'%s' has no folder of its own", name);
    free(folder);
    if (!is_read)
        return NULL;
    strlist_add(&target.environment, "CFLAGS=-O2 -DNDEBUG -fsanitize-coverage=trace-pc-guard");
    strlist_add(&target.environment, "LDFLAGS=-fno-sanitize-link-runtime %s", marks_object);
    char *compiler = toolchain_version(&target, error);
    Compilation stock;
    bool ok =
        compiler && compilation_init(&stock, &target, &VARIANTS[VARIANT_STOCK], compiler, error);
    char *compiled = ok ? compilation_run(&stock, error) : NULL;
    char *command = compiled ? string_format("%s/interpreter", compiled) : NULL;
    free(compiled);
    free(compiler);
    target_config_free(&target);
    return command;
}

static void add_latest(Census *census)
{
    census->all.count = MIN(MAX(census->all.count, census->latest->count), MARKS_MAX);
    for (uint32_t i = 0; i < census->all.count; i++) {
        census->reached += census->latest->reached[i] && !census->all.reached[i];
        census->all.reached[i] |= census->latest->reached[i];
    }
}

static bool count_script(Census *census, const SandboxOptions *plan, Error *error)
{
    memset(census->latest, 0, sizeof *census->latest);
    Sandbox *sandbox = sandbox_start(plan, error);
    if (!sandbox)
        return false;
    if (sandbox_wait(sandbox, MILLISECONDS).state == SANDBOX_EXITED)
        add_latest(census);
    sandbox_stop(sandbox);
    printf("%u %u\n", census->reached, census->all.count);
    return true;
}

static bool count_scripts(Census *census, const Build *build, char *command, Error *error)
{
    Buffer script = {0};
    Variant binary = build->variants[VARIANT_STOCK];
    binary.file = command;
    SandboxOptions plan = {
        .folder = build->folder,
        .binary = &binary,
        .script_name = "script",
        .script = &script,
        .descriptors = &(Descriptor){MARKS_DESCRIPTOR, census->file},
        .descriptor_count = 1,
        .memory_limit = SANDBOX_MEMORY_MAX,
    };
    bool ok = true;
    while (ok && read_listed_script(SCRIPT_SIZE_MAX, &script, &ok, error))
        ok = count_script(census, &plan, error);
    buffer_free(&script);
    return ok;
}

static bool open_census(Census *census, Error *error)
{
    census->file = memfd_create("marks", MFD_CLOEXEC);
    if (census->file < 0 || ftruncate(census->file, sizeof(Marks)) != 0)
        return fail_errno(error, "cannot make a file for the edges");
    census->latest = mmap(NULL, sizeof(Marks), PROT_READ | PROT_WRITE, MAP_SHARED, census->file, 0);
    return census->latest != MAP_FAILED || fail_errno(error, "cannot map the edges");
}

int main(int argc, char **argv)
{
    static Census census;
    Error error = {"usage: stock_edges TARGET /path/to/edge_marks.o < paths"};
    Build *build = argc == 3 ? target_build(argv[1], &error) : NULL;
    char *command = build ? compile_counting(argv[1], argv[2], &error) : NULL;
    bool ok =
        command && open_census(&census, &error) && count_scripts(&census, build, command, &error);
    if (!ok)
        fprintf(stderr, "stock_edges: %s\n", error.message);
    free(command);
    if (build)
        build_close(build);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
