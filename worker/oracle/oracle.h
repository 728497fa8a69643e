/* An oracle sees bugs that the fast variant alone does not. It is a variant, a share of the time
 * and a judgement, and works in two steps:
 *
 *   - It screens some of the fuzzer's programs in a warm interpreter, and names suspects.
 *   - It replays a script from a clean state, and makes a report. Triage, `repro`, `bisect` and
 *     `retarget` all go through that, by way of a reproducer's RunOptions.
 *
 * To add one, write a file like leak.c and list it in oracle.c. worker/triage/screening.c gives
 * each its time. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/generate/trait.h"
#include "worker/oracle/replay.h"

/* A program that ran to its end, or raised, on the fast variant. */
typedef struct {
    const Program *program;
    const Run *run;
    bool is_kept; /* for the corpus; every oracle then runs it */
    bool targets_memory_bugs;
    uint64_t *new_crashes; /* is raised later, if the program turns out to be one */
    uint64_t id;           /* of a kept program, or 0 */
    bool needs_sanitizer;  /* the crash oracle runs it, at the expense of whoever wrote it */
    uint32_t judged_by;    /* as in its record */
    unsigned traits;
} OracleInput;

typedef struct {
    uint64_t key; /* shared by the runs that look alike */
    char *site;   /* owned */
    char *script; /* owned: one of the oracle's own; NULL for the program's */
} Suspect;

/* What one fuzz thread's oracle screens with. */
typedef struct {
    FuzzState *state;
    Runner *runner; /* on its variant, for further runs */
    Replayer *replayer;
    Suspect *suspects;     /* growable: of the program that is being judged */
    uint64_t trials, hits; /* for it to count whatever tells if it suits the interpreter */
    bool is_in_doubt;      /* about that; its suspects wait until it is not */
    const char *objection; /* once it is set, to why it does not, the oracle gets no more time */
} Screen;

typedef struct {
    const char *name;
    VariantId screening_variant, replaying_variant;
    /* Optional: false while it has nothing to add to the others. */
    bool (*is_needed)(const Build *build);

    double share; /* of the time that fuzzing takes, until its yield is known */
    bool has_fixed_share;
    uint32_t slowdown; /* of a screening run, against a fast one */
    unsigned run_flags;
    Experiment experiment;
    unsigned wanted_traits; /* programs with any of them are urgent */
    /* Optional: below 0 if it has no use for a program that is not kept. Up to 1, the more it may
     * overdraw its share to run it. */
    double (*urgency)(const OracleInput *input, Rng *rng);
    /* Optional: it then takes no programs but those whose fast run already shows something. */
    bool (*spots)(Screen *screen, const Run *run);
    /* Is given each screening run, and adds suspects. */
    void (*judge)(Screen *screen, const Program *program, const Run *run);
    /* Optional: the sites at which the script is worth replaying, for strings_free(). If the
     * options name one, no other is returned. */
    char **(*find_sites)(Replayer *replayer, Text script, ReplayOptions options);
    /* Returns whether it sees a bug, and then fills in the crash as report_read() does, and its
     * `needs` and `steps`; it may give a plainer script too. The crash is freed for it otherwise.
     */
    bool (*replay)(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash);
} Oracle;

extern const Oracle CRASH_ORACLE, UBSAN_ORACLE, MSAN_ORACLE, FILL_ORACLE, LEAK_ORACLE,
    STRESS_ORACLE, COLLECTION_ORACLE, ALLOCATION_ORACLE, INTERNAL_ORACLE, SELF_ORACLE,
    AGAINST_ORACLE;

/* Up to a NULL. Of two that see one bug, the earlier has the plainer report. */
extern const Oracle *const ORACLES[];

/* NULL if the name is of a later release. */
const Oracle *oracle_of(const RunOptions *options);
/* Whether the build has what it takes by now. */
bool oracle_is_ready(const Oracle *oracle, const Build *build);
/* For is_needed(). The runtime in a build of release 0.1.0 would ignore them. */
bool build_runs_experiments(const Build *build);
/* The oracle's find_sites(), or else just the options' own site. */
char **oracle_find_sites(const Oracle *oracle, Replayer *replayer, Text script,
                         ReplayOptions options);

void screen_suspect(Screen *screen, uint64_t key, const char *site);
/* A judge for an oracle whose variant ends the process at a bug. */
void screen_for_crash(Screen *screen, const Program *program, const Run *run);
