#include "worker/triage/renamed.h"

#include "proto/crash.h"
#include "worker/target/edge_lines.h"

static bool share_function(const char *site, const char *other)
{
    size_t size = strcspn(site, " ");
    return size == strcspn(other, " ") && memcmp(site, other, size) == 0;
}

static bool has_function(const Build *build, const char *site)
{
    EdgeLines lines;
    bool has = false;
    edge_lines_read(&lines, build->folder);
    array_each (place, lines.places)
        has = has || share_function(site, place->function);
    edge_lines_free(&lines);
    return has;
}

CrashRecord triage_renamed(Triage *triage, const CrashRecord *crash, char **other_sites,
                           const TriageOptions *options)
{
    const Oracle *oracle = oracle_of(&crash->reproducer.options);
    const char *site = run_options_site(&crash->reproducer.options);
    CrashRecord found = {0};
    if (!oracle || !*site || crash->class == CRASH_WRONG_RESULT ||
        has_function(replayer_build(triage_replayer(triage)), site))
        return found;
    RawCrash raw = {text_of_buffer(&crash->reproducer.script)};
    AUTO_ARRAY TriageResult *results = triage_suspect(triage, oracle, &raw, options);
    array_each (result, results) {
        bool fits = !found.kind && strcmp(result->crash.kind, crash->kind) == 0;
        array_each (other, other_sites)
            fits &= !share_function(*other, run_options_site(&result->crash.reproducer.options));
        if (fits)
            found = result->crash;
        else
            crash_record_free(&result->crash);
    }
    return found;
}
