#include "master/campaign/campaign.h"

#include <inttypes.h>
#include <pthread.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/rng.h"
#include "master/store/corpus.h"
#include "master/store/crashes.h"
#include "master/store/garbled.h"
#include "master/store/journal.h"
#include "master/store/maintenance.h"
#include "master/store/model.h"

enum {
    PAUSE_MILLISECONDS = 1000,
    PAUSE_MILLISECONDS_A_WORKER = 2,
    PAUSE_MILLISECONDS_MAX = 60 * 1000,
    PAUSE_JITTER_PARTS = 10,
    SILENT_PAUSES_MAX = 10,
    POINT_SECONDS = 5,
    MAINTENANCE_MICROSECONDS = 60 * ONE_SECOND,
    SCAN_SECONDS = 60 * 60,
    DEPARTED_WORKERS_KEPT = 10 * 1000,
    TRIAGED_CRASHES_KEPT = 16 * 1000,
};

struct Campaign {
    Store *store;
    pthread_mutex_t store_lock;
    BuildFacts build;
    Stats stats;
    Uptime uptime;
    /* These two are NULL until they are needed, and again after a commit that failed. */
    EdgeState *edges;
    PageCache *pages;
    bool has_committed;
    uint64_t maintenance_due_at, scan_due_at;
    ScanPlace scanned;
    Rng rng;
    pthread_mutex_t hold_lock; /* of the next two as well */
    BuildFacts next_build;     /* {0} unless a holder has left it */
    Stats next_stats;
};

/* One short step of a pass over all records, which is made at the start, every hour, and whenever a
 * garbled one is met. */
static void scan_records(Campaign *campaign, uint64_t now)
{
    Store *store = campaign->store;
    if (now < campaign->scan_due_at && !store_met_garbled(store))
        return;
    Stats stats = campaign->stats;
    ScanPlace place = campaign->scanned;
    Error ignored;
    store_begin(store);
    uint64_t count = store_set_aside_garbled(store, &place, &stats);
    store_write_stats(store, &stats);
    if (!store_commit(store, &ignored))
        return;
    campaign->stats = stats;
    campaign->scanned = place;
    bool is_over = place.table == 0 && place.row == 0;
    campaign->scan_due_at = is_over ? now + (uint64_t)SCAN_SECONDS * ONE_SECOND : 0;
    if (count > 0)
        log_line(LOG_WARNING,
                 "%s: set aside %" PRIu64 " garbled %s, in its table 'garbled'; check the disk",
                 store_file(store), count, count == 1 ? "record" : "records");
}

Campaign *campaign_open(const char *path, uint64_t now, Error *error)
{
    Store *store = store_open(path, STORE_WRITE, error);
    if (!store)
        return NULL;
    Campaign *campaign = allocate(sizeof *campaign);
    campaign->store = store;
    pthread_mutex_init(&campaign->store_lock, NULL);
    pthread_mutex_init(&campaign->hold_lock, NULL);
    store_begin(store);
    store_read_build(store, &campaign->build);
    store_read_stats(store, &campaign->stats);
    campaign->stats.progress.workers = 0;
    campaign->stats.progress.recent_speed = 0;
    if (!store_commit(store, error)) {
        campaign_close(campaign);
        return NULL;
    }
    uptime_reset(&campaign->uptime, &campaign->stats.progress, now);
    random_bytes(&campaign->rng, sizeof campaign->rng);
    campaign->maintenance_due_at = now + MAINTENANCE_MICROSECONDS;
    scan_records(campaign, now);
    /* On a full disk the master starts all the same, so that it can say so. */
    if (campaign_commit(campaign, NULL, now, error) || !store_is_damaged(store))
        return campaign;
    campaign_close(campaign);
    return NULL;
}

static void drop_caches(Campaign *campaign)
{
    free(campaign->edges);
    page_cache_free(campaign->pages);
    campaign->edges = NULL;
    campaign->pages = NULL;
}

void campaign_close(Campaign *campaign)
{
    store_close(campaign->store);
    pthread_mutex_destroy(&campaign->store_lock);
    pthread_mutex_destroy(&campaign->hold_lock);
    build_facts_free(&campaign->build);
    build_facts_free(&campaign->next_build);
    drop_caches(campaign);
    free(campaign);
}

const BuildFacts *campaign_build(const Campaign *campaign)
{
    return &campaign->build;
}

const Stats *campaign_stats(const Campaign *campaign)
{
    return &campaign->stats;
}

bool campaign_is_damaged(Campaign *campaign)
{
    bool is_damaged = store_is_damaged(campaign_borrow_store(campaign));
    campaign_return_store(campaign);
    return is_damaged;
}

Store *campaign_borrow_store(Campaign *campaign)
{
    pthread_mutex_lock(&campaign->store_lock);
    return campaign->store;
}

void campaign_return_store(Campaign *campaign)
{
    pthread_mutex_unlock(&campaign->store_lock);
}

Store *campaign_begin(Campaign *campaign)
{
    store_begin(campaign_borrow_store(campaign));
    return campaign->store;
}

bool campaign_end(Campaign *campaign, Error *error)
{
    bool ok = store_commit(campaign->store, error);
    campaign_return_store(campaign);
    return ok;
}

Store *campaign_hold(Campaign *campaign)
{
    pthread_mutex_lock(&campaign->hold_lock);
    return campaign_borrow_store(campaign);
}

void campaign_let_go(Campaign *campaign, const BuildFacts *build, const Stats *stats)
{
    if (build) {
        build_facts_free(&campaign->next_build);
        campaign->next_build = *build;
        campaign->next_stats = *stats;
    }
    campaign_return_store(campaign);
    pthread_mutex_unlock(&campaign->hold_lock);
}

bool campaign_enter(Campaign *campaign)
{
    if (pthread_mutex_trylock(&campaign->hold_lock) != 0)
        return false;
    if (campaign->next_build.hash) {
        build_facts_free(&campaign->build);
        campaign->build = campaign->next_build;
        campaign->next_build = (BuildFacts){0};
        campaign->stats = campaign->next_stats;
        drop_caches(campaign);
    }
    return true;
}

void campaign_leave(Campaign *campaign)
{
    pthread_mutex_unlock(&campaign->hold_lock);
}

/* A build that lists no edges may still have an interpreter that counts its own. */
static uint32_t edge_limit(const Campaign *campaign)
{
    return campaign->build.edge_count > 0 ? campaign->build.edge_count : EDGES_MAX;
}

bool campaign_check(const Campaign *campaign, const RpcExchange *exchange, Error *error)
{
    array_each (record, exchange->records) {
        const uint32_t *edges = record->kind == RECORD_PROGRAM ? record->program.edges : NULL;
        if (arrlen(edges) > 0 && arrlast(edges) >= edge_limit(campaign))
            return fail(error, "a program reaches edge %u, and the build has %u", arrlast(edges),
                        campaign->build.edge_count);
    }
    return true;
}

static uint32_t pause_milliseconds(const Campaign *campaign)
{
    uint64_t stretched = campaign->stats.progress.workers * PAUSE_MILLISECONDS_A_WORKER;
    return (uint32_t)MIN(MAX(stretched, PAUSE_MILLISECONDS), PAUSE_MILLISECONDS_MAX);
}

static void write_totals(Campaign *campaign, Ack *ack)
{
    const Stats *stats = &campaign->stats;
    Counters *totals = &ack->totals;
    *totals = (Counters){stats->progress.execs, stats->progress.programs, stats->progress.valid,
                         stats->timeouts};
    store_read_changed_counts(campaign->store, &ack->cursor.totals, &totals->attributes);
    store_read_mutators(campaign->store, &totals->mutators);
    store_read_oracles(campaign->store, &totals->oracles);
    ack->more |= arrlen(totals->attributes) == ATTRIBUTE_COUNTS_MAX;
}

/* A cursor moves only in the commit that first stores a batch. So a master that has a worker's last
 * batch has all that the worker has read. */
static void write_ack(Campaign *campaign, RpcExchange *exchange)
{
    const Batch *batch = &exchange->request.batch;
    Ack *ack = &exchange->reply.ack;
    exchange->reply.kind = MESSAGE_ACK;
    if (ack->went_back) {
        ack->progress = campaign->stats.progress;
        return;
    }
    uint32_t pause = pause_milliseconds(campaign);
    uint64_t epoch = campaign->stats.epoch;
    *ack = (Ack){
        .number = batch->number,
        .cursor = batch->cursor.epoch == epoch ? batch->cursor : (Cursor){epoch},
        .more = exchange->is_repeat,
        .milliseconds = pause - (uint32_t)rng_below(&campaign->rng, pause / PAUSE_JITTER_PARTS),
        .progress = campaign->stats.progress,
    };
    if (batch->leaving || exchange->is_repeat || (exchange->room && *exchange->room == 0))
        return;
    ack->more = store_read_page(campaign->store, campaign->pages, batch->worker,
                                &ack->cursor.records, &ack->records);
    if (exchange->room)
        *exchange->room -= MIN(*exchange->room, ack->records.size);
    if (batch->wants_totals)
        write_totals(campaign, ack);
}

static void write_stats(Campaign *campaign, uint64_t now)
{
    Stats *stats = &campaign->stats;
    uint64_t silence = (uint64_t)pause_milliseconds(campaign) * 1000 * SILENT_PAUSES_MAX;
    stats->progress.workers = store_expire_workers(campaign->store, now - MIN(silence, now));
    uint64_t second = stats->progress.microseconds / ONE_SECOND;
    if (second >= stats->next_point && stats->progress.execs > 0) {
        store_add_timeline_point(campaign->store, second, stats);
        stats->next_point = second + POINT_SECONDS;
    }
    store_write_stats(campaign->store, stats);
}

static void write_all(Campaign *campaign, RpcExchange **exchanges, uint64_t now)
{
    /* The times at which workers were heard mean nothing after a restart. */
    if (!campaign->has_committed)
        store_expire_workers(campaign->store, UINT64_MAX);
    if (!campaign->edges) {
        campaign->pages = page_cache_new();
        campaign->edges = allocate(edge_limit(campaign) * sizeof *campaign->edges);
        store_read_edges(campaign->store, campaign->edges, edge_limit(campaign));
    }
    Ingest ingest = {campaign->store, &campaign->stats, campaign->edges};
    array_each (exchange, exchanges)
        ingest_batch(ingest, &campaign->uptime, *exchange, now);
    if (store_is_regrouped(campaign->store))
        store_recount_bugs(campaign->store, &campaign->stats);
    write_stats(campaign, now);
    array_each (exchange, exchanges)
        write_ack(campaign, *exchange);
}

bool campaign_commit(Campaign *campaign, RpcExchange **exchanges, uint64_t now, Error *error)
{
    Stats stats = campaign->stats;
    Uptime uptime = campaign->uptime;
    campaign_begin(campaign);
    write_all(campaign, exchanges, now);
    bool ok = campaign_end(campaign, error);
    campaign->has_committed |= ok;
    if (!ok) {
        drop_caches(campaign);
        campaign->stats = stats;
        campaign->uptime = uptime;
    }
    return ok;
}

static void prune(Store *store, uint64_t second)
{
    Error ignored;
    store_begin(store);
    store_thin_timeline(store, second);
    store_forget_workers(store, DEPARTED_WORKERS_KEPT);
    store_forget_triaged(store, TRIAGED_CRASHES_KEPT);
    store_commit(store, &ignored);
}

void campaign_maintain(Campaign *campaign, uint64_t now)
{
    Store *store = campaign_borrow_store(campaign);
    bool is_due = now >= campaign->maintenance_due_at;
    if (is_due) {
        campaign->maintenance_due_at = now + MAINTENANCE_MICROSECONDS;
        prune(store, campaign->stats.progress.microseconds / ONE_SECOND);
    }
    scan_records(campaign, now);
    store_trim_log(store, is_due);
    campaign_return_store(campaign);
}
