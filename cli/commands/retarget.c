#include "master/retarget.h"

#include "cli/api_client.h"
#include "cli/master_setup.h"
#include "cli/output/console.h"
#include "cli/output/format.h"
#include "cli/output/table.h"
#include "common/containers.h"
#include "common/log.h"
#include "master/api/serialize.h"
#include "master/ingest/crashes.h"
#include "master/workdir.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/retarget/rerun.h"
#include "worker/target/target.h"
#include "worker/triage/compare.h"

enum { SHOWN_EVERY = 100 };

typedef struct {
    const char *folder;
    const char *name;
    const json_t *campaign; /* as it was */
    Build *build;
    Rerun *rerun;
    uint64_t programs, spoilt; /* run so far; and of those, no longer valid */
    uint64_t fates[FATE_COUNT];
    uint64_t hidden;
    Table table;
    Buffer doubts; /* a line for each */
} Move;

static bool rerun(void *context, ProgramRecord *program, Error *error)
{
    Move *move = context;
    bool raised = program->raises;
    if (move->programs++ % SHOWN_EVERY == 0)
        console_show(format_amount(move->programs, "program", "programs").text);
    bool ok = rerun_program(move->rerun, program, error);
    move->spoilt += program->raises && !raised;
    return ok;
}

static bool collect(void *context, Record **found, Counters *counters, Error *error)
{
    return rerun_finish(((Move *)context)->rerun, found, counters, error);
}

static bool retest(void *context, const CrashRecord *sample, CrashRecord *now, Buffer *doubt,
                   Error *error)
{
    Move *move = context;
    console_show(crash_id(sample->bucket).text);
    return rerun_crash(move->rerun, sample, now, doubt, error);
}

static bool is_same_bug(void *context, const CrashRecord *sample, const CrashRecord *now)
{
    return crashes_are_one_bug(((Move *)context)->build, sample, now);
}

static void note(void *context, const CrashRecord *sample, Fate fate, const char *doubt)
{
    static const char *const words[FATE_COUNT] = {
        [FATE_FIXED] = "fixed",         [FATE_REMAINS] = "still crashes",
        [FATE_CAME_BACK] = "came back", [FATE_GONE] = "gone, state kept",
        [FATE_UNKNOWN] = "unknown",     [FATE_NEW] = "new",
    };
    Move *move = context;
    if (!crash_is_listed(sample)) {
        move->hidden++;
        return;
    }
    char *title = crash_title(sample);
    move->fates[fate]++;
    table_add(&move->table, crash_id(sample->bucket).text);
    table_add(&move->table, words[fate]);
    table_add(&move->table, title);
    free(title);
    if (*doubt)
        buffer_printf(&move->doubts, "The script of %s %s\n", crash_id(sample->bucket).text, doubt);
}

static void print_summary(Move *move, const RetargetResult *result)
{
    const Stats *stats = &result->stats;
    console_show("");
    table_print(&move->table);
    fputs(buffer_string(&move->doubts), stdout);
    printf("Campaign %s is now on %s %s.\n", move->name, move->build->target, move->build->version);
    printf("  corpus     %s, of which %s no longer run to their end; %s\n",
           format_amount(move->programs, "program", "programs").text,
           format_count(move->spoilt).text,
           format_amount(stats->progress.edges, "edge", "edges").text);
    printf("  knowledge  %s, of which %s are new; %s gone\n",
           format_amount(stats->attributes, "attribute", "attributes").text,
           format_count(result->new_attributes).text, format_count(result->gone_attributes).text);
    printf("  crashes    %s fixed, %s still there, %s came back, %s unknown, %s new; "
           "%s hidden retested\n",
           format_count(move->fates[FATE_FIXED] + move->fates[FATE_GONE]).text,
           format_count(move->fates[FATE_REMAINS]).text,
           format_count(move->fates[FATE_CAME_BACK]).text,
           format_count(move->fates[FATE_UNKNOWN]).text, format_count(move->fates[FATE_NEW]).text,
           format_count(move->hidden).text);
    fflush(stdout);
}

static bool check_language(const Move *move, Store *store, Error *error)
{
    BuildFacts old;
    store_begin(store);
    store_read_build(store, &old);
    bool ok = store_commit(store, error) &&
              (strcmp(old.extension, move->build->extension) == 0 ||
               fail(error, "its programs are .%s scripts, and the language of %s is %s",
                    old.extension, move->build->target, move->build->language));
    build_facts_free(&old);
    return ok;
}

static bool move_store(Move *move, Store *store, Error *error)
{
    BuildFacts facts = facts_of_build(move->build);
    RetargetResult result;
    if (!check_language(move, store, error) || !keep_build(move->build, move->folder, error))
        return false;
    log_line(LOG_PROGRESS, "%s: running the corpus and the crashes on %s %s", move->name,
             facts.target, facts.version);
    move->rerun = rerun_new(move->build, error);
    Retester retester = {move, rerun, collect, retest, is_same_bug, note};
    bool ok = move->rerun && campaign_retarget(store, &facts, &retester, &result, error);
    rerun_free(move->rerun);
    remove_build_if_unused(move->folder, ok ? member_text(move->campaign, "build") : facts.hash);
    if (ok)
        print_summary(move, &result);
    return ok;
}

static bool move_campaign(Move *move, const char *target, Error *error)
{
    if (workdir_is_served(move->folder, move->name))
        return fail(error, "it is running; stop its master first");
    DirLock *dir_lock = workdir_lock(move->folder, error);
    char *path = workdir_store_path(move->folder, move->name);
    move->build = dir_lock && sandbox_check(error) ? target_build(target, error) : NULL;
    Store *store = move->build ? store_open(path, STORE_WRITE, error) : NULL;
    bool ok = store && move_store(move, store, error);
    store_close(store);
    build_close(move->build);
    strings_free(move->table.cells);
    buffer_free(&move->doubts);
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
    Move move = {flag_text(arguments, &DIR_FLAG), member_text(campaign, "name"), campaign,
                 .table.columns = 3};
    bool ok = move_campaign(&move, target, error) ||
              fail_within(error, "cannot retarget campaign '%s'", move.name);
    if (ok)
        tell_how_to_resume(arguments, move.name);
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
