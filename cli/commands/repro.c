#include "cli/against.h"
#include "cli/api_client.h"
#include "cli/master_setup.h"
#include "cli/output/crash_report.h"
#include "common/config.h"
#include "common/containers.h"
#include "common/encoding.h"
#include "common/log.h"
#include "master/api/serialize.h"
#include "proto/crash.h"
#include "worker/exec/runner.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/target/paths.h"
#include "worker/target/target.h"
#include "worker/triage/cause/cause.h"
#include "worker/triage/triage.h"

enum { SCRIPT_SIZE_MAX = 1024 * 1024, USUAL_SECONDS = 10, SECONDS_MAX = 3600 };
enum { TRIES = 3, MINIMIZE_SECONDS = 600 };

static const Flag MINIMIZE_FLAG = {"--minimize", FLAG_SWITCH, NULL,
                                   "reduce each script to what its crash needs"};
static const Flag CHECK_FLAG = {"--check", FLAG_SWITCH, NULL, "exit with 3 if any script crashes"};
static const Flag TIMEOUT_FLAG = {"--timeout", FLAG_DURATION, "DURATION",
                                  "after which a script counts as a hang (default: 10s)"};

typedef struct {
    const char *path;
    Buffer text;
} Script;

typedef struct {
    CrashRecord best;
    json_t *files;
} FoundCrash;

typedef struct {
    const Arguments *arguments;
    Build *build;
    bool has_optional_variants; /* as far as they build */
    Language language;
    Triage *triage;
    Runner fast; /* for experiments */
    TriageOptions options;
    Parser parser;
    Script *scripts;
    FoundCrash *found_crashes; /* one a bucket */
    json_t *harmless;          /* the files that did not crash */
    size_t rejected;
    Error rejection; /* the last */
} ReproJob;

static bool read_scripts(ReproJob *repro, Error *error)
{
    const char **operands = repro->arguments->operands;
    for (size_t i = 1; i < arrlenu(operands); i++) {
        arrput(repro->scripts, (Script){operands[i]});
        Buffer *text = &arrlast(repro->scripts).text;
        if (!encoding_read_file(operands[i], SCRIPT_SIZE_MAX, text, error))
            return false;
    }
    return true;
}

static bool language_has_extension(const char *language, const char *extension)
{
    char *folder = paths_find(PLACE_LANGUAGES, language);
    char *path = string_format("%s/language.ini", folder ? folder : "");
    Config config;
    Error unreadable;
    bool has = false;
    if (config_read(&config, path, NULL, &unreadable)) {
        const char *own = config_get(&config, "language", "extension");
        has = own && strcasecmp(own, extension) == 0;
        config_free(&config);
    }
    free(path);
    free(folder);
    return has;
}

static bool check_extension(const Build *build, const char *path, Error *error)
{
    const char *dot = strrchr(basename(path), '.');
    char **languages = NULL;
    bool ok = true;
    if (dot && strcasecmp(dot + 1, build->extension) != 0)
        paths_list(PLACE_LANGUAGES, &languages);
    array_each (language, languages)
        if (ok && language_has_extension(*language, dot + 1))
            ok = fail(error,
                      "%s is named like a script in %s, and the language of %s is %s; choose "
                      "another from 'specular target list'",
                      path, *language, build->target, build->language);
    strings_free(languages);
    return ok;
}

static void add_crash(ReproJob *repro, const char *path, CrashRecord *crash)
{
    FoundCrash *found = NULL;
    array_each (entry, repro->found_crashes)
        if (entry->best.bucket == crash->bucket)
            found = entry;
    if (!found) {
        arrput(repro->found_crashes, ((FoundCrash){*crash, json_array()}));
        found = &arrlast(repro->found_crashes);
    } else if (crash_is_better(crash, &found->best)) {
        crash_record_free(&found->best);
        found->best = *crash;
    } else {
        crash_record_free(crash);
    }
    json_array_append_new(found->files, json_text(path));
}

static bool is_syntax_error(const ReproJob *repro, const char *exception)
{
    Match match;
    return language_classify(&repro->language, text_of(exception), &match) == ERROR_SYNTAX;
}

/* An interpreter may take a NUL for the end of its script, and so run nothing of UTF-16. */
static void note_no_crash(ReproJob *repro, const Script *script, const char *exception)
{
    const char *path = script->path;
    int length = (int)strcspn(exception, "\n");
    const Build *build = repro->build;
    Error reason;
    bool is_text = encoding_check_text(text_of_buffer(&script->text), &reason);
    if (is_text && !is_syntax_error(repro, exception)) {
        json_array_append_new(repro->harmless, json_text(path));
        log_line(LOG_PROGRESS, "%s: no crash%s%.*s", path, length > 0 ? "; it raised " : "", length,
                 exception);
        return;
    }
    if (repro->rejected++ > 0)
        log_line(LOG_WARNING, "%s", repro->rejection.message);
    if (!is_text)
        fail(&repro->rejection, "%s %s, and does not crash as it is", path, reason.message);
    else
        fail(&repro->rejection, "%s is not in the language of %s %s, which is %s: %.*s", path,
             build->target, build->version, build->language, length, exception);
}

/* Each is compiled for the first script that a plain run finds nothing in. */
static void add_optional_variants(ReproJob *repro)
{
    Error error;
    for (VariantId variant = 0; variant < VARIANT_COUNT && !repro->has_optional_variants; variant++)
        if (build_awaits_variant(repro->build, variant) &&
            !target_add_variant(repro->build, variant, &error))
            target_note_missing_variant(repro->build, variant, &error);
    repro->has_optional_variants = true;
}

/* An interpreter that cannot raise when memory is short would otherwise make a bug of every script
 * that raises, and so of every fix. */
static bool shows_in_any_script(ReproJob *repro, const CrashRecord *crash)
{
    ReplayOptions options =
        replay_options(&crash->reproducer.options, repro->options.budget.milliseconds);
    CrashRecord usual = {0};
    bool shows =
        oracle_of(&options.run)->experiment.refusals > 0 && repro->language.ordinary.size > 0 &&
        replayer_run(triage_replayer(repro->triage), repro->language.ordinary, options, &usual);
    crash_record_free(&usual);
    if (shows) {
        AUTO_FREE char *title = crash_title(crash);
        log_line(LOG_PROGRESS, "left out, since ordinary scripts show it too: %s, with %s", title,
                 crash->needs[0]);
    }
    return shows;
}

/* Of a script that does not compile, the only question is whose fault that is. */
static TriageResult *ask_other_oracles(ReproJob *repro, const RawCrash *raw, bool compiles)
{
    TriageResult *all = NULL;
    TriageOptions options = repro->options;
    options.budget.tries = 1;
    if (compiles)
        add_optional_variants(repro);
    for (const Oracle *const *oracle = ORACLES; *oracle; oracle++) {
        if (*oracle == &CRASH_ORACLE || !oracle_is_ready(*oracle, repro->build) ||
            (!compiles && *oracle != &INTERNAL_ORACLE))
            continue;
        AUTO_ARRAY TriageResult *results = triage_suspect(repro->triage, *oracle, raw, &options);
        array_each (result, results) {
            bool is_known = false;
            array_each (earlier, all)
                is_known |= earlier->bucket == result->bucket;
            if (is_known || result->crash.reproduced == 0 ||
                shows_in_any_script(repro, &result->crash))
                crash_record_free(&result->crash);
            else
                arrput(all, *result);
        }
    }
    return all;
}

static bool triage_script(ReproJob *repro, const Script *script, Error *error)
{
    Replayer *replayer = triage_replayer(repro->triage);
    RawCrash raw = {text_of_buffer(&script->text)};
    TriageResult plain = triage_crash(repro->triage, &raw, &repro->options);
    const Run *run = replayer_last_run(replayer, VARIANT_SANITIZED);
    AUTO_FREE char *exception =
        string_copy(run->outcome == OUTCOME_RAISED ? buffer_string(&run->error) : "");
    AUTO_ARRAY TriageResult *results = NULL;
    if (plain.crash.kind)
        arrput(results, plain);
    else
        results = ask_other_oracles(repro, &raw, !is_syntax_error(repro, exception));
    array_each (result, results) {
        cause_find(replayer, repro->fast.executor, &result->crash);
        AUTO_FREE char *title = crash_title(&result->crash);
        log_line(LOG_PROGRESS, "%s: crash %s: %s", script->path,
                 crash_id(result->crash.bucket).text, title);
        add_crash(repro, script->path, &result->crash);
    }
    if (!replayer_check(replayer, error))
        return fail_within(error, "cannot run %s", script->path);
    if (!results)
        note_no_crash(repro, script, exception);
    return true;
}

/* The first bucket that has the same cause. */
static uint64_t bug_of(const ReproJob *repro, const CrashRecord *crash)
{
    array_each (entry, repro->found_crashes)
        if (crash->cause.key && entry->best.cause.key == crash->cause.key)
            return entry->best.bucket;
    return crash->bucket;
}

static json_t *files_of(const ReproJob *repro, const Bug *bug)
{
    json_t *files = json_array();
    array_each (entry, repro->found_crashes) {
        for (size_t i = 0;
             bug_of(repro, &entry->best) == bug->id && i < json_array_size(entry->files); i++) {
            json_t *file = json_array_get(entry->files, i);
            size_t at = 0;
            while (at < json_array_size(files) && !json_equal(json_array_get(files, at), file))
                at++;
            if (at == json_array_size(files))
                json_array_append(files, file);
        }
    }
    return files;
}

static json_t *crashes_document(const ReproJob *repro)
{
    AUTO_ARRAY Bucket *buckets = NULL;
    array_each (entry, repro->found_crashes)
        arrput(buckets, ((Bucket){entry->best, bug_of(repro, &entry->best), "new", "",
                                  .hits = json_array_size(entry->files),
                                  .build = facts_of_build(repro->build)}));
    Bug *bugs = bugs_gather(buckets);
    json_t *crashes = json_array();
    /* Twice through the classes, since what is refused comes last. */
    for (size_t place = 0; place < 2 * (size_t)CRASH_CLASS_COUNT; place++) {
        array_each (bug, bugs) {
            if (bug_worst_member(bug)->best.class != crash_class_at(place % CRASH_CLASS_COUNT) ||
                crash_is_refused(&bug->members->best) != (place >= CRASH_CLASS_COUNT))
                continue;
            json_t *crash = bug_document(bug);
            json_object_set_new(crash, "files", files_of(repro, bug));
            json_array_append_new(crashes, crash);
        }
    }
    gathered_bugs_free(bugs);
    return json_pack("{sosO}", "crashes", crashes, "no_crash", repro->harmless);
}

static void print_crashes(const ReproJob *repro)
{
    json_t *document = crashes_document(repro);
    const json_t *crashes = json_object_get(document, "crashes");
    Buffer text = {0};
    if (flag_given(repro->arguments, &JSON_FLAG)) {
        json_print(document, &text);
        fputs(text.data, stdout);
    } else if (json_array_size(crashes) == 0) {
        printf("No crash on %s %s.\n", repro->build->target, repro->build->version);
    }
    for (size_t i = 0; text.size == 0 && i < json_array_size(crashes); i++) {
        fputs(i > 0 ? "\n---\n\n" : "", stdout);
        print_crash_report(json_array_get(crashes, i));
    }
    fflush(stdout);
    buffer_free(&text);
    json_decref(document);
}

static bool open_triage(ReproJob *repro, Error *error)
{
    uint64_t seconds = flag_number(repro->arguments, &TIMEOUT_FLAG, USUAL_SECONDS);
    repro->options.budget = (ReproBudget){TRIES, (uint32_t)seconds * 1000};
    repro->triage = triage_new(repro->build, NULL, NULL);
    if (!language_read_from_build(&repro->language, repro->build, error) ||
        !replayer_check(triage_replayer(repro->triage), error))
        return false;
    runner_open(&repro->fast, repro->build, &repro->language, VARIANT_FAST, NULL);
    if (!flag_given(repro->arguments, &MINIMIZE_FLAG))
        return true;
    Error no_grammar;
    repro->options.minimize_seconds = MINIMIZE_SECONDS;
    if (parser_open(&repro->parser, repro->build->language, &no_grammar))
        repro->options.parser = &repro->parser;
    else
        log_line(LOG_WARNING, "reducing by lines only: %s", no_grammar.message);
    return true;
}

static bool run_scripts(ReproJob *repro, Error *error)
{
    if (!read_scripts(repro, error) || !sandbox_check(error))
        return false;
    repro->build = target_build(repro->arguments->operands[0], error);
    bool ok = repro->build;
    array_each (script, repro->scripts)
        ok = ok && check_extension(repro->build, script->path, error);
    AUTO_STRINGS char **references = NULL;
    ok = ok && against_build(repro->arguments, &references, error) &&
         against_attach(repro->build, references, error) && open_triage(repro, error);
    array_each (script, repro->scripts)
        ok = ok && triage_script(repro, script, error);
    if (ok && repro->rejected < arrlenu(repro->scripts))
        print_crashes(repro);
    return ok;
}

/* A crash is the answer to --check, even if another script was rejected. */
static ExitStatus conclude(const ReproJob *repro, Error *error)
{
    bool has_found = repro->found_crashes && flag_given(repro->arguments, &CHECK_FLAG);
    if (repro->rejected == 0)
        return has_found ? EXIT_FOUND : EXIT_DONE;
    *error = repro->rejection;
    if (has_found)
        log_line(LOG_WARNING, "%s", error->message);
    return has_found ? EXIT_FOUND : EXIT_FAILED;
}

static ExitStatus reproduce(const Arguments *arguments, Error *error)
{
    if (!target_exists(arguments->operands[0], error) || !against_check(arguments, error))
        return EXIT_USAGE;
    if (flag_number(arguments, &TIMEOUT_FLAG, USUAL_SECONDS) > SECONDS_MAX) {
        fail(error, "--timeout can be an hour at most");
        return EXIT_USAGE;
    }
    ReproJob repro = {arguments, .harmless = json_array()};
    ExitStatus status = run_scripts(&repro, error) ? conclude(&repro, error) : EXIT_FAILED;
    array_each (entry, repro.found_crashes) {
        crash_record_free(&entry->best);
        json_decref(entry->files);
    }
    array_each (script, repro.scripts)
        buffer_free(&script->text);
    arrfree(repro.found_crashes);
    arrfree(repro.scripts);
    json_decref(repro.harmless);
    parser_close(&repro.parser);
    runner_close(&repro.fast);
    triage_free(repro.triage);
    language_free(&repro.language);
    build_close(repro.build);
    return status;
}

const Command REPRO_COMMAND = {
    .name = "repro",
    .operands = "TARGET FILE...",
    .least_operands = 2,
    .most_operands = OPERANDS_UNBOUNDED,
    .summary = "Run scripts in the sandbox, and write a report for each crash",
    .details =
        "It needs no campaign and changes no file. A script that does not crash is shown to\n"
        "the oracles for leaks, undefined behaviour, wrong results and the like. Scripts with\n"
        "one bug get one report. Without --check, the exit status is 0 in any case.\n",
    .example = "specular repro mruby from-the-tracker.rb --minimize",
    .flags = FLAGS(&CHECK_FLAG, &MINIMIZE_FLAG, &AGAINST_FLAG, &JSON_FLAG, &TIMEOUT_FLAG),
    .run = reproduce,
};
