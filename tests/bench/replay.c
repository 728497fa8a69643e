/* Replays scripts on a target's coverage binary, in the sandbox, each from a clean state and with
 * no prelude. It reads paths from standard input, and prints a line for each: the edges reached by
 * all so far, and the microseconds that the interpreter spent on this one. */
#include <stdio.h>

#include "common/containers.h"
#include "common/files.h"
#include "worker/exec/executor.h"
#include "worker/target/target.h"

enum { MILLISECONDS = 1000, TIMINGS = 3, SCRIPT_SIZE_MAX = 1024 * 1024 };

/* The first run pays for faulting pages in, so the time is that of the quickest. */
static bool replay(Executor *executor, Run *run, uint32_t *edges, Error *error)
{
    uint32_t quickest = UINT32_MAX;
    for (int i = 0; i < TIMINGS && quickest != 0; i++) {
        if (!executor_run(executor, run, 1, error))
            return false;
        quickest = run->outcome > OUTCOME_RAISED ? 0 : MIN(quickest, run->microseconds);
        array_each (edge, run->edges) {
            if (i > 0 || executor_has_seen(executor, *edge))
                continue;
            executor_mark_seen(executor, *edge);
            ++*edges;
        }
    }
    printf("%u %u\n", *edges, quickest);
    return true;
}

static bool replay_all(const Build *build, Error *error)
{
    Executor *executor = executor_new(&(ExecutorPlan){build, BINARY_FAST, NO_TEXT});
    Run run = {.milliseconds = MILLISECONDS};
    uint32_t edges = 0;
    char *path = NULL;
    size_t capacity = 0;
    bool ok = true;
    while (ok && getline(&path, &capacity, stdin) > 0) {
        path[strcspn(path, "\n")] = '\0';
        buffer_clear(&run.script);
        ok = file_read(path, SCRIPT_SIZE_MAX, &run.script, error) &&
             replay(executor, &run, &edges, error);
    }
    free(path);
    run_free(&run);
    executor_free(executor);
    return ok;
}

int main(int argc, char **argv)
{
    Error error = {"usage: replay TARGET < paths"};
    Build *build = argc == 2 ? target_build(argv[1], &error) : NULL;
    bool ok = build && replay_all(build, &error);
    if (!ok)
        fprintf(stderr, "replay: %s\n", error.message);
    if (build)
        build_close(build);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
