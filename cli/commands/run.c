#include "cli/against.h"
#include "cli/focus_setup.h"
#include "cli/master_setup.h"
#include "cli/summary.h"
#include "cli/supervisor.h"
#include "cli/worker_setup.h"
#include "common/memory.h"
#include "master/campaign/workdir.h"
#include "worker/exec/sandbox/sandbox.h"

static ExitStatus run(const Arguments *arguments, Error *error)
{
    WorkerSetup setup;
    if (!master_setup_check(arguments, error) || !worker_setup_read(&setup, arguments, error))
        return EXIT_USAGE;
    if (!sandbox_check(error))
        return EXIT_FAILED;
    uv_loop_t *loop = uv_default_loop();
    char *join_file = workdir_join_path(flag_text(arguments, &DIR_FLAG));
    MasterSetup own;
    bool ok = master_setup_open(&own, loop, arguments, error) &&
              fuzz_until_stopped(loop, own, join_file, &setup, error);
    ok = master_setup_close(&own, arguments, ok, error);
    loop_close(loop);
    free(join_file);
    return ok && print_closing_summary(arguments, "run", error) ? EXIT_DONE : EXIT_FAILED;
}

const Command RUN_COMMAND = {
    .name = "run",
    .operands = "TARGET...",
    .least_operands = 1,
    .most_operands = CAMPAIGNS_MAX,
    .summary = "Fuzz interpreters on this machine",
    .details = "A TARGET is a name, or, with a slash in it, the path of an interpreter's binary.\n"
               "Each target is built if need be, and gets a campaign in DIR; several share the\n"
               "jobs equally. Ctrl-C saves everything, and running again resumes.\n"
               "After a minute, a campaign imports the tests in the target's source.\n"
               "Fuzzing starts once the fast variant is compiled. Crashes wait for the others,\n"
               "so a first run goes on past --time until they are verified.\n",
    .example = "specular run mruby --time 10m",
    .flags = FLAGS(&JOBS_FLAG, &TIME_FLAG, &SEED_FLAG, &FOCUS_FLAG, &AGAINST_FLAG, &DIR_FLAG,
                   &HTTP_FLAG, &NOTIFY_FLAG, &FOLLOW_FLAG, &EVERY_FLAG, &WITHOUT_FLAG),
    .run = run,
};
