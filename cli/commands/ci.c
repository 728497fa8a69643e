/* Guards a pull request. Whatever this prints or writes outside DIR may be public, so it holds
 * nothing of a bug that the base has too. */
#include <sys/stat.h>
#include <unistd.h>

#include "cli/against.h"
#include "cli/ci/campaign.h"
#include "cli/ci/sarif.h"
#include "cli/ci/verdict.h"
#include "cli/output/crash_report.h"
#include "cli/output/format.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "master/api/markdown.h"
#include "master/api/serialize.h"
#include "master/campaign/workdir.h"
#include "proto/crash.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/target/edge_lines.h"
#include "worker/target/paths.h"
#include "worker/target/target.h"

enum {
    USUAL_SECONDS = 600,
    /* Each later round is as long as all before it, and the first new bug ends them. */
    FIRST_ROUND_SECONDS = 10,
    /* The base is fuzzed for a part of --time, within bounds. */
    BASE_PARTS = 10,
    BASE_SECONDS_MIN = 2,
    BASE_SECONDS_MAX = 60,
};

static const Flag SOURCE_FLAG = {"--source", FLAG_TEXT, "DIR", "the git checkout with the change",
                                 "."};
static const Flag BASE_FLAG = {"--base", FLAG_TEXT, "REF",
                               "the branch that it is to be merged into"};
static const Flag CI_TIME_FLAG = {"--time", FLAG_DURATION, "DURATION",
                                  "how long to fuzz at most, after building (default: 10m)"};
static const Flag OUT_FLAG = {"--out", FLAG_TEXT, "FOLDER", "gets each new bug's script and report",
                              "specular-bugs"};
static const Flag SARIF_FLAG = {"--sarif", FLAG_TEXT, "FILE", "write the new bugs there as SARIF"};

typedef struct {
    const Arguments *arguments;
    WorkerSetup setup;
    char *name; /* of the target, and so of the user's own campaign */
    char *own_name, *base_name;
    Change change;
    Verdict verdict;
    uint64_t seconds, fuzzed_seconds;
    uint64_t edges, edges_total; /* of the changed lines */
} CiJob;

/* Otherwise a folder inside the checkout would be a part of the next change. */
static void hide_from_git(const char *folder)
{
    AUTO_FREE char *path = string_format("%s/.gitignore", folder);
    Error harmless;
    if (!file_exists(path))
        file_write(path, "*\n", strlen("*\n"), 0644, &harmless);
}

/* An earlier run's finds must not pass for this one's. */
static bool clear_results(const Arguments *arguments, Error *error)
{
    const char *folder = flag_text(arguments, &OUT_FLAG),
               *sarif = flag_text(arguments, &SARIF_FLAG);
    AUTO_STRINGS char **paths = paths_like(folder, "/crash-??????????.*");
    array_each (path, paths)
        unlink(*path);
    struct stat status;
    if (sarif && lstat(sarif, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, "--sarif replaces a plain file, and %s is none", sarif);
    /* Better now than after the fuzzing. */
    return !sarif || (file_write(sarif, "", 0, 0644, error) && unlink(sarif) == 0);
}

/* Each line once, though many changed lines have the same anchor. */
static char **focus_on_change(const Change *change)
{
    char **patterns = NULL;
    array_each (line, change->lines) {
        AUTO_FREE char *pattern = string_format("%s:%u", line->file, line->anchor);
        if (line->anchor > 0 && (!patterns || strcmp(arrlast(patterns), pattern) != 0))
            strlist_add(&patterns, "%s", pattern);
    }
    return patterns;
}

static void count_changed_edges(CiJob *job, const bool *reached)
{
    EdgeLines lines;
    edge_lines_read(&lines, job->change.head->folder);
    const ChangedLine *last = NULL;
    job->edges = job->edges_total = 0;
    array_each (line, job->change.lines) {
        if (line->anchor == 0 ||
            (last && last->anchor == line->anchor && strcmp(last->file, line->file) == 0))
            continue;
        last = line;
        const uint32_t *edges = edge_lines_of(&lines, line->file);
        size_t end = edge_lines_until(&lines, edges, line->anchor);
        for (size_t i = edge_lines_until(&lines, edges, line->anchor - 1); i < end; i++) {
            job->edges += reached[edges[i]];
            job->edges_total++;
        }
    }
    edge_lines_free(&lines);
}

static bool fuzz_for(CiJob *job, const CiCampaign *campaign, char **focus, uint64_t seconds,
                     Error *error)
{
    job->setup.seconds = seconds;
    bool ok = ci_campaign_fuzz(campaign, focus, &job->setup, error);
    job->setup.options.seed++;
    return ok;
}

/* A script may spare the base only by chance: the change has moved what lies beside a buffer, or
 * when garbage is collected, or has given an old bug another name to be called by. So the base is
 * fuzzed too, at the functions that crashed. */
static bool search_base(CiJob *job, Error *error)
{
    CiCampaign campaign = {flag_text(job->arguments, &DIR_FLAG), job->base_name, job->change.base};
    AUTO_STRINGS char **focus = NULL;
    array_each (suspect, job->verdict.suspects)
        strlist_extend(&focus, suspect->best.frames);
    log_line(LOG_PROGRESS, "looking for the same crash on the base");
    uint64_t seconds = MIN(MAX(job->seconds / BASE_PARTS, BASE_SECONDS_MIN), BASE_SECONDS_MAX);
    Bucket *buckets = NULL;
    ci_campaign_remove(&campaign);
    bool ok = ci_campaign_prepare(&campaign, job->own_name, error) &&
              fuzz_for(job, &campaign, focus, seconds, error) &&
              ci_campaign_read(&campaign, &buckets, NULL, error) &&
              verdict_acquit(&job->verdict, buckets, error);
    buckets_free(buckets);
    ci_campaign_remove(&campaign);
    return ok;
}

static bool judge_round(CiJob *job, const CiCampaign *campaign, Error *error)
{
    AUTO_FREE bool *reached = allocate(campaign->build->edge_count + 1);
    Bucket *buckets;
    bool ok = ci_campaign_read(campaign, &buckets, reached, error) &&
              verdict_judge(&job->verdict, buckets, error);
    buckets_free(buckets);
    count_changed_edges(job, reached);
    return ok && (arrlen(job->verdict.suspects) == 0 || search_base(job, error));
}

static bool fuzz_change(CiJob *job, Error *error)
{
    CiCampaign campaign = {flag_text(job->arguments, &DIR_FLAG), job->own_name, job->change.head};
    AUTO_STRINGS char **focus = focus_on_change(&job->change);
    if (focus)
        log_line(LOG_PROGRESS, "aiming at %s of the change",
                 format_amount(arrlenu(focus), "place", "places").text);
    else
        log_line(LOG_PROGRESS, "no changed line has an edge, so all of the interpreter is fuzzed");
    bool ok = ci_campaign_prepare(&campaign, job->name, error);
    if (ok)
        hide_from_git(campaign.folder);
    job->verdict.change = &job->change;
    while (ok && job->fuzzed_seconds < job->seconds && arrlen(job->verdict.suspects) == 0 &&
           job->verdict.unjudged == 0) {
        uint64_t round =
            MIN(MAX(job->fuzzed_seconds, FIRST_ROUND_SECONDS), job->seconds - job->fuzzed_seconds);
        ok = fuzz_for(job, &campaign, focus, round, error) && judge_round(job, &campaign, error);
        job->fuzzed_seconds += round;
    }
    return ok;
}

static bool write_files(const CiJob *job, const Bug *bug, json_t *crash, Error *error)
{
    const char *folder = flag_text(job->arguments, &OUT_FLAG);
    AUTO_FREE char *stem = string_format("%s/crash-%s", folder, crash_id(bug->id).text);
    AUTO_FREE char *script = string_format("%s.%s", stem, job->change.head->extension);
    AUTO_FREE char *report = string_format("%s.md", stem), *page = crash_markdown(crash);
    const Buffer *text = &bug->members->best.reproducer.script;
    json_object_set_new(crash, "files", json_pack("[o]", json_text(script)));
    bool is_new = !file_exists(folder), ok = folder_make(folder, error);
    if (ok && is_new)
        hide_from_git(folder);
    return ok && file_write(script, text->data, text->size, 0644, error) &&
           file_write(report, page, strlen(page), 0644, error);
}

static void print_json(const CiJob *job, json_t *crashes)
{
    const JsonMember members[] = {
        {"crashes", json_incref(crashes)},
        {"base", json_text(job->change.base_commit)},
        {"old_crashes", json_count(arrlenu(job->verdict.old_bugs))},
        {"unjudged_crashes", json_count(job->verdict.unjudged)},
        {"fuzzed_seconds", json_count(job->fuzzed_seconds)},
        {"changed_edges", json_count(job->edges)},
        {"changed_edges_total", json_count(job->edges_total)},
        {0},
    };
    json_auto_t *document = json_members(members);
    AUTO_BUFFER Buffer text = {0};
    json_print(document, &text);
    fputs(text.data, stdout);
}

static void print_verdict(const CiJob *job, const json_t *crashes)
{
    const Verdict *verdict = &job->verdict;
    for (size_t i = 0; i < json_array_size(crashes); i++) {
        print_crash_report(json_array_get(crashes, i));
        fputs("\n---\n\n", stdout);
    }
    if (job->fuzzed_seconds == 0) {
        puts(job->change.files ? "Nothing to fuzz: the change leaves the interpreter as it was."
                               : "Nothing to fuzz: the checkout is the same as its base.");
        return;
    }
    printf("Fuzzed for %s", format_duration((double)job->fuzzed_seconds).text);
    /* A program that crashes reports no edges. */
    if (job->edges_total > 0 && json_array_size(crashes) == 0)
        printf(", and reached %s of the %s at the changed lines", format_count(job->edges).text,
               format_amount(job->edges_total, "edge", "edges").text);
    puts(".");
    if (verdict->old)
        printf("The base has %s too, which only campaign '%s' in %s shows.\n",
               format_amount(arrlenu(verdict->old_bugs), "of the crashes", "of the crashes").text,
               job->own_name, flag_text(job->arguments, &DIR_FLAG));
    if (json_array_size(crashes) > 0)
        printf("The change brings %s; see %s.\n",
               format_amount(json_array_size(crashes), "new crash", "new crashes").text,
               flag_text(job->arguments, &OUT_FLAG));
    else
        puts(verdict->unjudged > 0 ? "No verdict, since the base does not work." : "No new crash.");
}

static bool report(const CiJob *job, Error *error)
{
    json_auto_t *crashes = json_array();
    array_each (suspect, job->verdict.suspects)
        suspect->build = facts_of_build(job->change.head);
    Bug *bugs = bugs_gather(job->verdict.suspects);
    bool ok = true;
    array_each (bug, bugs) {
        json_t *crash = bug_document(bug);
        json_array_append_new(crashes, crash);
        ok = ok && write_files(job, bug, crash, error);
    }
    gathered_bugs_free(bugs);
    if (!ok)
        return false;
    if (job->verdict.unjudged > 0)
        log_line(LOG_WARNING,
                 "without a working base, %s may be old or new, and cannot fail the change; "
                 "campaign '%s' has the details",
                 format_amount(job->verdict.unjudged, "crash", "crashes").text, job->own_name);
    if (flag_given(job->arguments, &JSON_FLAG))
        print_json(job, crashes);
    else
        print_verdict(job, crashes);
    const char *sarif = flag_text(job->arguments, &SARIF_FLAG);
    return !sarif || sarif_write(sarif, crashes, &job->change, error);
}

static bool guard_change(CiJob *job, Error *error)
{
    const Arguments *arguments = job->arguments;
    const char *folder = flag_text(arguments, &DIR_FLAG);
    AUTO_STRINGS char **campaigns = NULL;
    if (workdir_campaigns(folder, &campaigns, error) && campaigns)
        hide_from_git(folder);
    if (!clear_results(arguments, error) ||
        !change_read(&job->change, arguments->operands[0], flag_text(arguments, &SOURCE_FLAG),
                     flag_text(arguments, &BASE_FLAG), error))
        return false;
    log_line(LOG_PROGRESS, "%s changed since the merge base %s",
             format_amount(arrlenu(job->change.files), "file has", "files have").text,
             job->change.base_commit);
    bool matters;
    return against_build(arguments, &job->change.references, error) &&
           change_build(&job->change, &matters, error) &&
           (!matters || (sandbox_check(error) && fuzz_change(job, error))) && report(job, error);
}

static ExitStatus run_ci(const Arguments *arguments, Error *error)
{
    CiJob job = {arguments, .seconds = flag_number(arguments, &CI_TIME_FLAG, USUAL_SECONDS)};
    if (!target_exists(arguments->operands[0], error) || !against_check(arguments, error) ||
        !worker_setup_read(&job.setup, arguments, error))
        return EXIT_USAGE;
    if (!flag_given(arguments, &BASE_FLAG)) {
        fail(error, "'ci' needs --base REF, such as --base main");
        return EXIT_USAGE;
    }
    AUTO_FREE char *name = name_without_version(arguments->operands[0]);
    AUTO_FREE char *own_name = ci_campaign_name(flag_text(arguments, &DIR_FLAG), name, "ci");
    AUTO_FREE char *base_name = ci_campaign_name(flag_text(arguments, &DIR_FLAG), name, "ci-base");
    job.name = name;
    job.own_name = own_name;
    job.base_name = base_name;
    if (!campaign_name_check(base_name, error))
        return EXIT_USAGE;
    ExitStatus status = !guard_change(&job, error)         ? EXIT_FAILED
                        : arrlen(job.verdict.suspects) > 0 ? EXIT_FOUND
                                                           : EXIT_DONE;
    verdict_free(&job.verdict);
    change_free(&job.change);
    return status;
}

const Command CI_COMMAND = {
    .name = "ci",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Fuzz a pull request, and exit with 3 if it brings a crash",
    .details = "It builds the checkout as TARGET is built, and aims at what has changed since the\n"
               "merge base. A crash that the base has too never fails the change, and stays out\n"
               "of the output. It starts from the corpus in DIR, and keeps its own there.\n",
    .example = "specular ci mruby --source . --base origin/master --sarif specular.sarif",
    .flags = FLAGS(&SOURCE_FLAG, &BASE_FLAG, &CI_TIME_FLAG, &AGAINST_FLAG, &SARIF_FLAG, &OUT_FLAG,
                   &JSON_FLAG, &DIR_FLAG, &JOBS_FLAG, &SEED_FLAG),
    .run = run_ci,
};
