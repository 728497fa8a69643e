/* Two oracles that refuse one allocation of a script. The runtime picks the first whose site it has
 * seldom refused, so a program is run again until it has none left. A dry run shows that most have
 * none at all.
 *
 *   allocation  refuses its retries too. A memory error or a deliberate abort is then right, and a
 *               crash or a leak is a bug.
 *   collection  refuses it once. Many interpreters then collect all garbage and ask again, which
 *               forces a collection in the middle of a native call. */
#include "common/hash.h"
#include "common/strlist.h"
#include "proto/crash.h"
#include "worker/oracle/leak.h"
#include "worker/oracle/oracle.h"
#include "worker/oracle/sites.h"
#include "worker/oracle/steps.h"

enum {
    TRIES_A_SITE = 2,
    FAILING_REFUSALS = 3,
    /* After this many refusals, it is known how the interpreter takes them. */
    CALIBRATING_TRIALS = 100,
    FIRST_TRIALS = 8, /* which say too little to go by */
    /* Of a script that comes without a site, from its end. */
    EXPLORED_MAX = 48,
    COLLECTOR_DEPTH_MIN = 4, /* frames of the allocator and the collector, below their caller */
    REFUSED_MAX = 64,        /* of one program */
};

static void suspect(Screen *screen, const Run *run, uint64_t key, bool goes_by_site)
{
    Allocation refused;
    Text reports = text_of_buffer(&run->reports);
    const char *site =
        allocation_take(&reports, &refused) ? allocation_name(screen->replayer, &refused) : "";
    if (*site)
        screen_suspect(screen, goes_by_site ? hash_string(key, site) : key, site);
}

static void calibrate(Screen *screen, bool suits_so_far, const char *objection)
{
    screen->is_in_doubt =
        screen->trials <= FIRST_TRIALS || (screen->trials <= CALIBRATING_TRIALS && !suits_so_far);
    if (screen->trials == CALIBRATING_TRIALS && !suits_so_far)
        screen->objection = objection;
}

/* An interpreter that never looks at what malloc returns has one bug, and not one for each site. */
static void judge_failure(Screen *screen, const Run *run)
{
    screen->trials++;
    screen->hits += run->outcome > OUTCOME_RAISED;
    calibrate(screen, screen->hits <= screen->trials / 2,
              "it ends at most failed allocations, so it does not try to survive them");
    if (run->outcome == OUTCOME_SIGNALLED || run->outcome == OUTCOME_HEAP_DAMAGED)
        suspect(screen, run, run->fault_hash, run->outcome == OUTCOME_HEAP_DAMAGED);
    else if (run->observation.leak_hash)
        suspect(screen, run, run->observation.leak_hash, false);
}

/* One that does not collect often asks for the same size again too, to make its error. */
static bool retries_mostly(uint64_t retried, uint64_t refused)
{
    return 3 * retried > 2 * refused;
}

static void judge_collection(Screen *screen, const Run *run)
{
    CrashRecord crash = {0};
    screen->trials++;
    screen->hits += run->observation.retries > 0;
    calibrate(screen, retries_mostly(screen->hits, screen->trials),
              "it does not collect garbage when an allocation fails");
    if (runner_may_have_crashed(run) && replayer_read(screen->replayer, run, &crash))
        suspect(screen, run, crash.bucket, false);
    crash_record_free(&crash);
}

/* Returns how many allocations compile the script, and leaves it in the runner's run. Halted by a
 * loop it makes a few more, so the compiler's last is the last that it has in common with that. */
static uint32_t count_compiling(Screen *screen, const Run *dry)
{
    Run *run = &screen->runner->run;
    run->request.flags = dry->request.flags;
    run->request.milliseconds = script_halt(&run->request.script, &screen->state->language, dry);
    run->request.experiment = (Experiment){.spared = UINT32_MAX, .refusals = 1};
    runner_run(screen->runner, run, 1);

    buffer_set_text(&run->request.script, text_of_buffer(&dry->request.script));
    /* A warm interpreter would compile it with fewer allocations each time. */
    run->request.flags |= RUN_FRESH;
    run->request.milliseconds = dry->request.milliseconds;
    run->request.experiment = dry->request.experiment;
    run->request.experiment.spared = run->observation.allocations;
    runner_run(screen->runner, run, 1);
    return run->observation.spared;
}

static void refuse_in_turn(Screen *screen, const Run *dry, Experiment experiment,
                           void (*judge)(Screen *, const Run *))
{
    if (dry->observation.refusals == 0 || dry->outcome > OUTCOME_RAISED)
        return;
    Run *run = &screen->runner->run;
    experiment.spared = count_compiling(screen, dry);
    run->request.experiment = experiment;
    /* A site's next try is for another program, since this one would only do the same again. */
    int refused = 0;
    for (uint8_t tries = 1; tries <= TRIES_A_SITE && refused == 0; tries++) {
        run->request.experiment.tries = tries;
        for (; refused < REFUSED_MAX && !screen->objection; refused++) {
            runner_run(screen->runner, run, 1);
            if (run->observation.refusals == 0)
                break;
            judge(screen, run);
        }
    }
}

static void fail_in_turn(Screen *screen, const Program *program, const Run *dry)
{
    (void)program;
    Experiment experiment = {.flags = EXPERIMENT_LEAKS, .refusals = FAILING_REFUSALS};
    refuse_in_turn(screen, dry, experiment, judge_failure);
}

static void collect_in_turn(Screen *screen, const Program *program, const Run *dry)
{
    (void)program;
    refuse_in_turn(screen, dry, (Experiment){.refusals = 1}, judge_collection);
}

static bool forces_collection(ReplayOptions options)
{
    return oracle_of(&options.run) == &COLLECTION_ORACLE;
}

/* Giving up on purpose is an abort without a message, or with one about memory. */
static bool is_bug(const CrashRecord *crash)
{
    return !crash_class_is_hidden(crash->class) && crash->frames &&
           (crash->class != CRASH_ASSERTION ||
            strncmp(buffer_string(&crash->report), "ERROR: ", strlen("ERROR: ")) != 0);
}

/* Either the allocation was asked for again, or the crash is in the collection that it began. */
static bool has_collected(Replayer *replayer, const Run *run, const Allocation *allocation,
                          const CrashRecord *crash)
{
    const char *name = allocation_name(replayer, allocation);
    AUTO_FREE char *innermost = string_copy_part(name, strcspn(name, " "));
    bool is_in_collector = false;
    for (ptrdiff_t i = COLLECTOR_DEPTH_MIN; i < arrlen(crash->stack); i++)
        is_in_collector |= strcmp(crash->stack[i], innermost) == 0;
    return run->observation.retries > 0 || is_in_collector;
}

static bool try_refusal(Replayer *replayer, Text script, ReplayOptions options,
                        const Allocation *allocation, CrashRecord *crash)
{
    bool collects = forces_collection(options);
    Experiment experiment = {allocation->site, .refusals = collects ? 1 : FAILING_REFUSALS};
    bool crashes =
        collects ? replayer_read(replayer, replayer_execute(replayer, script, options, experiment),
                                 crash)
                 : leak_or_crash(replayer, script, options, experiment, crash);
    const Run *run = replayer_last_run(replayer, options.variant);
    if (crashes && is_bug(crash) && run->observation.refusals > 0 &&
        (!collects || has_collected(replayer, run, allocation, crash)))
        return true;
    crash_record_free(crash);
    return false;
}

static void describe(Replayer *replayer, ReplayOptions options, const Allocation *allocation,
                     CrashRecord *crash)
{
    const Build *build = replayer_build(replayer);
    bool collects = forces_collection(options);
    uint32_t times = replayer_last_run(replayer, options.variant)->observation.refusals;
    AUTO_FREE char *heading =
        string_format("It follows when this allocation of %zu bytes %s:", allocation->size,
                      collects ? "starts a collection" : "fails");
    allocation_add_to_report(replayer, allocation, heading, crash);
    /* A function that follows a null pointer here may do so for other reasons too. */
    if (crash->class == CRASH_NULL_DEREFERENCE || crash->class == CRASH_ASSERTION)
        crash->bucket = hash_string(crash->bucket, "refused");
    arrput(crash->needs,
           string_copy(collects ? "a collection at one allocation" : "a failed allocation"));
    AUTO_FREE char *name = allocation_name_in_call(replayer, allocation);
    steps_write_for_refusal(crash, build,
                            collects
                                ? "The interpreter collects garbage if an allocation fails once."
                                : "One allocation must fail.",
                            (Refusal){name, allocation->size, times});
}

static bool replay(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash)
{
    Survey survey = survey_take_of_calls(replayer, script, options);
    for (size_t i = arrlenu(survey.allocations); i-- > 0 && !crash->kind;)
        if (try_refusal(replayer, script, options, &survey.allocations[i], crash))
            describe(replayer, options, &survey.allocations[i], crash);
    survey_free(&survey);
    return crash->kind;
}

/* Adds the sites at which the script shows a bug, and returns whether the interpreter seems to suit
 * the oracle. What the compiler does about a failure would be the same finding for every script. */
static bool add_crashing_sites(Replayer *replayer, Text script, ReplayOptions options,
                               char ***sites)
{
    Survey survey = survey_take_of_calls(replayer, script, options);
    /* That may be all that is left of a site of the compiler's. */
    if (survey_matches_loosely(replayer, &survey, run_options_site(&options.run)))
        arrfree(survey.allocations);
    size_t count = MIN(arrlenu(survey.allocations), EXPLORED_MAX), crashing = 0, retried = 0;
    for (size_t i = 1; i <= count; i++) {
        const Allocation *allocation = &survey.allocations[arrlenu(survey.allocations) - i];
        AUTO_FREE char *name = string_copy(allocation_name(replayer, allocation));
        CrashRecord crash = {0};
        bool shows = *name && try_refusal(replayer, script, options, allocation, &crash);
        crashing += shows && crash.class == CRASH_NULL_DEREFERENCE;
        retried += replayer_last_run(replayer, options.variant)->observation.retries > 0;
        if (shows && !strlist_contain(*sites, name))
            arrput(*sites, string_copy(name));
        crash_record_free(&crash);
    }
    survey_free(&survey);
    return forces_collection(options) ? retries_mostly(retried, count) : crashing <= count / 2;
}

/* A minimized script may make only the faulty allocation, and then says little of the rest. Where
 * the ordinary one shows no allocation to fail, nothing speaks against the finding. */
static bool ordinary_script_suits(Replayer *replayer, ReplayOptions options)
{
    Text ordinary = replayer_language(replayer)->ordinary;
    AUTO_STRINGS char **sites = NULL;
    return ordinary.size > 0 && add_crashing_sites(replayer, ordinary, options, &sites);
}

/* As the judges do, it leaves alone an interpreter that it does not suit. */
static char **find_sites(Replayer *replayer, Text script, ReplayOptions options)
{
    char **sites = NULL;
    if (add_crashing_sites(replayer, script, options, &sites) || !sites ||
        *run_options_site(&options.run) || ordinary_script_suits(replayer, options))
        return sites;
    strings_free(sites);
    return NULL;
}

const Oracle ALLOCATION_ORACLE = {
    .name = "allocation",
    .screening_variant = VARIANT_FAST,
    .replaying_variant = VARIANT_SANITIZED,
    .is_needed = build_runs_experiments,
    .share = 0.14,
    .slowdown = 12,
    .run_flags = RUN_FRESH | RUN_NO_EDGES,
    .experiment = {.flags = EXPERIMENT_DRY, .refusals = 1, .tries = TRIES_A_SITE},
    .judge = fail_in_turn,
    .find_sites = find_sites,
    .replay = replay,
};

/* Only ASan sees what a collection has freed too soon. */
const Oracle COLLECTION_ORACLE = {
    .name = "collection",
    .screening_variant = VARIANT_SANITIZED,
    .replaying_variant = VARIANT_SANITIZED,
    .is_needed = build_runs_experiments,
    .share = 0.12,
    .slowdown = 20,
    .experiment = {.flags = EXPERIMENT_DRY, .refusals = 1, .tries = TRIES_A_SITE},
    .judge = collect_in_turn,
    .find_sites = find_sites,
    .replay = replay,
};
