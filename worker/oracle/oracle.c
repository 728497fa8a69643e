#include "worker/oracle/oracle.h"

#include "proto/crash.h"

const Oracle *const ORACLES[] = {
    &CRASH_ORACLE,    &UBSAN_ORACLE,  &MSAN_ORACLE,       &FILL_ORACLE,
    &LEAK_ORACLE,     &STRESS_ORACLE, &COLLECTION_ORACLE, &ALLOCATION_ORACLE,
    &INTERNAL_ORACLE, &SELF_ORACLE,   &AGAINST_ORACLE,    NULL,
};

const Oracle *oracle_of(const RunOptions *options)
{
    const Oracle *const *oracle = ORACLES;
    while (*oracle && strcmp((*oracle)->name, run_options_oracle(options)) != 0)
        oracle++;
    return *oracle;
}

/* Without the runtime, one binary serves as every variant, and has seen all that it can. */
bool oracle_is_ready(const Oracle *oracle, const Build *build)
{
    return protocol_has_runtime(build->protocol) &&
           build_has_variant(build, oracle->screening_variant) &&
           build_has_variant(build, oracle->replaying_variant) &&
           (!oracle->is_needed || oracle->is_needed(build));
}

/* That release did not record a build's inputs. */
bool build_runs_experiments(const Build *build)
{
    return build->inputs;
}

char **oracle_find_sites(const Oracle *oracle, Replayer *replayer, Text script,
                         ReplayOptions options)
{
    char **sites = NULL;
    if (oracle->find_sites)
        return oracle->find_sites(replayer, script, options);
    arrput(sites, string_copy(run_options_site(&options.run)));
    return sites;
}

void screen_suspect(Screen *screen, uint64_t key, const char *site)
{
    arrput(screen->suspects, ((Suspect){key, string_copy(site)}));
}

void screen_for_crash(Screen *screen, const Program *program, const Run *run)
{
    (void)program;
    CrashRecord crash = {0};
    if (runner_may_have_crashed(run) && replayer_read(screen->replayer, run, &crash) &&
        !crash_class_is_hidden(crash.class))
        screen_suspect(screen, crash.bucket, "");
    crash_record_free(&crash);
}
