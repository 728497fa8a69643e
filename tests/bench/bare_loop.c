/* Runs scripts on a target's fast binary, in the sandbox, and prints the microseconds that the
 * interpreter itself spent on each. It reads their paths from standard input. The prelude is
 * loaded, as in a campaign: it may load the modules that scripts would otherwise each load anew. */
#include <stdio.h>

#include "common/containers.h"
#include "tests/bench/listed_scripts.h"
#include "worker/exec/executor.h"
#include "worker/language/language.h"
#include "worker/target/target.h"

enum { MILLISECONDS = 1000, TIMINGS = 2, SCRIPT_SIZE_MAX = 1024 * 1024 };

/* The first run pays for faulting pages in, so the time is that of the quickest. */
static bool time_script(Executor *executor, Run *run, Error *error)
{
    uint32_t quickest = UINT32_MAX;
    for (int i = 0; i < TIMINGS; i++) {
        if (!executor_run(executor, run, 1, error))
            return false;
        if (run->outcome > OUTCOME_RAISED)
            return true;
        quickest = MIN(quickest, run->microseconds);
    }
    printf("%u\n", quickest);
    return true;
}

static bool time_scripts(const Build *build, Text prelude, Error *error)
{
    Executor *executor = executor_new(&(ExecutorOptions){build, VARIANT_FAST, prelude, true});
    Run run = {.request.milliseconds = MILLISECONDS};
    bool ok = true;
    while (ok && read_listed_script(SCRIPT_SIZE_MAX, &run.request.script, &ok, error))
        ok = time_script(executor, &run, error);
    run_free(&run);
    executor_free(executor);
    return ok;
}

int main(int argc, char **argv)
{
    Error error = {"usage: bare_loop TARGET < paths"};
    Build *build = argc == 2 ? target_build(argv[1], &error) : NULL;
    char *folder = build ? string_format("%s/language", build->folder) : NULL;
    Language language;
    bool ok = folder && language_read(&language, folder, &error);
    if (ok) {
        ok = time_scripts(build, text_of_buffer(&language.prelude), &error);
        language_free(&language);
    }
    if (!ok)
        fprintf(stderr, "bare_loop: %s\n", error.message);
    free(folder);
    if (build)
        build_close(build);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
