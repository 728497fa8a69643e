/* One crash on its way through triage, and how its steps run a script. Only for this folder. */
#pragma once

#include "worker/triage/deliberate.h"
#include "worker/triage/needs.h"
#include "worker/triage/triage.h"

struct Triage {
    const Build *build;
    FuzzState *state;
    Replayer *replayer;
    HistorySearch *history_search; /* NULL outside a campaign */
    AbortJudge abort_judge;
    NeedTrial **need_trials;
    uint64_t fast_execs;
    uint64_t stock_microseconds; /* of its slower recent runs that ended; 0 outside a campaign */
};

typedef struct Repro {
    Triage *triage;
    RawCrash raw;   /* or, if that did not crash alone, what was made of it */
    Program joined; /* the program of such a one, and its script */
    Buffer joined_script;
    ReproBudget budget;
    uint32_t runs;      /* that it took to reproduce, or to fail to */
    bool was_cut_short; /* the last try met a limit before the crash could show */
    bool took_prelude;

    CrashRecord crash; /* of the smallest script so far, as `variant` shows it */
    VariantId variant;
    uint64_t bucket; /* that the report will have, as far as is known yet */
    bool has_tried_stock;
    bool crashes_stock;
    bool is_shortened; /* so that a stock crash elsewhere is no second bug of the script */
    Program minimized; /* what the script was lifted from, before any edit of its text; or empty */

    ReplayOptions candidate_options;
    bool candidates_need_stock;
    bool expects_failures; /* the last candidate was one */
    bool needs_cold_runs;
    uint32_t warm_survivors;
    uint64_t deadline;
} Repro;

const Syntax *repro_syntax(const Repro *repro);
/* The smallest so far. */
Text repro_script(const Repro *repro);
ReplayOptions repro_options(const Repro *repro, VariantId variant);
/* Whether it takes no oracle but a plain run, and so may show on the stock variant too. */
bool repro_is_plain(const Repro *repro);
bool repro_run(Repro *repro, VariantId variant, Text script, CrashRecord *crash);
/* Takes over the crash. The script may not be the repro's own. */
void repro_adopt(Repro *repro, CrashRecord *crash, Text script);

/* Returns whether the stock variant crashes as well, and gives the bucket that both make. */
bool repro_run_on_stock(Repro *repro, Text script, const CrashRecord *crash, uint64_t *bucket);
/* Does that for the repro's own script, and notes the result in it. */
void repro_try_stock_once(Repro *repro);
