/* Runs scripts as they are, in the sandbox, each in a fresh interpreter with no prelude. It reads
 * paths from standard input, and prints a line for each: "clean" and the value of an expression
 * after the script, or "failed" and the exception. */
#include <stdio.h>

#include "common/containers.h"
#include "tests/bench/listed_scripts.h"
#include "worker/exec/executor.h"

enum { MILLISECONDS = 5000, SCRIPT_SIZE_MAX = 2 * 1024 * 1024 };

static bool run_all(const Build *build, const char *expression, Error *error)
{
    Executor *executor = executor_new(&(ExecutorOptions){build, VARIANT_FAST, NO_TEXT});
    Run run = {.request.flags = RUN_FRESH, .request.milliseconds = MILLISECONDS};
    buffer_add_string(&run.request.query, expression);
    bool ok = true;
    while (ok && read_listed_script(SCRIPT_SIZE_MAX, &run.request.script, &ok, error)) {
        ok = executor_run(executor, &run, 1, error);
        bool is_clean = ok && run.outcome == OUTCOME_RETURNED;
        const char *detail = buffer_string(is_clean ? &run.query_result : &run.error);
        printf("%s %.*s\n", is_clean ? "clean" : "failed", (int)strcspn(detail, "\r\n"), detail);
    }
    run_free(&run);
    executor_free(executor);
    return ok;
}

int main(int argc, char **argv)
{
    Error error = {"usage: run_scripts BUILD_FOLDER EXPRESSION < paths"};
    Build *build = argc == 3 ? build_open(argv[1], &error) : NULL;
    bool ok = build && run_all(build, argv[2], &error);
    if (!ok)
        fprintf(stderr, "run_scripts: %s\n", error.message);
    if (build)
        build_close(build);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
