#include "worker/triage/needs.h"

#include "common/strlist.h"
#include "worker/oracle/steps.h"
#include "worker/triage/compare.h"
#include "worker/triage/repro.h"

struct NeedTrial {
    const NeedRule *rule;
    Build build; /* it borrows all but the sanitized variant's environment */
    Replayer *replayer;
};

void need_trials_free(NeedTrial **trials)
{
    array_each (trial, trials) {
        replayer_free((*trial)->replayer);
        strings_free((*trial)->build.variants[VARIANT_SANITIZED].environment);
        free(*trial);
    }
    arrfree(trials);
}

static Replayer *replayer_without(Triage *triage, const NeedRule *rule)
{
    array_each (trial, triage->need_trials)
        if ((*trial)->rule == rule)
            return (*trial)->replayer;
    NeedTrial *trial = allocate(sizeof *trial);
    *trial = (NeedTrial){rule, *triage->build};
    char **environment = NULL;
    strlist_add(&environment, "%s", rule->off_switch);
    array_each (setting, triage->build->variants[VARIANT_SANITIZED].environment)
        if (strncmp(*setting, rule->off_switch, strcspn(rule->off_switch, "=") + 1) != 0)
            strlist_add(&environment, "%s", *setting);
    trial->build.variants[VARIANT_SANITIZED].environment = environment;
    trial->replayer = replayer_new(&trial->build, NULL);
    arrput(triage->need_trials, trial);
    return trial->replayer;
}

bool need_is_about_assertions(const char *need)
{
    return strcasestr(need, "assert") || strcasestr(need, "debug") || strcasestr(need, "panic");
}

static bool crashes_without(Repro *repro, const NeedRule *rule)
{
    CrashRecord crash;
    bool crashes = replayer_run(replayer_without(repro->triage, rule), repro_script(repro),
                                repro_options(repro, VARIANT_SANITIZED), &crash) &&
                   crash_is_confirmed_by(repro->triage->build, &repro->crash, &crash);
    crash_record_free(&crash);
    return crashes;
}

/* What is compiled in cannot be tried without. But an assertion needs assertions and nothing else
 * does, and what lets ASan see more is of no use to an assertion or a leak. */
static bool is_needed(Repro *repro, const char *need)
{
    CrashClass class = repro->crash.class;
    const NeedRule *rule = crash_rules_find_need(&repro->triage->build->crash_rules, need);
    if (need_is_about_assertions(need))
        return class == CRASH_ASSERTION;
    if (rule && rule->off_switch && repro->variant == VARIANT_SANITIZED && class != CRASH_LEAK &&
        !replayer_is_hurried(repro->triage->replayer))
        return !crashes_without(repro, rule);
    if (rule && rule->off_switch &&
        strlist_contain(repro->triage->build->variants[repro->variant].environment,
                        rule->off_switch))
        return false;
    return class != CRASH_ASSERTION && (repro_is_plain(repro) || class < CRASH_NULL_DEREFERENCE ||
                                        repro->variant == VARIANT_STRESS);
}

void find_needs(Repro *repro)
{
    const Build *build = repro->triage->build;
    CrashRecord *crash = &repro->crash;
    bool has_them = repro->variant == VARIANT_SANITIZED || repro->variant == VARIANT_STRESS;
    bool is_crash = crash->class <= CRASH_UNDEFINED_BEHAVIOUR;
    array_each (need, build->crash_rules.needs)
        if (has_them && is_crash && !strlist_contain(crash->needs, *need) &&
            is_needed(repro, *need))
            strlist_add(&crash->needs, "%s", *need);
    if (crash->needs || !repro_is_plain(repro))
        return;
    if (!build_has_guard_pages(build)) {
        strlist_add(&crash->needs, "the sanitized build, with Specular's driver");
        return;
    }
    strlist_add(&crash->needs, "a checking malloc, as of ASan or valgrind");
    steps_write(crash, build, "Run it with a malloc that checks:", "valgrind");
}
