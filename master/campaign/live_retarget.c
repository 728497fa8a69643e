#include "master/campaign/live_retarget.h"

#include "common/clock.h"
#include "common/containers.h"
#include "common/hash.h"
#include "proto/crash.h"

/* Each round runs what arrived during the last. It goes on until one is short. */
enum { ROUNDS_MAX = 5, SHORT_ROUND_MICROSECONDS = ONE_SECOND / 2 };

/* What a program or a script did on the new build. */
typedef struct {
    uint64_t key;
    Buffer record; /* packed; empty for a script that did not crash */
    Buffer doubt;
} Result;

typedef struct {
    Campaign *campaign;
    const Retester *retester;
    Result *programs, *scripts; /* hash maps */
    uint64_t last_program;      /* by number */
    EdgeState *edges;
    Record *found;
    CrashCount *hits;
} Results;

static bool unpack(const Buffer *packed, Record *record, Error *error)
{
    MsgpackReader bytes = READER_OF(packed);
    return record_unpack(&bytes, record, error);
}

/* All the edges of a large corpus would not fit in memory, and few of them are ever stored. */
static bool run_program(Results *results, ProgramRecord *program, Error *error)
{
    if (!results->retester->rerun(results->retester->context, program, error))
        return false;
    program->edge_count = (uint32_t)arrlenu(program->edges);
    if (program->encoding.size > 0)
        ingest_thin_edges(results->edges, program);
    else
        array_clear(program->edges);
    Record outcome = {RECORD_PROGRAM, .program = *program};
    outcome.program.encoding = outcome.program.source = (Buffer){0};
    Result result = {program->id};
    bool ok = record_pack(&outcome, &result.record, error);
    hmputs(results->programs, result);
    return ok;
}

static bool rerun(void *context, ProgramRecord *program, Error *error)
{
    Results *results = context;
    const Result *result = hmgetp_null(results->programs, program->id);
    Record outcome;
    if (!result)
        return results->retester->rerun(results->retester->context, program, error);
    if (!unpack(&result->record, &outcome, error))
        return false;
    Record old = {RECORD_PROGRAM, .program = *program};
    *program = outcome.program;
    program->encoding = old.program.encoding;
    program->source = old.program.source;
    old.program.encoding = outcome.program.encoding;
    old.program.source = outcome.program.source;
    record_free(&old);
    return true;
}

static bool gather(Results *results, Error *error)
{
    AUTO_ARRAY Record *found = NULL;
    Counters counters = {0};
    bool ok = results->retester->collect(results->retester->context, &found, &counters, error);
    array_each (record, found)
        arrput(results->found, *record);
    array_each (count, counters.crashes)
        arrput(results->hits, *count);
    counters_free(&counters);
    return ok;
}

static bool collect(void *context, Record **found, Counters *counters, Error *error)
{
    Results *results = context;
    bool ok = gather(results, error);
    *found = results->found;
    counters->crashes = results->hits;
    results->found = NULL;
    results->hits = NULL;
    return ok;
}

static const Result *run_script(Results *results, const CrashRecord *crash, Error *error)
{
    const Reproducer *reproducer = &crash->reproducer;
    uint64_t key = crash->bucket ^ reproducer_hash(reproducer);
    if (hmgeti(results->scripts, key) >= 0)
        return hmgetp(results->scripts, key);
    Result result = {key};
    Record now = {RECORD_CRASH, .crash = {0}};
    bool ok = true;
    for (int left = retest_tries(crash); ok && !now.crash.kind && left > 0; left--) {
        buffer_clear(&result.doubt);
        ok = results->retester->retest(results->retester->context, crash, &now.crash, &result.doubt,
                                       error);
    }
    ok = ok && (!now.crash.kind || record_pack(&now, &result.record, error));
    record_free(&now);
    hmputs(results->scripts, result);
    return ok ? hmgetp(results->scripts, key) : NULL;
}

static bool retest(void *context, const CrashRecord *crash, CrashRecord *now, Buffer *doubt,
                   Error *error)
{
    const Result *result = run_script(context, crash, error);
    Record record = {RECORD_CRASH, .crash = {0}};
    if (!result || (result->record.size > 0 && !unpack(&result->record, &record, error)))
        return false;
    *now = record.crash;
    buffer_add_text(doubt, text_of_buffer(&result->doubt));
    return true;
}

static bool is_same_bug(void *context, const CrashRecord *crash, const CrashRecord *now)
{
    const Retester *retester = ((Results *)context)->retester;
    return retester->is_same_bug(retester->context, crash, now);
}

static void note(void *context, const CrashRecord *crash, Fate fate, const char *doubt)
{
    const Retester *retester = ((Results *)context)->retester;
    retester->note(retester->context, crash, fate, doubt);
}

/* Up to the last that there is now, or a campaign that finds them fast enough would never move. */
static bool run_new_programs(Results *results, Error *error)
{
    uint64_t last = store_last_program_number(campaign_begin(results->campaign));
    bool ok = campaign_end(results->campaign, error);
    while (ok && results->last_program < last) {
        Record record;
        if (!store_next_program(campaign_begin(results->campaign), &results->last_program, &record))
            return campaign_end(results->campaign, error) && gather(results, error);
        ok = campaign_end(results->campaign, error) && run_program(results, &record.program, error);
        record_free(&record);
    }
    return ok && gather(results, error);
}

static bool run_new_scripts(Results *results, bool only_late, Error *error)
{
    Bucket *buckets =
        read_retested_buckets(campaign_begin(results->campaign), results->retester, only_late);
    bool ok = campaign_end(results->campaign, error);
    array_each (bucket, buckets) {
        ok = ok && run_script(results, &bucket->best, error);
        array_each (other, bucket->others)
            ok = ok && (crash_class_is_hidden(other->class) || run_script(results, other, error));
    }
    buckets_free(buckets);
    return ok;
}

static bool run_ahead(Results *results, bool only_late, Error *error)
{
    for (int round = 0; round < ROUNDS_MAX; round++) {
        uint64_t start = clock_microseconds();
        if ((!only_late && !run_new_programs(results, error)) ||
            !run_new_scripts(results, only_late, error))
            return false;
        if (clock_microseconds() - start < SHORT_ROUND_MICROSECONDS)
            break;
    }
    return true;
}

static void result_map_free(Result *map)
{
    for (ptrdiff_t i = 0; i < hmlen(map); i++) {
        buffer_free(&map[i].record);
        buffer_free(&map[i].doubt);
    }
    hmfree(map);
}

bool campaign_retarget_live(Campaign *campaign, const BuildFacts *build, const Retester *retester,
                            Error *error)
{
    Results results = {campaign, retester, .edges = allocate(EDGES_MAX * sizeof(EdgeState))};
    bool ok = run_ahead(&results, !build, error);
    if (ok) {
        Retester from_results = {&results, rerun, collect, retest, is_same_bug, note, true};
        RetargetResult result;
        ok = campaign_retarget(campaign_hold(campaign), build, &from_results, &result, error);
        campaign_let_go(campaign, ok ? &result.build : NULL, &result.stats);
    }
    result_map_free(results.programs);
    result_map_free(results.scripts);
    records_free(results.found);
    arrfree(results.hits);
    free(results.edges);
    return ok;
}
