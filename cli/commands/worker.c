#include "cli/supervisor.h"
#include "cli/worker_setup.h"
#include "worker/exec/sandbox/sandbox.h"

static const Flag JOIN_FLAG = {"--join", FLAG_TEXT, "FILE", "the master's DIR/join.conf"};

static ExitStatus work(const Arguments *arguments, Error *error)
{
    const char *join_file = flag_text(arguments, &JOIN_FLAG);
    if (!join_file) {
        fail(error, "'worker' needs --join FILE, the join.conf that 'specular master' wrote");
        return EXIT_USAGE;
    }
    WorkerSetup setup;
    if (!worker_setup_read(&setup, arguments, error))
        return EXIT_USAGE;
    uv_loop_t *loop = uv_default_loop();
    bool ok = sandbox_check(error) &&
              fuzz_until_stopped(loop, (MasterSetup){0}, join_file, &setup, error);
    loop_close(loop);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const Command WORKER_COMMAND = {
    .name = "worker",
    .summary = "Fuzz for a master",
    .details = "It fetches the builds that it lacks, and shares its jobs equally among the\n"
               "master's campaigns, unless --campaign names one. On Ctrl-C or SIGTERM it sends\n"
               "all that it found; if the master is away, the next worker does.\n",
    .example = "specular worker --join specular-out/join.conf --jobs 8",
    .flags = FLAGS(&JOIN_FLAG, &JOBS_FLAG, &TIME_FLAG, &SEED_FLAG, &CAMPAIGN_FLAG, &WAIT_FLAG),
    .run = work,
};
