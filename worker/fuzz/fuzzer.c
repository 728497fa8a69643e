/* The loop: write a batch of drafts, run them, and learn from each. */
#include "worker/fuzz/fuzzer.h"

#include "common/clock.h"
#include "worker/corpus/evaluate.h"
#include "worker/learn/calibrate.h"
#include "worker/learn/learn.h"
#include "worker/model/weights.h"
#include "worker/mutate/repair.h"
#include "worker/mutate/scheduler.h"
#include "worker/oracle/oracle.h"

enum {
    BATCH_SIZE = 64,
    BATCH_MICROSECONDS = 50 * 1000, /* a slow interpreter gets smaller batches */
    COUNT_MICROSECONDS = 250 * 1000,
    COUNTS_PER_ATTRIBUTE_COUNT = 12,
    /* The time limit, as a multiple of the usual program's time and of the parent's. */
    USUAL_TIMES = 10,
    PARENT_TIMES = 3,
    MILLISECONDS_MIN = 2,
    RERUN_TIMES = 3,
    /* A free is worth the sanitizer's look until this many programs have made the like. */
    URGENT_FORERUNNERS = 4,
    /* What a program costs besides its own run, and what a crash does. */
    OVERHEAD_MICROSECONDS = 15,
    RESTART_MICROSECONDS = 2000,
    SANITIZED_TIMES = 6,
};

_Static_assert((int)BATCH_SIZE <= SANITIZER_ADDITIONS_MAX, "every trial may be sanitized");

/* Of the programs that do not hunt, while the sanitizer has credit. */
static const double SANITIZE_RATE = 0.15;
static const double USUAL_TIME_INERTIA = 0.995;

struct Fuzzer {
    const atomic_bool *stop;
    Rng rng;
    Language language;
    Lab lab;
    Library library;
    Author author;
    Keeper keeper;
    Schedule schedule;
    Repairs *repairs;
    Triage *triage;
    Sanitizer *sanitizer;

    double usual_microseconds;
    Counters unsent;
    size_t counts_sent;
    Trial trials[BATCH_SIZE];
    Run runs[BATCH_SIZE];
};

static bool read_build(Fuzzer *fuzzer, const Build *build, Techniques without, Error *error)
{
    char *folder = string_format("%s/language", build->folder);
    fuzzer->repairs = repairs_new(folder, error);
    bool ok = fuzzer->repairs && language_read(&fuzzer->language, folder, error);
    free(folder);
    if (!ok) {
        fuzzer->language = (Language){0};
        return false;
    }
    fuzzer->library.known = knowledge_new(&fuzzer->language, build->deny);
    fuzzer->library.known->without = without;
    fuzzer->schedule.without = without;
    char *binary = string_format("%s/%s", build->folder, build->binaries[BINARY_FAST].file);
    if (!(without & TECHNIQUE_DICTIONARY))
        dictionary_read_binary(&fuzzer->library.known->dictionary, binary);
    free(binary);
    return true;
}

static bool start(Fuzzer *fuzzer, const Build *build, Techniques without, Error *error)
{
    Library *library = &fuzzer->library;
    if (!read_build(fuzzer, build, without, error))
        return false;
    lab_open(&fuzzer->lab, build, &fuzzer->language, BINARY_FAST, fuzzer->stop);
    library->corpus = corpus_new(library->known);
    library->executor = fuzzer->lab.executor;
    fuzzer->author = (Author){library->known, library->corpus, &fuzzer->rng, fuzzer->repairs};
    fuzzer->triage = triage_new(build, library, fuzzer->stop);
    fuzzer->keeper = (Keeper){library, &fuzzer->lab};
    fuzzer->sanitizer = sanitizer_new(build, &fuzzer->language, fuzzer->triage, fuzzer->stop);
    for (size_t i = 0; i < BATCH_SIZE; i++)
        fuzzer->trials[i].run = &fuzzer->runs[i];
    triage_watch(fuzzer->triage, &fuzzer->lab);
    if (!triage_check(fuzzer->triage, error) ||
        !language_fit(&fuzzer->language, &fuzzer->lab, library->known, NULL, error))
        return false;
    fuzzer->usual_microseconds = fuzzer->lab.run.microseconds;
    library_catch_up(library);
    return learn_globals(library, &fuzzer->lab, error);
}

Fuzzer *fuzzer_new(const Build *build, Exchange exchange, FuzzPlan plan, const atomic_bool *stop,
                   Error *error)
{
    Fuzzer *fuzzer = allocate(sizeof *fuzzer);
    fuzzer->stop = stop;
    fuzzer->rng.state = plan.seed;
    fuzzer->library.exchange = exchange;
    fuzzer->library.stop = stop;
    if (start(fuzzer, build, plan.without, error))
        return fuzzer;
    fuzzer_free(fuzzer);
    return NULL;
}

void fuzzer_free(Fuzzer *fuzzer)
{
    if (!fuzzer)
        return;
    for (size_t i = 0; i < BATCH_SIZE; i++) {
        trial_free(&fuzzer->trials[i]);
        run_free(&fuzzer->runs[i]);
    }
    sanitizer_free(fuzzer->sanitizer);
    triage_free(fuzzer->triage);
    keeper_free(&fuzzer->keeper);
    repairs_free(fuzzer->repairs);
    author_free(&fuzzer->author);
    hmfree(fuzzer->library.crashes);
    corpus_free(fuzzer->library.corpus);
    knowledge_free(fuzzer->library.known);
    lab_close(&fuzzer->lab);
    language_free(&fuzzer->language);
    counters_free(&fuzzer->unsent);
    free(fuzzer);
}

static uint32_t time_limit(const Fuzzer *fuzzer, const Entry *parent)
{
    double microseconds = MAX(USUAL_TIMES * fuzzer->usual_microseconds,
                              parent ? PARENT_TIMES * parent->microseconds : 0);
    return MAX(MILLISECONDS_MIN, (uint32_t)(microseconds / 1000) + 1);
}

static void write_trial(Fuzzer *fuzzer, Trial *trial)
{
    do
        trial->mutator = schedule_pick(&fuzzer->schedule, &fuzzer->rng);
    while (!mutator_write(trial->mutator, &fuzzer->author, &trial->draft));
    trial_prepare(trial, &fuzzer->lab, &fuzzer->rng);
    trial->run->milliseconds = time_limit(fuzzer, trial->draft.parent);
}

static uint64_t cost_of(const Run *run)
{
    if (run->outcome == OUTCOME_TIMED_OUT)
        return (run->milliseconds + 1) * 1000ULL;
    if (run->outcome > OUTCOME_RAISED)
        return RESTART_MICROSECONDS;
    return OVERHEAD_MICROSECONDS + MIN(run->microseconds, run->milliseconds * 1000);
}

static void count_known_calls(const Trial *trial, MutatorCount *count)
{
    array_each (call, trial->draft.calls) {
        CallFate fate = call->signature ? trial_fate_of(trial, call) : CALL_UNREACHED;
        count->known_calls += fate != CALL_UNREACHED;
        count->known_successes += fate == CALL_SUCCEEDED;
    }
}

/* `reruns` is what the trial led to besides its own run, in runs of the usual program. */
static void count_trial(Fuzzer *fuzzer, const Trial *trial, Gain gain, bool is_new_crash,
                        uint64_t reruns)
{
    const Run *run = trial->run;
    bool is_valid = run->outcome == OUTCOME_RETURNED && !trial->draft.may_catch;
    uint64_t cost = cost_of(run) + (uint64_t)((double)reruns * fuzzer->usual_microseconds);
    fuzzer->unsent.programs++;
    fuzzer->unsent.valid += is_valid;
    fuzzer->unsent.timeouts += run->outcome == OUTCOME_TIMED_OUT;
    MutatorCount count = {NULL, 1, is_valid, cost, gain.edges, gain.types, is_new_crash};
    count_known_calls(trial, &count);
    schedule_note(&fuzzer->schedule, trial->mutator, count);
    if (is_valid)
        fuzzer->usual_microseconds =
            USUAL_TIME_INERTIA * fuzzer->usual_microseconds +
            (1 - USUAL_TIME_INERTIA) * MIN(run->microseconds, 3 * fuzzer->usual_microseconds + 1);
    Entry *parent = trial->draft.parent;
    if (parent) {
        parent->children++;
        parent->valid_children += is_valid;
        parent->costly_children += run->outcome > OUTCOME_RAISED;
        parent->kept_children += gain.is_kept;
    }
}

/* Returns whether it did. */
static bool sanitize(Fuzzer *fuzzer, const Trial *trial, Gain gain)
{
    uint64_t *crashes = &fuzzer->schedule.accounts[trial->mutator - mutators].late_crashes;
    uint32_t forerunners = FREE_RARITY_MAX - trial->run->free_rarity;
    double urgency = forerunners < URGENT_FORERUNNERS ? 1.0 / (1 + forerunners) : 0;
    bool is_wanted =
        gain.is_kept ||
        (sanitizer_has_credit(fuzzer->sanitizer, urgency) &&
         (urgency > 0 || trial->mutator->hunts || rng_chance(&fuzzer->rng, SANITIZE_RATE)));
    if (is_wanted)
        sanitizer_add(fuzzer->sanitizer, &trial->draft.program, trial->run, crashes);
    return is_wanted && fuzzer->sanitizer;
}

static void judge_trial(Fuzzer *fuzzer, Trial *trial)
{
    const Draft *draft = &trial->draft;
    Outcome outcome = trial->run->outcome;
    if (outcome == OUTCOME_LOST)
        return;
    uint64_t execs_before = fuzzer->lab.execs;
    fuzzer->lab.milliseconds = RERUN_TIMES * trial->run->milliseconds;
    trial_conclude(trial, fuzzer->library.known);
    learn_from_trial(&fuzzer->library, &fuzzer->lab, trial, &fuzzer->rng);
    repairs_offer(fuzzer->repairs, trial);
    Gain gain = keeper_consider(&fuzzer->keeper, trial);
    /* A probe needs the prelude, so its program is of use to no other. */
    bool is_plain = !draft->probe.attribute;
    bool is_new_crash =
        (is_plain || lab_may_have_crashed(trial->run)) &&
        triage_run(fuzzer->triage, &draft->program, trial->run,
                   arrlen(draft->calls) > 0 ? arrlast(draft->calls).attribute : NULL);
    uint64_t reruns = fuzzer->lab.execs - execs_before;
    if (is_plain && outcome <= OUTCOME_RAISED && sanitize(fuzzer, trial, gain))
        reruns += SANITIZED_TIMES;
    count_trial(fuzzer, trial, gain, is_new_crash, reruns);
}

static void run_batch(Fuzzer *fuzzer)
{
    size_t count =
        MIN(BATCH_SIZE, 1 + (size_t)(BATCH_MICROSECONDS / (fuzzer->usual_microseconds + 1)));
    uint64_t start_time = clock_microseconds();
    for (size_t i = 0; i < count; i++)
        write_trial(fuzzer, &fuzzer->trials[i]);
    lab_run(&fuzzer->lab, fuzzer->runs, count);
    sanitizer_credit(fuzzer->sanitizer, clock_microseconds() - start_time);
    for (size_t i = 0; i < count; i++)
        judge_trial(fuzzer, &fuzzer->trials[i]);
    sanitizer_run_if_due(fuzzer->sanitizer);
}

static void exchange_counts(Fuzzer *fuzzer, bool is_last)
{
    const Exchange *exchange = &fuzzer->library.exchange;
    Counters *unsent = &fuzzer->unsent;
    unsent->execs = fuzzer->lab.execs + sanitizer_take_execs(fuzzer->sanitizer);
    fuzzer->lab.execs = 0;
    triage_take_counts(fuzzer->triage, unsent);
    schedule_take_unsent(&fuzzer->schedule, &unsent->mutators);
    if (++fuzzer->counts_sent % COUNTS_PER_ATTRIBUTE_COUNT == 0 || is_last)
        counts_take_unsent(fuzzer->library.known, &unsent->attributes);
    exchange->count(exchange->context, unsent);
    *unsent = (Counters){0};

    Counters totals;
    if (exchange->totals(exchange->context, &totals)) {
        counts_adopt(fuzzer->library.known, totals.attributes);
        counters_free(&totals);
    }
}

static bool is_working(const Fuzzer *fuzzer, Error *error)
{
    return lab_check(&fuzzer->lab, error) && sanitizer_check(fuzzer->sanitizer, error) &&
           triage_check(fuzzer->triage, error);
}

bool fuzzer_run(Fuzzer *fuzzer, Error *error)
{
    for (uint64_t next_count = 0; is_working(fuzzer, error) && !*fuzzer->stop;) {
        if (clock_microseconds() >= next_count) {
            exchange_counts(fuzzer, false);
            next_count = clock_microseconds() + COUNT_MICROSECONDS;
        }
        library_catch_up(&fuzzer->library);
        run_batch(fuzzer);
    }
    sanitizer_flush(fuzzer->sanitizer);
    exchange_counts(fuzzer, true);
    return is_working(fuzzer, error);
}
