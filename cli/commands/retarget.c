#include "master/campaign/retarget.h"

#include "cli/against.h"
#include "cli/api_client.h"
#include "cli/master_setup.h"
#include "cli/output/console.h"
#include "cli/output/format.h"
#include "cli/output/table.h"
#include "cli/rerunner.h"
#include "common/containers.h"
#include "common/log.h"
#include "master/api/serialize.h"
#include "master/campaign/workdir.h"
#include "proto/crash.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/target/target.h"

enum { SHOWN_EVERY = 100 };

typedef struct {
    Rerunner on_new_build;
    const char *folder;
    const char *name;
    const json_t *campaign; /* as it was */
    Build *build;
    uint64_t programs, now_raising; /* run so far; and of those, no longer valid */
    uint64_t fates[FATE_COUNT];
    uint64_t hidden;
    Table table;
    Buffer doubts; /* a line for each */
} RetargetJob;

static bool rerun(void *context, ProgramRecord *program, Error *error)
{
    RetargetJob *job = context;
    bool raised = program->raises;
    if (job->programs++ % SHOWN_EVERY == 0)
        console_show(format_amount(job->programs, "program", "programs").text);
    bool ok = rerun_program(job->on_new_build.rerun, program, error);
    job->now_raising += program->raises && !raised;
    return ok;
}

static bool retest(void *context, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                   Error *error)
{
    RetargetJob *job = context;
    console_show(crash_id(old->bucket).text);
    return rerun_crash(job->on_new_build.rerun, old, now, doubt, error);
}

static void note(void *context, const CrashRecord *old, Fate fate, const char *doubt)
{
    static const char *const words[FATE_COUNT] = {
        [FATE_FIXED] = "fixed",         [FATE_REMAINS] = "still crashes",
        [FATE_CAME_BACK] = "came back", [FATE_GONE] = "gone, state kept",
        [FATE_UNKNOWN] = "unknown",     [FATE_NEW] = "new",
    };
    RetargetJob *job = context;
    if (!crash_is_listed(old)) {
        job->hidden++;
        return;
    }
    char *title = crash_title(old);
    job->fates[fate]++;
    table_add(&job->table, crash_id(old->bucket).text);
    table_add(&job->table, words[fate]);
    table_add(&job->table, title);
    free(title);
    if (*doubt)
        buffer_printf(&job->doubts, "The script of %s %s\n", crash_id(old->bucket).text, doubt);
}

static void print_summary(RetargetJob *job, const RetargetResult *result)
{
    const Stats *stats = &result->stats;
    console_show("");
    table_print(&job->table);
    fputs(buffer_string(&job->doubts), stdout);
    printf("Campaign %s is now on %s %s.\n", job->name, job->build->target, job->build->version);
    printf("  corpus     %s, of which %s no longer run to their end; %s\n",
           format_amount(job->programs, "program", "programs").text,
           format_count(job->now_raising).text,
           format_amount(stats->progress.edges, "edge", "edges").text);
    printf("  knowledge  %s, of which %s are new; %s gone\n",
           format_amount(stats->attributes, "attribute", "attributes").text,
           format_count(result->new_attributes).text, format_count(result->gone_attributes).text);
    printf("  crashes    %s fixed, %s still there, %s came back, %s unknown, %s new; "
           "%s hidden retested\n",
           format_count(job->fates[FATE_FIXED] + job->fates[FATE_GONE]).text,
           format_count(job->fates[FATE_REMAINS]).text,
           format_count(job->fates[FATE_CAME_BACK]).text,
           format_count(job->fates[FATE_UNKNOWN]).text, format_count(job->fates[FATE_NEW]).text,
           format_count(job->hidden).text);
    if (stats->pending_crashes > 0)
        printf("  waiting    %s, which the next run verifies on this build\n",
               format_amount(stats->pending_crashes, "crash", "crashes").text);
    fflush(stdout);
}

static bool check_language(const RetargetJob *job, Store *store, Error *error)
{
    BuildFacts old;
    store_begin(store);
    store_read_build(store, &old);
    bool ok = store_commit(store, error) &&
              (strcmp(old.extension, job->build->extension) == 0 ||
               fail(error, "its programs are .%s scripts, and the language of %s is %s",
                    old.extension, job->build->target, job->build->language));
    build_facts_free(&old);
    return ok;
}

static bool retarget_store(RetargetJob *job, Store *store, Error *error)
{
    BuildFacts facts = facts_of_build(job->build);
    RetargetResult result;
    if (!check_language(job, store, error) || !keep_build(job->build, job->folder, error))
        return false;
    log_line(LOG_PROGRESS, "%s: running the corpus and the crashes on %s %s", job->name,
             facts.target, facts.version);
    job->on_new_build = (Rerunner){job->build, rerun_new(job->build, NULL, error)};
    Retester retester = rerunner_retester(&job->on_new_build);
    retester.rerun = rerun;
    retester.retest = retest;
    retester.note = note;
    bool ok =
        job->on_new_build.rerun && campaign_retarget(store, &facts, &retester, &result, error);
    rerun_free(job->on_new_build.rerun);
    remove_build_if_unused(job->folder, ok ? member_text(job->campaign, "build") : facts.hash);
    if (ok)
        print_summary(job, &result);
    return ok;
}

static bool retarget_campaign(RetargetJob *job, const char *target, Error *error)
{
    if (workdir_is_served(job->folder, job->name))
        return fail(error, "it is running; stop its master first");
    DirLock *dir_lock = workdir_lock(job->folder, error);
    char *path = workdir_store_path(job->folder, job->name);
    job->build = dir_lock && sandbox_check(error)
                     ? target_build_at(target, NULL, WITH_OPTIONAL_VARIANTS, error)
                     : NULL;
    against_attach_kept(job->build, job->folder, job->name);
    Store *store = job->build ? store_open(path, STORE_WRITE, error) : NULL;
    bool ok = store && retarget_store(job, store, error);
    store_close(store);
    build_close(job->build);
    strings_free(job->table.cells);
    buffer_free(&job->doubts);
    free(path);
    dir_lock_release(dir_lock);
    return ok;
}

static void tell_how_to_resume(const Arguments *arguments, const char *name)
{
    Buffer dir = {0};
    add_dir_flag(&dir, arguments);
    log_line(LOG_PROGRESS, "carry on with: specular run %s%s", name, buffer_string(&dir));
    buffer_free(&dir);
}

static ExitStatus retarget(const Arguments *arguments, Error *error)
{
    const char *target = arguments->operands[0];
    if (!target_exists(target, error))
        return EXIT_USAGE;
    json_t *campaign;
    ExitStatus status = read_one_campaign(arguments, &campaign, error);
    if (status != EXIT_DONE)
        return status;
    RetargetJob job = {.folder = flag_text(arguments, &DIR_FLAG),
                       member_text(campaign, "name"),
                       campaign,
                       .table.columns = 3};
    bool ok = retarget_campaign(&job, target, error) ||
              fail_within(error, "cannot retarget campaign '%s'", job.name);
    if (ok)
        tell_how_to_resume(arguments, job.name);
    json_decref(campaign);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const Command RETARGET_COMMAND = {
    .name = "retarget",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Move a campaign to another build of its language, and see what is fixed",
    .details =
        "The campaign must be stopped, and keeps its name. The build is reflected anew, and\n"
        "programs that crash it are listed. Crashes that no longer happen become 'fixed'.\n"
        "If interrupted, nothing changes.\n",
    .example = "specular retarget mruby-main",
    .flags = FLAGS(&DIR_FLAG, &CAMPAIGN_FLAG),
    .run = retarget,
};
