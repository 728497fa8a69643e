/* Replays scripts on a target's coverage binary, in the sandbox, each from a clean state. It reads
 * paths from standard input, and prints a line for each: the edges reached by all so far, and the
 * microseconds that the interpreter spent on this one.
 *
 * Edges are counted with no prelude. Times are taken with it, as in a campaign: it may load the
 * modules that scripts would otherwise each load anew. */
#include <stdio.h>

#include "common/containers.h"
#include "common/files.h"
#include "worker/exec/executor.h"
#include "worker/fuzz/language.h"
#include "worker/target/target.h"

enum { MILLISECONDS = 1000, TIMINGS = 2, SCRIPT_SIZE_MAX = 1024 * 1024 };

typedef struct {
    Executor *counter;
    Executor *timer;
    Run run;
    uint32_t edges;
} Replay;

/* The first run pays for faulting pages in, so the time is that of the quickest. */
static bool replay_one(Replay *replay, Error *error)
{
    Run *run = &replay->run;
    if (!executor_run(replay->counter, run, 1, error))
        return false;
    array_each (edge, run->edges) {
        replay->edges += !executor_has_seen(replay->counter, *edge);
        executor_mark_seen(replay->counter, *edge);
        executor_mark_seen(replay->timer, *edge);
    }
    uint32_t quickest = UINT32_MAX;
    for (int i = 0; i < TIMINGS && run->outcome <= OUTCOME_RAISED; i++) {
        if (!executor_run(replay->timer, run, 1, error))
            return false;
        quickest = MIN(quickest, run->microseconds);
    }
    printf("%u %u\n", replay->edges, run->outcome <= OUTCOME_RAISED ? quickest : 0);
    return true;
}

static bool replay_all(const Build *build, Text prelude, Error *error)
{
    Replay replay = {executor_new(&(ExecutorPlan){build, BINARY_FAST, NO_TEXT}),
                     executor_new(&(ExecutorPlan){build, BINARY_FAST, prelude}),
                     {.milliseconds = MILLISECONDS}};
    char *path = NULL;
    size_t capacity = 0;
    bool ok = true;
    while (ok && getline(&path, &capacity, stdin) > 0) {
        path[strcspn(path, "\n")] = '\0';
        buffer_clear(&replay.run.script);
        ok = file_read(path, SCRIPT_SIZE_MAX, &replay.run.script, error) &&
             replay_one(&replay, error);
    }
    free(path);
    run_free(&replay.run);
    executor_free(replay.counter);
    executor_free(replay.timer);
    return ok;
}

static bool replay_on(const Build *build, Error *error)
{
    Language language;
    char *folder = string_format("%s/language", build->folder);
    bool ok = language_read(&language, folder, error);
    free(folder);
    if (!ok)
        return false;
    ok = replay_all(build, text_of_buffer(&language.prelude), error);
    language_free(&language);
    return ok;
}

int main(int argc, char **argv)
{
    Error error = {"usage: replay TARGET < paths"};
    Build *build = argc == 2 ? target_build(argv[1], &error) : NULL;
    bool ok = build && replay_on(build, &error);
    if (!ok)
        fprintf(stderr, "replay: %s\n", error.message);
    if (build)
        build_close(build);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
