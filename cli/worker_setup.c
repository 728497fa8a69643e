#include "cli/worker_setup.h"

#include <inttypes.h>

#include "cli/output/format.h"
#include "cli/supervisor.h"
#include "common/cores.h"
#include "common/log.h"
#include "common/rng.h"
#include "worker/exec/sandbox/sandbox.h"

/* A master in this process is only ever slow; another may be gone for good. */
enum { OWN_MASTER_GRACE_SECONDS = 30, GRACE_SECONDS = 5, WAIT_SECONDS = 20 };

const Flag JOBS_FLAG = {
    "--jobs",   FLAG_NUMBER,
    "N",        "cores to fuzz on (default: all that this process may use)",
    .least = 1, .most = WORKER_JOBS_MAX,
};
const Flag TIME_FLAG = {"--time", FLAG_DURATION, "DURATION",
                        "stop after 90, 90s, 10m, 1h30m, 90d... (default: at Ctrl-C)"};
const Flag WAIT_FLAG = {"--wait", FLAG_DURATION, "DURATION",
                        "how long to wait for the master at the start (default: 20s)"};
const Flag SEED_FLAG = {"--seed", FLAG_NUMBER, "N", "seed the random choices", .most = UINT64_MAX};
const Flag WITHOUT_FLAG = {"--without", FLAG_TEXT, "LIST",
                           "for benchmarks: leave out techniques, such as hooks,seeds"};

bool worker_setup_read(WorkerSetup *setup, const Arguments *arguments, Error *error)
{
    uint32_t any_seed;
    random_bytes(&any_seed, sizeof any_seed);
    setup->seconds = flag_number(arguments, &TIME_FLAG, 0);
    setup->folder = flag_text(arguments, &DIR_FLAG);
    setup->options = (WorkerOptions){
        .campaign = flag_text(arguments, &CAMPAIGN_FLAG),
        .jobs = (unsigned)flag_number(arguments, &JOBS_FLAG, cores_available()),
        .seed = flag_number(arguments, &SEED_FLAG, any_seed),
        .wait_seconds = flag_number(arguments, &WAIT_FLAG, WAIT_SECONDS),
    };
    const char *list = flag_text(arguments, &WITHOUT_FLAG);
    return features_parse(&setup->options.without, list ? list : "", error) ||
           fail_within(error, "%s", WITHOUT_FLAG.name);
}

bool fuzz_until_stopped(uv_loop_t *loop, MasterSetup own, const char *join_file,
                        const WorkerSetup *setup, Error *error)
{
    uint64_t seconds = setup->seconds;
    WorkerOptions options = setup->options;
    options.join_file = join_file;
    options.grace_seconds = own.master ? OWN_MASTER_GRACE_SECONDS : GRACE_SECONDS;
    allow_many_descriptors();
    catch_stop_signals();
    Worker *worker = worker_start(&options, error);
    if (!worker)
        return false;
    log_line(LOG_PROGRESS, "sandboxing with %s%s", sandbox_method()->name,
             sandbox_method()->is_traced
                 ? " and ptrace, which is slower ('specular doctor' says why)"
                 : "");
    log_line(LOG_PROGRESS, "fuzzing with %s and seed %" PRIu64 " %s%s",
             format_amount(options.jobs, "job", "jobs").text, options.seed,
             seconds ? "for " : "until Ctrl-C",
             seconds ? format_duration((double)seconds).text : "");
    bool imports = own.master && !(options.without & FEATURE_SEEDS);
    supervise(&(Supervised){loop, own.master, own.variant_builder, worker, seconds,
                            .follower = own.follower, imports ? setup->folder : NULL});
    return worker_finish(worker, error);
}
