/* From a script that crashed to a report: reproduce, minimize, confirm. Campaigns, `repro` and
 * `retarget` all call triage_crash(). Not thread-safe. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/language/parser.h"
#include "worker/oracle/oracle.h"
#include "worker/triage/history.h"
#include "worker/triage/raw_crash.h"

typedef struct Triage Triage;

/* `state` is NULL outside a campaign, and `stop` may be. All must outlive the triage. */
Triage *triage_new(const Build *build, FuzzState *state, const atomic_bool *stop);
void triage_free(Triage *triage);
/* For reading reports, and for whether the variants are there and work. */
Replayer *triage_replayer(const Triage *triage);
/* The executions since the last call. */
uint64_t triage_take_execs(Triage *triage);

typedef struct {
    uint32_t tries;         /* on the first variant; with more than one, the other is tried too */
    uint32_t milliseconds;  /* for a run, after which it is a hang */
    bool has_filled_memory; /* in another run, so a hang means only that memory is slow to fill */
} ReproBudget;

/* What to try if the script alone does not crash. */
typedef enum {
    SEARCH_NONE,
    SEARCH_CHEAP, /* more time, and the prelude; failing that, the crash is reported as flaky */
    SEARCH_FULL,  /* before that, also the programs that ran earlier, and the stock variant */
} Search;

/* Whether a bucket that has a reproducer gets another. Each thread makes only a few. */
typedef enum {
    REPORT_ALWAYS,
    REPORT_IF_NEW,
    REPORT_IF_IMPROVABLE,
    REPORT_IF_PLAINER, /* its reproducer carries the prelude, which this one may do without */
} ReportPolicy;

typedef struct {
    ReproBudget budget;
    uint32_t minimize_seconds; /* 0 leaves the script as it is */
    Parser *parser;            /* optional: for minimizing a script that has no program */
    Search search;
    ReportPolicy policy;
    bool may_have_own_cause; /* so its bucket is new if only causes from elsewhere have hit that */
    bool keeps_program;
} TriageOptions;

typedef struct {
    uint64_t bucket;   /* 0 if it did not crash */
    CrashRecord crash; /* for the caller to free; empty if the policy wanted none */
    bool is_flaky;
    bool took_prelude;
    Program minimized; /* of a crash, if the options keep it; for the caller to free */
} TriageResult;

/* A flaky crash's report is moved out of `raw->seen`. */
TriageResult triage_crash(Triage *triage, const RawCrash *raw, const TriageOptions *options);
/* Shows the script to one oracle, and triages all that it sees, or only at the options' site if
 * they have one. Returns a growable array. A bug that a plainer oracle sees as well goes by that
 * one. */
TriageResult *triage_suspect(Triage *triage, const Oracle *oracle, const RawCrash *raw,
                             const TriageOptions *options);
