/* What a language's outcome.ini, and the [differences] of its language.ini and dialect, say about
 * comparing results. docs/reference/outcome-ini.md has the format. */
#pragma once

#include "worker/language/language.h"

typedef struct {
    const Language *language;
    Config config;  /* the lines of a key are joined into its first entry */
    Buffer printer; /* the script that records values */
    Text comment, continues, prefixes, declares, binds, evaluators;
    /* String lists, from [differences]. */
    char **unspecified, **verbatim, **inputs, **results, **errors, **internal, **known;
    char **unoptimized_arguments, **unoptimized_statements;
} OutcomeRules;

/* The language must outlive the rules. Free them even after a failure. */
bool outcome_rules_read(OutcomeRules *rules, const Language *language, Error *error);
void outcome_rules_free(OutcomeRules *rules);

/* False for a language that does not say how to print a value. */
static inline bool rules_exist(const OutcomeRules *rules)
{
    return rules->printer.size > 0;
}

/* Empty if the key is missing. */
Text rules_get(const OutcomeRules *rules, const char *section, const char *key);
/* Whether a text matches one of a list of fnmatch patterns. */
bool rules_match(char **patterns, Text text);
