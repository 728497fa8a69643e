/* What a target's [crashes] section says. All lists are growable arrays. */
#pragma once

#include "common/config.h"

/* What the lines after a `needs` say of it. */
typedef struct {
    char *need;
    char *off_switch; /* NAME=VALUE, with which the sanitized variant runs without it; or NULL */
    char **setup;     /* shell commands that give it to a maintainer's build */
} NeedRule;

typedef enum { REFUSAL_BY_SCRIPT, REFUSAL_BY_FRAME, REFUSAL_BY_CLASS } RefusalSubject;

typedef struct {
    RefusalSubject subject;
    bool is_negated;
    char **patterns; /* for fnmatch; any may match */
} RefusalCondition;

/* A kind of report that the interpreter's maintainers do not want. */
typedef struct {
    RefusalCondition *conditions; /* all must hold */
    char *reason;
} RefusalRule;

typedef struct {
    char **ignored_frames; /* fnmatch patterns of functions that never identify a crash */
    char **abort_frames;   /* the same, of functions whose purpose is to abort */
    char **fatal_messages; /* the same, of the whole line with which the interpreter gives up */
    char **needs;          /* how the sanitized binary sees more than the stock one */
    NeedRule *need_rules;
    RefusalRule *refusals;
} CrashRules;

/* Free the rules even after a failure. */
bool crash_rules_read(CrashRules *rules, const Config *config, Error *error);
void crash_rules_free(CrashRules *rules);
/* NULL if it is not one of the target's. */
const NeedRule *crash_rules_find_need(const CrashRules *rules, const char *need);
