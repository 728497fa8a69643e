/* Undefined behaviour. UBSan goes on after a report, so a run may have many, and a reproducer's
 * site says which is meant: "mrb_str_len_to_integer src/string.c:2339:12". */
#include "proto/crash.h"
#include "worker/oracle/oracle.h"
#include "worker/oracle/steps.h"

#define MARK ": runtime error: "

enum { NEAR_BYTES = 1024 * 1024 };

static const Experiment EXPERIMENT = {.flags = EXPERIMENT_SANITIZER};

typedef struct {
    CrashRecord crash;
    char *site;
} Finding;

/* A report goes on until the next line with the mark. */
static Text take_report(Text *rest)
{
    Text report = {rest->bytes, 0};
    for (Text ahead = *rest; ahead.size > 0; *rest = ahead) {
        if (text_contains(text_split(&ahead, '\n'), text_of(MARK)) && report.size > 0)
            break;
        report.size = (size_t)(ahead.bytes - report.bytes);
    }
    return report;
}

/* These do what is meant: adding 0 to a null pointer, and stepping back by an unsigned number. No
 * flag leaves out either alone. */
static bool is_noise(const CrashRecord *crash)
{
    const char *from = strstr(buffer_string(&crash->report), " 0x");
    const char *to = from ? strstr(from, " overflowed to 0x") : NULL;
    if (!to)
        return strcmp(crash->kind, "nullptr-with-offset") == 0;
    uint64_t step = strtoull(from, NULL, 16) - strtoull(strstr(to, "0x"), NULL, 16);
    return MIN(step, -step) < NEAR_BYTES;
}

static Finding *read_findings(Replayer *replayer, const Run *run)
{
    Finding *findings = NULL;
    for (Text rest = text_of_buffer(&run->reports); rest.size > 0;) {
        Text report = take_report(&rest);
        CrashRecord crash = {0};
        if (text_contains(report, text_of(MARK)) &&
            report_read_text(replayer_reader(replayer), report, &crash) && crash.frames &&
            !is_noise(&crash)) {
            const char *place = buffer_string(&crash.report);
            char *site =
                string_format("%s %.*s", crash.frames[0], (int)strcspn(place, " ") - 1, place);
            arrput(findings, ((Finding){crash, site}));
        } else {
            crash_record_free(&crash);
        }
    }
    return findings;
}

static void findings_free(Finding *findings)
{
    array_each (finding, findings) {
        crash_record_free(&finding->crash);
        free(finding->site);
    }
    arrfree(findings);
}

static Finding *run_script(Replayer *replayer, Text script, ReplayOptions options)
{
    options.skips_shutdown = true;
    return read_findings(replayer, replayer_execute(replayer, script, options, EXPERIMENT));
}

static void judge(Screen *screen, const Program *program, const Run *run)
{
    (void)program;
    Finding *findings = read_findings(screen->replayer, run);
    array_each (finding, findings)
        screen_suspect(screen, finding->crash.bucket, finding->site);
    findings_free(findings);
}

/* UBSan reports a place once in a process, so what start-up trips is never seen here. What
 * compiling any script trips is left out too. */
static char **find_sites(Replayer *replayer, Text script, ReplayOptions options)
{
    const char *wanted = run_options_site(&options.run);
    Finding *usual = run_script(replayer, NO_TEXT, options);
    Finding *findings = run_script(replayer, script, options);
    char **sites = NULL;
    array_each (finding, findings) {
        bool is_wanted = !*wanted || strcmp(finding->site, wanted) == 0;
        array_each (other, usual)
            is_wanted &= strcmp(finding->site, other->site) != 0;
        if (is_wanted)
            arrput(sites, string_copy(finding->site));
    }
    findings_free(findings);
    findings_free(usual);
    return sites;
}

/* In another build, the function's lines may have moved. Their columns then tell them apart. */
static int likeness(const char *site, const char *other)
{
    if (strncmp(site, other, strcspn(site, " ") + 1) != 0)
        return 0;
    const char *column = strrchr(site, ':'), *other_column = strrchr(other, ':');
    return 1 + (column && other_column && strcmp(column, other_column) == 0) +
           (strcmp(site, other) == 0);
}

static bool replay(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash)
{
    const char *site = run_options_site(&options.run);
    Finding *findings = run_script(replayer, script, options), *chosen = NULL;
    array_each (finding, findings)
        if (likeness(site, finding->site) > (chosen ? likeness(site, chosen->site) : 0))
            chosen = finding;
    if (chosen) {
        *crash = chosen->crash;
        chosen->crash = (CrashRecord){0};
        steps_write_for_sanitizer(crash, replayer_build(replayer), "-fsanitize=undefined",
                                  "UBSAN_OPTIONS=print_stacktrace=1");
    }
    findings_free(findings);
    return crash->kind;
}

const Oracle UBSAN_ORACLE = {
    .name = "ubsan",
    .screening_variant = VARIANT_UBSAN,
    .replaying_variant = VARIANT_UBSAN,
    .share = 0.1,
    .slowdown = 4,
    .experiment.flags = EXPERIMENT_SANITIZER,
    .wanted_traits = TRAIT_EXTREME_VALUES,
    .judge = judge,
    .find_sites = find_sites,
    .replay = replay,
};
