#include "worker/outcome/rules.h"

#include <fnmatch.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/strlist.h"
#include "worker/target/layers.h"

enum { PRINTER_SIZE_MAX = 1024 * 1024, MATCHED_SIZE_MAX = 4096 };

static const ConfigKey KEYS[] = {
    {"outcome", "printer"},
    {"outcome", "note"},
    {"outcome", "trace"},
    {"outcome", "jitter"},
    {"outcome", "function", .repeats = true},
    {"outcome", "again", .repeats = true},
    {"statements", "comment"},
    {"statements", "continues"},
    {"statements", "prefixes"},
    {"statements", "declares"},
    {"statements", "binds"},
    {"statements", "evaluators"},
    {"variables", "helper", .repeats = true},
    {"variables", "literal"},
    {"held", "helper", .repeats = true},
    {"held", "literal"},
    {"method", "helper", .repeats = true},
    {"method", "operators"},
    {"method", "call"},
    {"constants", "item"},
    {"constants", "count"},
    {"locals", "item"},
    {"locals", "count"},
    {"print", NULL, .repeats = true},
    {"assert", NULL, .repeats = true},
    {"differences", "unspecified", .repeats = true},
    {"differences", "verbatim", .repeats = true},
    {"differences", "input", .repeats = true},
    {"differences", "result", .repeats = true},
    {"differences", "missing", .repeats = true},
    {"differences", "limit", .repeats = true},
    {"differences", "internal", .repeats = true},
    {0},
};

/* A line may begin with a bar, which keeps the spaces after it. */
static void join_lines(Config *config)
{
    for (size_t i = 0; i < arrlenu(config->entries); i++) {
        ConfigEntry *entry = &config->entries[i];
        if (entry->value[0] == '|')
            memmove(entry->value, entry->value + 1, strlen(entry->value));
        ConfigEntry *first = (ConfigEntry *)config_find(config, entry->section, entry->key);
        if (first == entry)
            continue;
        char *joined = string_format("%s\n%s", first->value, entry->value);
        free(first->value);
        first->value = joined;
        config_remove_at(config, i--);
    }
}

static void read_differences(OutcomeRules *rules, const Config *config)
{
    strlist_from_config(&rules->unspecified, config, "differences", "unspecified", BLANKS);
    strlist_from_config(&rules->verbatim, config, "differences", "verbatim", BLANKS);
    strlist_from_config(&rules->inputs, config, "differences", "input", "");
    strlist_from_config(&rules->results, config, "differences", "result", "");
    strlist_from_config(&rules->errors, config, "differences", "missing", "");
    strlist_from_config(&rules->errors, config, "differences", "limit", "");
    strlist_from_config(&rules->internal, config, "differences", "internal", "");
    strlist_from_config(&rules->known, config, "differences", "known", "");
    strlist_from_config(&rules->unoptimized_arguments, config, "unoptimized", "argument", "");
    strlist_from_config(&rules->unoptimized_statements, config, "unoptimized", "statement", "");
}

bool outcome_rules_read(OutcomeRules *rules, const Language *language, Error *error)
{
    *rules = (OutcomeRules){language};
    AUTO_FREE char *path = string_format("%s/" OUTCOME_FILE, language->folder);
    if (!file_exists(path))
        return true;
    if (!config_read(&rules->config, path, KEYS, error))
        return false;
    read_differences(rules, &rules->config);
    read_differences(rules, &language->config);
    join_lines(&rules->config);
    rules->comment = rules_get(rules, "statements", "comment");
    rules->continues = rules_get(rules, "statements", "continues");
    rules->prefixes = rules_get(rules, "statements", "prefixes");
    rules->declares = rules_get(rules, "statements", "declares");
    rules->binds = rules_get(rules, "statements", "binds");
    rules->evaluators = rules_get(rules, "statements", "evaluators");
    Text printer = rules_get(rules, "outcome", "printer");
    if (printer.size == 0)
        return true;
    static const char *const needed[] = {"note", "trace", "jitter"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (rules_get(rules, "outcome", needed[i]).size == 0)
            return fail(error, "%s: [outcome] has a printer, and so needs '%s'", path, needed[i]);
    AUTO_FREE char *printer_path = string_format("%s/%s", language->folder, printer.bytes);
    return file_read_source(printer_path, PRINTER_SIZE_MAX, &rules->printer, error);
}

void outcome_rules_free(OutcomeRules *rules)
{
    char **lists[] = {rules->unspecified,
                      rules->verbatim,
                      rules->inputs,
                      rules->results,
                      rules->errors,
                      rules->internal,
                      rules->known,
                      rules->unoptimized_arguments,
                      rules->unoptimized_statements};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        strings_free(lists[i]);
    config_free(&rules->config);
    buffer_free(&rules->printer);
    *rules = (OutcomeRules){0};
}

Text rules_get(const OutcomeRules *rules, const char *section, const char *key)
{
    const char *value = config_get(&rules->config, section, key);
    return value ? text_of(value) : NO_TEXT;
}

bool rules_match(char **patterns, Text text)
{
    char string[MATCHED_SIZE_MAX + 1];
    size_t size = MIN(text.size, MATCHED_SIZE_MAX);
    if (!patterns)
        return false;
    memcpy(string, text.bytes, size);
    string[size] = '\0';
    array_each (pattern, patterns)
        if (fnmatch(*pattern, string, FNM_NOESCAPE) == 0)
            return true;
    return false;
}
