#include "master/retarget.h"

#include "common/containers.h"
#include "common/rng.h"
#include "master/ingest/crashes.h"
#include "master/ingest/ingest.h"
#include "master/store/crashes.h"
#include "master/store/model.h"
#include "master/store/retarget.h"
#include "master/store/webhook_queue.h"

enum { UNRELIABLE_RETESTS = 10, SECOND = 1000 * 1000 };

typedef struct {
    Intake intake;
    const BuildFacts *build;
    const Retester *retester;
    Record *found;     /* on the new build: descriptions, and crashes that may be new */
    Counters counters; /* the hits of those */
} Move;

static bool rerun_corpus(Move *move, Error *error)
{
    const Intake *intake = &move->intake;
    const Retester *retester = move->retester;
    Record record;
    bool ok = true;
    for (uint64_t number = 0; ok && store_next_program(intake->store, &number, &record);) {
        ok = retester->rerun(retester->context, &record.program, error);
        if (record.program.encoding.size > 0)
            intake_share(intake, &record.program, number);
        store_update_program(intake->store, &record.program);
        record_free(&record);
    }
    return ok && retester->collect(retester->context, &move->found, &move->counters, error);
}

static void drop_attribute(const Intake *intake, const AttributeKey *key)
{
    AttributeRow row = store_find_attribute(intake->store, key);
    intake->figures->attributes--;
    intake->figures->signatures -= row.signatures;
    intake->figures->hints -= row.hints;
    store_drop_attribute(intake->store, key);
}

/* Returns how many attributes the new build no longer has. No description lists the syntax. */
static uint64_t replace_descriptions(const Intake *intake, const Record *found)
{
    struct {
        uint64_t key;
    } *described = NULL;
    AttributeCount *counts = NULL;
    uint64_t gone = 0;
    array_each (record, found) {
        if (record->kind != RECORD_TYPE)
            continue;
        intake_type(intake, &record->type);
        array_each (attribute, record->type.attributes)
            hmputs(described, (typeof(*described)){attribute_key_hash(&attribute->key)});
    }
    store_read_all_counts(intake->store, &counts);
    array_each (count, counts) {
        const AttributeKey *key = &count->attribute;
        if (strcmp(key->owner, SYNTAX_SCOPE) != 0 &&
            hmgeti(described, attribute_key_hash(key)) < 0) {
            drop_attribute(intake, key);
            gone++;
        }
    }
    counters_free(&(Counters){.attributes = counts});
    hmfree(described);
    return gone;
}

static bool is_same_bug(const Move *move, const CrashRecord *sample, const CrashRecord *now)
{
    if (!now->kind)
        return false;
    if (crash_class_is_hidden(now->class) || crash_class_is_hidden(sample->class))
        return now->class == sample->class;
    return store_resolve_alias(move->intake.store, now->bucket) == sample->bucket ||
           move->retester->is_same_bug(move->retester->context, sample, now);
}

static bool run_sample(const Move *move, const CrashRecord *sample, CrashRecord *now, Buffer *doubt,
                       Error *error)
{
    bool is_unreliable = sample->reproduced > 0 && sample->reproduced < sample->attempts;
    for (int left = is_unreliable ? UNRELIABLE_RETESTS : 1; left > 0; left--) {
        crash_record_free(now);
        buffer_clear(doubt);
        if (!move->retester->retest(move->retester->context, sample, now, doubt, error))
            return false;
        if ((now->kind && crash_class_is_hidden(now->class)) || is_same_bug(move, sample, now))
            break;
    }
    return true;
}

static Fate note_recurrence(const Intake *intake, const CrashRecord *sample, const CrashRecord *now)
{
    if (now->reproduced > 0)
        intake_retest(intake, sample, now);
    store_count_hits(intake->store, &(CrashCount){sample->bucket, 1});
    Bucket *bucket = store_read_bucket(intake->store, sample->bucket);
    Fate fate = bucket && bucket->came_back ? FATE_CAME_BACK : FATE_REMAINS;
    buckets_free(bucket);
    return fate;
}

/* Whatever else ended the script may have come before its own bug. */
static Fate note_absence(const Move *move, const Bucket *bucket, const CrashRecord *now,
                         Buffer *doubt)
{
    Store *store = move->intake.store;
    char *title = now->kind ? crash_title(now) : NULL;
    if (title)
        buffer_printf(doubt, "ends otherwise, perhaps before the faulty call: %s", title);
    char *sentence = string_format("On %s %s the script %s", move->build->target,
                                   move->build->version, buffer_string(doubt));
    store_set_retest(store, bucket->sample.bucket, doubt->size > 0 ? sentence : "");
    free(sentence);
    free(title);
    if (doubt->size > 0 || bucket->sample.reproduced == 0)
        return FATE_UNKNOWN;
    if (strcmp(bucket->state, "ignored") == 0 || strcmp(bucket->state, "duplicate") == 0)
        return FATE_GONE;
    store_set_fixed(store, bucket->sample.bucket);
    return FATE_FIXED;
}

static bool retest(Move *move, const Bucket *bucket, Error *error)
{
    const CrashRecord *sample = &bucket->sample;
    CrashRecord now = {0};
    Buffer doubt = {0};
    bool ok = run_sample(move, sample, &now, &doubt, error);
    bool happens = is_same_bug(move, sample, &now);
    if (ok) {
        Fate fate = happens ? note_recurrence(&move->intake, sample, &now)
                            : note_absence(move, bucket, &now, &doubt);
        move->retester->note(move->retester->context, sample, fate, buffer_string(&doubt));
    }
    if (!happens && crash_is_listed(&now)) {
        arrput(move->found, ((Record){RECORD_CRASH, .crash = now}));
        arrput(move->counters.crashes, ((CrashCount){now.bucket, 1}));
    } else {
        crash_record_free(&now);
    }
    buffer_free(&doubt);
    return ok;
}

static bool retest_crashes(Move *move, Error *error)
{
    bool ok = true;
    Bucket *buckets = store_read_buckets(move->intake.store, true);
    array_each (bucket, buckets)
        ok = ok && retest(move, bucket, error);
    buckets_free(buckets);
    return ok;
}

/* After the retests, which find out what the known crashes are called on the new build. */
static void add_new_crashes(const Move *move)
{
    array_each (record, move->found)
        if (record->kind == RECORD_CRASH && intake_crash(&move->intake, &record->crash))
            move->retester->note(move->retester->context, &record->crash, FATE_NEW, "");
    array_each (hits, move->counters.crashes)
        intake_hits(&move->intake, hits);
}

static void begin_move(Store *store, const BuildFacts *build, Figures *figures)
{
    store_begin(store);
    store_read_figures(store, figures);
    store_change_build(store, build);
    random_bytes(&figures->epoch, sizeof figures->epoch);
    figures->progress.edges = figures->progress.types = 0;
    figures->progress.edges_total = build->edge_count;
}

bool campaign_retarget(Store *store, const BuildFacts *build, const Retester *retester,
                       RetargetResult *result, Error *error)
{
    Figures *figures = &result->figures;
    begin_move(store, build, figures);
    store_queue_notices(store);
    Move move = {{store, figures, allocate(EDGES_MAX * sizeof(EdgeState)),
                  .second = figures->progress.microseconds / SECOND},
                 build,
                 retester};
    bool ok = rerun_corpus(&move, error) && retest_crashes(&move, error);
    if (ok) {
        uint64_t before = figures->attributes;
        result->gone_attributes = replace_descriptions(&move.intake, move.found);
        result->new_attributes = figures->attributes + result->gone_attributes - before;
        add_new_crashes(&move);
        store_write_figures(store, figures);
    } else {
        store_roll_back(store);
    }
    free(move.intake.edges);
    records_free(move.found);
    counters_free(&move.counters);
    return ok && store_commit(store, error);
}

bool campaign_is_unused(const Figures *figures)
{
    return figures->progress.programs == 0 && figures->progress.corpus == 0 &&
           figures->buckets == 0;
}

bool campaign_replace_build(Store *store, const BuildFacts *build, Error *error)
{
    Figures figures;
    begin_move(store, build, &figures);
    replace_descriptions(&(Intake){store, &figures}, NULL);
    store_write_figures(store, &figures);
    return store_commit(store, error);
}
