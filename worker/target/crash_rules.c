#include "worker/target/crash_rules.h"

#include <fnmatch.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "common/text.h"
#include "proto/records.h"
#include "worker/target/manifest.h"

static const char *const SUBJECTS[] = {
    [REFUSAL_BY_SCRIPT] = "script", [REFUSAL_BY_FRAME] = "frame", [REFUSAL_BY_CLASS] = "class"};

static bool names_a_class(const char *pattern)
{
    for (CrashClass class = 0; class < CRASH_CLASS_COUNT; class ++)
        if (fnmatch(pattern, crash_class_name(class), 0) == 0)
            return true;
    return false;
}

static bool read_condition(RefusalRule *rule, const char *word, Error *error)
{
    Text patterns = text_of(word + (*word == '!'));
    size_t subject = text_index(text_split(&patterns, ':'), SUBJECTS, COUNT_OF(SUBJECTS));
    arrput(rule->conditions, ((RefusalCondition){(RefusalSubject)subject, *word == '!'}));
    RefusalCondition *condition = &arrlast(rule->conditions);
    strlist_split(&condition->patterns, patterns.bytes, "|");
    if (subject == COUNT_OF(SUBJECTS) || !condition->patterns)
        return fail(error, "'%s' is not 'script:', 'frame:' or 'class:' with a pattern", word);
    array_each (pattern, condition->patterns)
        if (subject == REFUSAL_BY_CLASS && !names_a_class(*pattern))
            return fail(error, "there is no class '%s'; see docs/reference/buckets.md", *pattern);
    return true;
}

static bool read_refusal(CrashRules *rules, const char *line, Error *error)
{
    const char *mark = manifest_reason(line);
    if (!mark || !mark[1])
        return fail(error, "say what is refused: 'refused = CONDITION...  # reason'");
    AUTO_FREE char *conditions = string_copy_part(line, (size_t)(mark - line));
    AUTO_STRINGS char **words = NULL;
    strlist_split(&words, conditions, BLANKS);
    arrput(rules->refusals, ((RefusalRule){.reason = string_copy(mark + strspn(mark, "# \t"))}));
    array_each (word, words)
        if (!read_condition(&arrlast(rules->refusals), *word, error))
            return false;
    return true;
}

/* Lines without a `needs` before them are left of one that an heir has dropped. */
static void read_need(CrashRules *rules, const ConfigEntry *entry)
{
    if (strcmp(entry->key, "needs") == 0) {
        strlist_add(&rules->needs, "%s", entry->value);
        arrput(rules->need_rules, (NeedRule){string_copy(entry->value)});
    } else if (rules->need_rules && strcmp(entry->key, "needs_setup") == 0) {
        strlist_add(&arrlast(rules->need_rules).setup, "%s", entry->value);
    } else if (rules->need_rules && strcmp(entry->key, "needs_off") == 0) {
        free(arrlast(rules->need_rules).off_switch);
        arrlast(rules->need_rules).off_switch = string_copy(entry->value);
    }
}

bool crash_rules_read(CrashRules *rules, const Config *config, Error *error)
{
    strlist_from_config(&rules->ignored_frames, config, "crashes", "ignored_frames", BLANKS);
    strlist_from_config(&rules->abort_frames, config, "crashes", "abort_frames", BLANKS);
    strlist_from_config(&rules->fatal_messages, config, "crashes", "fatal_messages", "");
    array_each (entry, config->entries) {
        if (config_entry_is(entry, "crashes", NULL))
            read_need(rules, entry);
        if (config_entry_is(entry, "crashes", "refused") &&
            !read_refusal(rules, entry->value, error))
            return config_blame(config, entry, error);
    }
    return true;
}

void crash_rules_free(CrashRules *rules)
{
    array_each (rule, rules->need_rules) {
        free(rule->need);
        free(rule->off_switch);
        strings_free(rule->setup);
    }
    array_each (rule, rules->refusals) {
        array_each (condition, rule->conditions)
            strings_free(condition->patterns);
        arrfree(rule->conditions);
        free(rule->reason);
    }
    arrfree(rules->need_rules);
    arrfree(rules->refusals);
    strings_free(rules->ignored_frames);
    strings_free(rules->abort_frames);
    strings_free(rules->fatal_messages);
    strings_free(rules->needs);
    *rules = (CrashRules){0};
}

const NeedRule *crash_rules_find_need(const CrashRules *rules, const char *need)
{
    array_each (rule, rules->need_rules)
        if (strcmp(rule->need, need) == 0)
            return rule;
    return NULL;
}
