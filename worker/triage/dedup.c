#include "worker/triage/dedup.h"

#include "common/clock.h"
#include "common/hash.h"
#include "proto/crash.h"
#include "worker/triage/cause/cause.h"
#include "worker/triage/damage.h"
#include "worker/triage/minimize.h"
#include "worker/triage/pending.h"

enum {
    ENTRIES_MAX = 100 * 1000,
    MINIMIZE_SECONDS = 20,
    /* A suspect is tried again when its hits have grown so many times. */
    SUSPECT_RETRY_FACTOR = 4,
    SUSPECT_MINIMIZE_SECONDS = 5,
    /* Of the time, for what is not a new crash; and of that, for runs that met a limit. */
    SHARE_PERCENT = 3,
    LIMIT_SHARE_PERCENT = 1,
    /* A campaign's first seconds find the most. */
    FIRST_LIMIT_MICROSECONDS = 10 * 1000 * 1000,
};

static const ReproBudget USUAL_BUDGET = {.tries = 1, .milliseconds = 500};
static const ReproBudget FILLING_BUDGET = {1, 5000, .has_filled_memory = true};

/* Runs that look alike before triage. */
typedef struct {
    uint64_t key;
    uint64_t bucket; /* of the last that was triaged, or 0 */
    bool is_flaky;
    bool took_prelude;
    uint64_t hits;
    uint64_t due_at; /* in hits: ever more seldom, but two bugs can look alike */
} DedupEntry;

typedef struct {
    uint64_t key;
    uint64_t value;
} Hits;

struct Dedup {
    const Build *build;
    FuzzState *state;
    Triage *triage;
    Replayer *replayer;
    History histories[VARIANT_COUNT];
    DedupEntry *entries;
    Damage *damages;
    Hits *unsent_hits;  /* by bucket */
    Hits *pending_hits; /* by the key of the pending crash that will tell their bucket */
    uint64_t unsent_execs;
    /* The clock's times from which there is a share to spend again. */
    uint64_t next_spare;
    uint64_t next_limit;
};

Dedup *dedup_new(const Build *build, FuzzState *state, const atomic_bool *stop)
{
    Dedup *dedup = allocate(sizeof *dedup);
    dedup->build = build;
    dedup->state = state;
    dedup->triage = triage_new(build, state, stop);
    dedup->replayer = triage_replayer(dedup->triage);
    dedup->next_spare = clock_microseconds();
    dedup->next_limit = clock_microseconds() + FIRST_LIMIT_MICROSECONDS;
    return dedup;
}

void dedup_free(Dedup *dedup)
{
    if (!dedup)
        return;
    triage_free(dedup->triage);
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++)
        history_free(&dedup->histories[variant]);
    hmfree(dedup->entries);
    damages_free(&dedup->damages);
    hmfree(dedup->unsent_hits);
    hmfree(dedup->pending_hits);
    free(dedup);
}

Triage *dedup_triage(const Dedup *dedup)
{
    return dedup->triage;
}

bool dedup_check(Dedup *dedup, Error *error)
{
    return replayer_check(dedup->replayer, error);
}

bool dedup_can_triage(Dedup *dedup)
{
    return replayer_is_ready(dedup->replayer);
}

static bool has_spare_time(const Dedup *dedup)
{
    return clock_microseconds() >= dedup->next_spare && !replayer_is_hurried(dedup->replayer);
}

static void add_hits(Hits **hits, uint64_t key, uint64_t added)
{
    uint64_t sum = hmget(*hits, key) + added;
    hmput(*hits, key, sum);
}

static void examine(Dedup *dedup, CrashRecord *crash)
{
    dedup->unsent_execs += cause_find(dedup->replayer, dedup->state->runner.executor, crash);
}

/* Takes over the result's crash, which may be empty, and corrects its bucket for the cause. Returns
 * whether it is a new bug for the list. */
static bool publish(Dedup *dedup, TriageResult *result)
{
    KnownCrashes *known = &dedup->state->crashes;
    CrashRecord *crash = &result->crash;
    if (!crash->kind) {
        const KnownCrash *symptom = known_crash(known, result->bucket);
        result->bucket = symptom->is_borrowed ? symptom->counted_as : result->bucket;
        return false;
    }
    crash_cut_long_script(crash);
    examine(dedup, crash);
    result->bucket = crash->bucket;
    if (crash_is_listed(crash))
        crash->cause.pattern = pattern_of(&result->minimized, &crash->cause);
    program_free(&result->minimized);
    const KnownCrash *best = known_crash(known, crash->bucket);
    bool is_new = crash_is_listed(crash) && (!best->replays || best->is_borrowed) &&
                  hmgeti(known->cause_keys, crash->cause.key) < 0;
    state_publish(dedup->state, (Record){RECORD_CRASH, .crash = *crash});
    return is_new;
}

typedef struct {
    bool replays;
    bool is_new;
} Triaged;

static Triaged triage_entry(Dedup *dedup, DedupEntry *entry, const RawCrash *raw)
{
    bool has_time = has_spare_time(dedup);
    TriageOptions options = {USUAL_BUDGET, MINIMIZE_SECONDS, .keeps_program = true};
    /* Only a stack shows that there is something to find, which is worth going over the share. */
    if (!entry->bucket || entry->is_flaky)
        options.search = raw->seen->frames || has_time ? SEARCH_FULL : SEARCH_CHEAP;
    options.policy = entry->took_prelude ? REPORT_IF_PLAINER
                     : has_time          ? REPORT_IF_IMPROVABLE
                                         : REPORT_IF_NEW;
    options.may_have_own_cause = !entry->bucket;
    uint64_t start = clock_microseconds();
    TriageResult result = triage_crash(dedup->triage, raw, &options);
    bool is_new = publish(dedup, &result);
    if (result.bucket) {
        entry->bucket = result.bucket;
        entry->is_flaky = result.is_flaky;
        entry->took_prelude = result.took_prelude;
    }
    if (!is_new)
        dedup->next_spare += (clock_microseconds() - start) * 100 / SHARE_PERCENT;
    return (Triaged){result.bucket && !result.is_flaky, is_new};
}

static DedupEntry *find_entry(Dedup *dedup, uint64_t key)
{
    if (hmlen(dedup->entries) >= ENTRIES_MAX)
        hmfree(dedup->entries);
    if (hmgeti(dedup->entries, key) < 0)
        hmputs(dedup->entries, (DedupEntry){key});
    return hmgetp(dedup->entries, key);
}

/* Every thread names an entry's first hit alike, and its second, so the master keeps one of each.
 */
static uint64_t pending_key(const Dedup *dedup, const DedupEntry *entry, uint64_t hit)
{
    uint64_t parts[] = {entry->key, hit};
    return hash_string(hash_bytes(parts, sizeof parts), dedup->build->hash);
}

/* Of an entry's hits, those wait that triage would have looked at. The master counts them, and the
 * others are counted here once the first has a bucket. */
static void add_pending(Dedup *dedup, DedupEntry *entry, const RawCrash *raw)
{
    uint64_t key = pending_key(dedup, entry, entry->hits);
    bool is_due = entry->hits >= entry->due_at;
    entry->due_at = is_due ? 2 * entry->hits : entry->due_at;
    if (!is_due || hmgeti(dedup->state->crashes.pending, key) >= 0) {
        add_hits(&dedup->pending_hits, pending_key(dedup, entry, 1), 1);
        return;
    }
    PendingCrash pending = pending_from_raw(dedup->state->model, raw);
    pending.key = key;
    pending.dedup_key = entry->key;
    state_publish(dedup->state, (Record){RECORD_PENDING_CRASH, .pending = pending});
}

/* It was stored by an earlier release, or by a worker that was stopping. */
static void examine_stored(Dedup *dedup, Rng *rng)
{
    Record record;
    if (hmlen(dedup->state->crashes.unexamined) == 0 || !replayer_is_ready(dedup->replayer) ||
        !known_crashes_take(&dedup->state->crashes.unexamined, rng, &record))
        return;
    examine(dedup, &record.crash);
    if (record.crash.cause.is_examined)
        state_publish(dedup->state, record);
    else
        record_free(&record);
}

bool dedup_triage_pending(Dedup *dedup, Rng *rng)
{
    FuzzState *state = dedup->state;
    Record record;
    examine_stored(dedup, rng);
    if (hmlen(state->crashes.waiting) == 0 || !replayer_is_ready(dedup->replayer) ||
        !known_crashes_take(&state->crashes.waiting, rng, &record))
        return hmlen(state->crashes.waiting) > 0;
    PendingCrash *pending = &record.pending;
    bool is_from_earlier_build = pending->seen.build && *pending->seen.build;
    DecodedPending *decoded = pending_decode(state, pending);
    DedupEntry *entry = find_entry(dedup, pending->dedup_key);
    bool replays = triage_entry(dedup, entry, &decoded->raw).replays;
    /* A stop may have cut the triage short, so the crash goes on waiting. */
    if (!replayer_is_hurried(dedup->replayer)) {
        PendingCrash done = {pending->key, entry->bucket, pending->dedup_key,
                             .is_stale = is_from_earlier_build && !replays};
        state_publish(state, (Record){RECORD_PENDING_CRASH, .pending = done});
    }
    decoded_pending_free(decoded);
    record_free(&record);
    return hmlen(state->crashes.waiting) > 0;
}

/* 0 if the fast variant does not repeat it. */
static uint64_t key_of_damage(Dedup *dedup, const RawCrash *raw)
{
    uint64_t key = damage_find(dedup->damages, raw->program, raw->fault_hash);
    FastMinimizer fast = {dedup->state, EFFORT_MODERATE};
    Program minimized = {0};
    if (!key && fast_minimize(&fast, raw, &minimized))
        key = damage_add(&dedup->damages, &minimized, raw->fault_hash);
    dedup->unsent_execs += fast.execs;
    program_free(&minimized);
    return key;
}

static uint64_t key_of(Dedup *dedup, const RawCrash *raw, const Run *run,
                       const Attribute *last_call)
{
    if (run->outcome == OUTCOME_SIGNALLED && run->fault_hash != 0)
        return run->fault_hash;
    if (raw->seen->frames)
        return raw->seen->bucket;
    uint64_t key = run->outcome == OUTCOME_HEAP_DAMAGED ? key_of_damage(dedup, raw) : 0;
    if (key)
        return key;
    return run->fault_hash + run->outcome + (last_call ? attribute_key_hash(&last_call->key) : 0);
}

static bool add_crash(Dedup *dedup, const RawCrash *raw, const Run *run, const Attribute *last_call)
{
    /* A known cause counts as triaged, wherever it crashes. The same place without it is new. */
    const Pattern *known = known_causes_explain(&dedup->state->crashes.causes, raw->program);
    Pattern cause = known ? *known : (Pattern){0};
    DedupEntry *entry = find_entry(dedup, key_of(dedup, raw, run, last_call) + cause.key);
    entry->bucket = entry->bucket ? entry->bucket : cause.bucket;
    entry->hits++;
    if (!replayer_is_ready(dedup->replayer)) {
        add_pending(dedup, entry, raw);
        return false;
    }
    bool is_urgent = entry->took_prelude || (entry->is_flaky && raw->seen->frames);
    bool is_new = false;
    if (!entry->bucket || (entry->hits >= entry->due_at && (is_urgent || has_spare_time(dedup)))) {
        is_new = triage_entry(dedup, entry, raw).is_new;
        entry->due_at = 2 * entry->hits;
    }
    add_hits(&dedup->unsent_hits, entry->bucket, 1);
    return is_new;
}

/* Most of these only met the fuzzer's own tight limits, and end well without them. */
static bool sample_limit(Dedup *dedup, const RawCrash *raw, const Run *run)
{
    uint64_t start = clock_microseconds();
    if (start < dedup->next_limit || !replayer_is_ready(dedup->replayer) ||
        replayer_is_hurried(dedup->replayer))
        return false;
    TriageOptions options = {run->outcome == OUTCOME_OUT_OF_MEMORY ? FILLING_BUDGET : USUAL_BUDGET,
                             MINIMIZE_SECONDS, .policy = REPORT_IF_NEW};
    TriageResult result = triage_crash(dedup->triage, raw, &options);
    dedup->next_limit = start + (clock_microseconds() - start) * 100 / LIMIT_SHARE_PERCENT;
    bool is_new = publish(dedup, &result);
    if (result.bucket)
        add_hits(&dedup->unsent_hits, result.bucket, 1);
    return is_new;
}

static bool add_bad_run(Dedup *dedup, RawCrash raw, const Run *run, const Attribute *last_call)
{
    if (run->outcome == OUTCOME_TIMED_OUT || run->outcome == OUTCOME_OUT_OF_MEMORY)
        return sample_limit(dedup, &raw, run);
    CrashRecord seen;
    raw.seen = &seen;
    bool is_new =
        replayer_read(dedup->replayer, run, &seen) && add_crash(dedup, &raw, run, last_call);
    crash_record_free(&seen);
    return is_new;
}

bool dedup_add_run(Dedup *dedup, VariantId variant, const Program *program, const Run *run,
                   const Attribute *last_call)
{
    History *history = &dedup->histories[variant];
    bool is_new =
        run->outcome > OUTCOME_RAISED &&
        add_bad_run(dedup,
                    (RawCrash){.script = text_of_buffer(&run->request.script),
                               .program = program,
                               .query = text_of_buffer(&run->request.query),
                               .fault_hash = variant == VARIANT_FAST ? run->fault_hash : 0,
                               .milliseconds = run->request.milliseconds,
                               .history = history,
                               .age = run->age},
                    run, last_call);
    history_add(history, program, run);
    return is_new;
}

uint32_t dedup_add_suspect(Dedup *dedup, const Oracle *oracle, const Program *program, Text script,
                           const Suspect *suspect)
{
    DedupEntry *entry = find_entry(dedup, hash_string(suspect->key, oracle->name));
    uint32_t new_bugs = 0;
    if (++entry->hits >= entry->due_at) {
        RawCrash raw = {script, {.site = suspect->site}, program};
        TriageOptions options = {USUAL_BUDGET, SUSPECT_MINIMIZE_SECONDS, .policy = REPORT_IF_NEW};
        AUTO_ARRAY TriageResult *results = triage_suspect(dedup->triage, oracle, &raw, &options);
        array_each (result, results) {
            new_bugs += publish(dedup, result);
            entry->bucket = result->bucket;
        }
        entry->due_at = SUSPECT_RETRY_FACTOR * entry->hits;
    }
    if (entry->bucket)
        add_hits(&dedup->unsent_hits, entry->bucket, 1);
    return new_bugs;
}

static void add_watched_run(void *dedup, const Program *program, const Run *run)
{
    dedup_add_run(dedup, VARIANT_FAST, program, run, NULL);
}

void dedup_watch(Dedup *dedup, Runner *runner)
{
    runner->watcher = add_watched_run;
    runner->watcher_context = dedup;
}

void dedup_take_counts(Dedup *dedup, Counters *counters)
{
    counters->execs += triage_take_execs(dedup->triage) + dedup->unsent_execs;
    dedup->unsent_execs = 0;
    for (ptrdiff_t i = hmlen(dedup->pending_hits); i-- > 0;) {
        Hits hits = dedup->pending_hits[i];
        uint64_t bucket = hmget(dedup->state->crashes.pending, hits.key);
        if (bucket) {
            add_hits(&dedup->unsent_hits, bucket, hits.value);
            (void)hmdel(dedup->pending_hits, hits.key);
        }
    }
    for (ptrdiff_t i = 0; i < hmlen(dedup->unsent_hits); i++)
        arrput(counters->crashes,
               ((CrashCount){dedup->unsent_hits[i].key, dedup->unsent_hits[i].value}));
    hmfree(dedup->unsent_hits);
}
