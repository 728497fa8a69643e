#include "worker/bisect/bisect.h"

#include <mbedtls/base64.h>

#include "cli/against.h"
#include "cli/crash_list.h"
#include "common/containers.h"
#include "common/encoding.h"
#include "common/log.h"
#include "proto/crash.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/oracle/oracle.h"
#include "worker/target/cache.h"
#include "worker/target/repository.h"
#include "worker/target/target.h"

enum { SECONDS_MAX = 3600 };

static const Flag GOOD_FLAG = {"--good", FLAG_TEXT, "REF",
                               "a commit on which the script does not crash"};
static const Flag BAD_FLAG = {"--bad", FLAG_TEXT, "REF", "a commit on which it does"};
static const Flag TIMEOUT_FLAG = {"--timeout", FLAG_DURATION, "DURATION",
                                  "after which a script counts as a hang (default: 10s)"};

typedef struct {
    char *key; /* a commit */
    Verdict value;
} Judged;

typedef struct {
    const Arguments *arguments;
    const json_t *crash; /* NULL for a file */
    char *target, *origin, *ref;
    Buffer script;
    Trial trial;
    char **references;             /* the folders of their builds */
    Judged *judged[VARIANT_COUNT]; /* hash maps */
    Bisect bisect;
    /* Each may be NULL. The first two are the flags'; `own` is the crash's, or the target's. */
    char *good, *bad, *head, *own;
} BisectJob;

static Verdict judge(void *context, const char *commit)
{
    static const char *const words[] = {
        [VERDICT_CRASHES] = "crashes", [VERDICT_CLEAN] = "clean", [VERDICT_SKIPPED] = "skipped"};
    BisectJob *job = context;
    Judged **judged = &job->judged[job->trial.variant];
    if (!*judged)
        sh_new_strdup(*judged);
    if (shgeti(*judged, commit) >= 0)
        return shget(*judged, commit);
    Error seen;
    Build *build = target_build_variant_at(job->target, commit, job->trial.variant, &seen);
    Verdict verdict = build && against_attach(build, job->references, &seen)
                          ? judge_build(build, &job->trial, NULL, &seen)
                          : VERDICT_SKIPPED;
    build_close(build);
    AUTO_FREE char *subject = repository_subject(job->origin, commit);
    log_line(LOG_PROGRESS, "%.12s (%s): %s: %s", commit, subject, words[verdict], seen.message);
    shput(*judged, commit, verdict);
    return verdict;
}

static bool is_judged(BisectJob *job, const char *commit, Verdict verdict)
{
    return commit && judge(job, commit) == verdict;
}

/* The stock variant has no driver, which may not fit the source, and has a heap of its own. If it
 * does not crash either, it is taken only where the other does not even build. */
static const char *find_crashing(BisectJob *job, const char *first, const char *second)
{
    VariantId usual = job->trial.variant, variants[] = {usual, VARIANT_STOCK};
    bool builds = false;
    bool is_plain = oracle_of(&job->trial.run) == &CRASH_ORACLE;
    for (size_t i = 0; i < (is_plain ? COUNT_OF(variants) : 1); i++) {
        job->trial.variant = variants[i];
        if (is_judged(job, first, VERDICT_CRASHES))
            return first;
        if (is_judged(job, second, VERDICT_CRASHES))
            return second;
        builds |= i == 0 &&
                  (is_judged(job, first, VERDICT_CLEAN) || is_judged(job, second, VERDICT_CLEAN));
    }
    job->trial.variant = builds || !is_plain ? usual : VARIANT_STOCK;
    return NULL;
}

static bool check_clean(BisectJob *job, const char *commit, Error *error)
{
    Verdict verdict = judge(job, commit);
    return verdict == VERDICT_CLEAN ||
           fail(error, "the script %s on %.12s; name another commit with --good",
                verdict == VERDICT_CRASHES ? "also crashes" : "cannot be judged", commit);
}

/* As in `git bisect`, someone who looks for a fix may well call the older commit good. */
static bool search_from_bad(BisectJob *job, Error *error)
{
    const char *crashing = find_crashing(job, job->bad, job->good);
    if (!crashing)
        return fail(error, "the script %s on %.12s; name another commit with --bad",
                    is_judged(job, job->bad, VERDICT_CLEAN) ? "does not crash" : "cannot be judged",
                    job->bad);
    const char *clean = crashing == job->bad ? job->good : job->bad;
    if (!clean)
        bisect_cause(&job->bisect, crashing, NULL);
    else if (check_clean(job, clean, error))
        bisect_between(&job->bisect, crashing, clean);
    else
        return false;
    return true;
}

static bool search_from_good(BisectJob *job, Error *error)
{
    const char *crashing = job->crash ? find_crashing(job, job->own, job->head)
                                      : find_crashing(job, job->head, job->own);
    if (!check_clean(job, job->good, error))
        return false;
    if (crashing)
        bisect_between(&job->bisect, crashing, job->good);
    else
        bisect_earlier_fix(&job->bisect, job->good);
    return true;
}

static bool search_unaided(BisectJob *job, Error *error)
{
    const char *crashing = find_crashing(job, job->own, job->head);
    const char *clean = is_judged(job, job->head, VERDICT_CLEAN)  ? job->head
                        : is_judged(job, job->own, VERDICT_CLEAN) ? job->own
                                                                  : NULL;
    if (crashing && clean)
        bisect_between(&job->bisect, crashing, clean);
    else if (crashing)
        bisect_cause(&job->bisect, crashing, NULL);
    else if (clean)
        bisect_earlier_fix(&job->bisect, clean);
    return crashing || clean ||
           fail(error, "the latest commit cannot be judged; name one that can with --bad");
}

static bool fetch_flag(const BisectJob *job, const Flag *flag, char **commit, Error *error)
{
    const char *ref = flag_text(job->arguments, flag);
    *commit = ref ? repository_fetch(job->origin, ref, error) : NULL;
    return !ref || *commit || fail_within(error, "%s", flag->name);
}

/* A target on a tag has no branch of its own to look for a fix on. */
static bool fetch_head(BisectJob *job, Error *error)
{
    job->head = repository_fetch(job->origin, job->ref, error);
    if (!job->head || !job->ref)
        return job->head;
    Error none;
    AUTO_FREE char *branch = string_format("refs/heads/%s", job->ref);
    AUTO_FREE char *tip = repository_ask(job->origin, GIT_WORDS("show-ref", branch), &none);
    char *latest = tip ? NULL : repository_fetch(job->origin, NULL, &none);
    if (latest && bisect_is_ancestor(&job->bisect, job->head, latest)) {
        free(job->head);
        job->head = latest;
    } else {
        free(latest);
    }
    return true;
}

static bool search(BisectJob *job, Error *error)
{
    if (!fetch_flag(job, &GOOD_FLAG, &job->good, error) ||
        !fetch_flag(job, &BAD_FLAG, &job->bad, error))
        return false;
    if (job->bad)
        return search_from_bad(job, error);
    return fetch_head(job, error) &&
           (job->good ? search_from_good(job, error) : search_unaided(job, error));
}

static const char *direction_of(const Bisect *bisect)
{
    return bisect->is_fix ? "fixed" : "introduced";
}

static void print_json(const Bisect *bisect, const char *subject)
{
    const JsonMember members[] = {
        {"commit", subject ? json_text(bisect->commit) : json_null()},
        {"subject", subject ? json_text(subject) : json_null()},
        {"direction", json_text(direction_of(bisect))},
        {"skipped", json_texts(bisect->skipped)},
        {"candidates", json_texts(bisect->candidates)},
        {"reason", subject ? json_null() : json_text(bisect->reason.message)},
        {0},
    };
    json_auto_t *document = json_members(members);
    AUTO_BUFFER Buffer text = {0};
    json_print(document, &text);
    fputs(text.data, stdout);
}

/* The answer stands even if the campaign cannot be told. */
static void tell_campaign(const BisectJob *job, const char *subject)
{
    const Bisect *bisect = &job->bisect;
    Error error;
    AUTO_FREE char *part = string_format("crashes/%s/bisection", member_text(job->crash, "id"));
    json_auto_t *body = json_pack("{sssoso}", "direction", direction_of(bisect), "commit",
                                  json_text(bisect->commit), "subject", json_text(subject));
    json_auto_t *reply =
        post_part(job->arguments, member_text(job->crash, "campaign"), part, body, &error);
    if (!reply)
        log_line(LOG_WARNING, "the crash's report will not name the commit: %s", error.message);
}

static bool conclude(const BisectJob *job, Error *error)
{
    const Bisect *bisect = &job->bisect;
    if (bisect->state == BISECT_FAILED)
        return fail(error, "%s", bisect->reason.message);
    AUTO_FREE char *subject =
        bisect->commit ? repository_subject(job->origin, bisect->commit) : NULL;
    if (subject && job->crash)
        tell_campaign(job, subject);
    if (flag_given(job->arguments, &JSON_FLAG))
        print_json(bisect, subject);
    else if (subject)
        printf("The crash was %s by commit %s: %s\n", direction_of(bisect), bisect->commit,
               subject);
    fflush(stdout);
    return subject || fail(error, "cannot name the commit that %s the crash: %s",
                           direction_of(bisect), bisect->reason.message);
}

static void take_script(Buffer *script, const json_t *crash)
{
    Text base64 = text_of(member_text(crash, "script_base64"));
    if (base64.size == 0) {
        buffer_add_string(script, member_text(crash, "script"));
        return;
    }
    size_t size = 0;
    AUTO_FREE unsigned char *bytes = allocate(base64.size);
    mbedtls_base64_decode(bytes, base64.size, &size, (const unsigned char *)base64.bytes,
                          base64.size);
    buffer_add(script, bytes, size);
}

static void take_crash(BisectJob *job, const json_t *crash)
{
    const json_t *best = json_array_get(json_object_get(crash, "reproducers"), 0);
    const char *commit = member_text(crash, "commit");
    const json_t *options = json_object_get(best, "options");
    job->crash = crash;
    job->target = target_pin(member_text(crash, "target"), member_text(crash, "version"));
    job->own = *commit ? string_copy(commit) : NULL;
    take_script(&job->script, crash);
    job->trial.run =
        (RunOptions){(char *)member_text(options, "variant"),
                     (char *)member_text(options, "oracle"), (char *)member_text(options, "site")};
    job->trial.variant = replay_options(&job->trial.run, 0).variant;
    for (CrashClass class = 0; class < CRASH_CLASS_COUNT; class ++) {
        if (strcmp(crash_class_name(class), member_text(crash, "class")) == 0) {
            job->trial.class = class;
            job->trial.has_class = true;
        }
    }
}

static bool take_operands(BisectJob *job, json_t **crashes, Error *error)
{
    const char **operands = job->arguments->operands;
    if (arrlen(operands) > 1) {
        job->target = string_copy(operands[0]);
        job->own = target_commit(job->target);
        return encoding_read_file(operands[1], CRASH_SCRIPT_SIZE_MAX, &job->script, error);
    }
    *crashes = read_all_crashes(job->arguments, error);
    const json_t *crash = *crashes ? find_crash(*crashes, operands[0], error) : NULL;
    if (crash)
        take_crash(job, crash);
    return crash;
}

/* A wrong result's site names the interpreters that it was found against. */
static bool take_references(BisectJob *job, Error *error)
{
    RunOptions *options = &job->trial.run;
    bool is_given = flag_given(job->arguments, &AGAINST_FLAG);
    if (is_given && !job->crash) {
        *options = (RunOptions){.oracle = (char *)AGAINST_ORACLE.name};
        job->trial.variant = AGAINST_ORACLE.replaying_variant;
    }
    if (oracle_of(options) != &AGAINST_ORACLE)
        return !is_given || fail(error, "this crash was not found with --against, and needs none");
    if (is_given)
        return against_build(job->arguments, &job->references, error);
    for (Text rest = text_of(run_options_site(options)); rest.size > 0;) {
        Text version = text_split(&rest, ',');
        AUTO_FREE char *name = text_copy(text_split(&version, '@'));
        AUTO_FREE char *wanted = text_copy(version), *pin = target_pin(name, wanted);
        if (!against_build_named(pin, &job->references, error))
            return fail(error, "%s; name another with --against", error->message);
    }
    return true;
}

static bool check_usage(const Arguments *arguments, Error *error)
{
    const char *first = arguments->operands[0];
    if (flag_number(arguments, &TIMEOUT_FLAG, 0) > SECONDS_MAX)
        return fail(error, "--timeout can be an hour at most");
    if (!against_check(arguments, error))
        return false;
    if (arrlen(arguments->operands) > 1)
        return target_exists(first, error);
    return crash_id_parse(first, &(uint64_t){0}) ||
           fail(error, "'%s' is no crash's id; give one, or else a target and a script", first);
}

static ExitStatus bisect(const Arguments *arguments, Error *error)
{
    if (!check_usage(arguments, error))
        return EXIT_USAGE;
    uint64_t seconds = flag_number(arguments, &TIMEOUT_FLAG, TRIAL_MILLISECONDS / 1000);
    BisectJob job = {arguments, .trial = {.variant = VARIANT_SANITIZED, (uint32_t)seconds * 1000}};
    json_auto_t *crashes = NULL;
    bool ok = take_operands(&job, &crashes, error) &&
              target_repository(job.target, &job.origin, &job.ref, error) && sandbox_check(error) &&
              take_references(&job, error);
    job.trial.script = text_of_buffer(&job.script);
    job.bisect = (Bisect){job.origin, judge, &job};
    cache_make_transient();
    ok = ok && search(&job, error) && conclude(&job, error);
    char *strings[] = {job.target, job.origin, job.ref, job.good, job.bad, job.head, job.own};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free(strings[i]);
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++)
        shfree(job.judged[variant]);
    strings_free(job.references);
    bisect_free(&job.bisect);
    buffer_free(&job.script);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const Command BISECT_COMMAND = {
    .name = "bisect",
    .operands = "ID|TARGET [FILE]",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "Find the commit that brought a crash, or the one that fixed it",
    .details =
        "It takes a campaign's crash, or a target from git and a script. If the script still\n"
        "crashes on the latest commit, it looks for the cause, and otherwise for the fix.\n"
        "--bad alone always asks for the cause. Commits that do not build are skipped,\n"
        "and it fails rather than name a commit that it is not sure of.\n",
    .example = "specular bisect mine crash.rb --good v2.1",
    .flags = FLAGS(&GOOD_FLAG, &BAD_FLAG, &AGAINST_FLAG, &TIMEOUT_FLAG, &JSON_FLAG, READER_FLAGS),
    .run = bisect,
};
