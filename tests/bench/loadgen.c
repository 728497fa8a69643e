/* loadgen JOIN_FILE WORKERS SECONDS
 *
 * Simulated workers that speak the real protocol, each on a connection of its own. They all dial at
 * once, and again at once whenever the master comes back, where real ones spread out. For each
 * answer it prints the second at which it came, its kind, and the seconds that it took. */
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "tests/bench/synthetic_records.h"
#include "worker/sync/batch.h"

/* A batch of a node of 32 cores, in a campaign that still finds some tens of things a second. */
enum {
    JOBS = 32,
    EXECS = 300 * 1000,
    MUTATORS = 16,
    CRASH_COUNTS = 4,
    TYPES = 75,
    EDGES = 10 * 1000,
    RETRY_MICROSECONDS = 500 * 1000,
    STACK_SIZE = 256 * 1024,
};
static const double SIGNATURE_RATE = 0.05, PROGRAM_RATE = 0.01;

static const char *join_file;
static size_t workers;
static _Atomic uint64_t end;

static void find(Outbox *outbox, Record record)
{
    outbox_add(outbox, &record);
    record_free(&record);
}

static void pretend_to_fuzz(CampaignSync *campaign_sync, Rng *rng)
{
    Counters added = {EXECS, EXECS, EXECS / 2};
    for (int i = 0; i < MUTATORS; i++)
        arrput(added.mutators, ((MutatorCount){string_format("mutator-%d", i), EXECS / MUTATORS}));
    for (uint64_t i = 0; i < CRASH_COUNTS; i++)
        arrput(added.crashes, ((CrashCount){i + 1, 1}));
    if (!campaign_sync->wants_totals && clock_microseconds() >= campaign_sync->totals_due_at)
        for (size_t i = 0; i < (size_t)TYPES * METHODS_A_TYPE; i++)
            arrput(added.attributes, ((AttributeCount){synthetic_attribute(i), JOBS}));
    outbox_count(campaign_sync->outbox, &added);
    if (rng_chance(rng, SIGNATURE_RATE))
        find(campaign_sync->outbox, synthetic_signature(rng, TYPES));
    if (rng_chance(rng, PROGRAM_RATE)) {
        Record record = synthetic_program(rng, TYPES, EDGES);
        record.program.novelty = record.program.id = rng_next(rng);
        find(campaign_sync->outbox, record);
    }
}

static bool report(const char *kind, double start, SyncOutcome outcome)
{
    if (outcome <= SYNC_MORE)
        printf("%.3f %s %.4f\n", clock_seconds(), kind, clock_seconds() - start);
    else
        usleep(RETRY_MICROSECONDS);
    return outcome <= SYNC_MORE;
}

static bool connect_again(Client *client)
{
    Error error;
    while (!client_is_connected(client) && clock_microseconds() < end) {
        double start = clock_seconds();
        report("hello", start, client_connect(client, &error));
    }
    return clock_microseconds() < end;
}

static void work(Client *client, CampaignSync *campaign_sync, Rng *rng)
{
    Error error;
    outbox_clock(campaign_sync->outbox, +1);
    while (connect_again(client)) {
        pretend_to_fuzz(campaign_sync, rng);
        double start = clock_seconds();
        if (!report("batch", start, sync_batch(client, campaign_sync, false, &error)))
            continue;
        /* A thousand replicas would not fit. */
        record_log_free(campaign_sync->record_log);
        campaign_sync->record_log = record_log_new();
        usleep(
            (useconds_t)(campaign_sync->due_at - MIN(campaign_sync->due_at, clock_microseconds())));
    }
}

static void *run_worker(void *argument)
{
    Error error;
    Rng rng;
    random_bytes(&rng, sizeof rng);
    Client *client = client_new(&(ClientOptions){join_file, JOBS, &end}, &error);
    if (!client) {
        fprintf(stderr, "loadgen: %s\n", error.message);
    } else if (connect_again(client)) {
        CampaignSync campaign_sync;
        campaign_sync_init(&campaign_sync, client_hello_reply(client)->campaigns);
        /* Like the nodes of a cluster that has run for a while. */
        campaign_sync.progress.workers = workers;
        campaign_sync_put_off_totals(&campaign_sync);
        work(client, &campaign_sync, &rng);
        campaign_sync_free(&campaign_sync);
    }
    client_free(client);
    return argument;
}

int main(int count, char **words)
{
    if (count != 4) {
        fputs("Usage: loadgen JOIN_FILE WORKERS SECONDS\n", stderr);
        return 2;
    }
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    join_file = words[1];
    workers = strtoul(words[2], NULL, 10);
    end = clock_microseconds() + strtoull(words[3], NULL, 10) * 1000 * 1000;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    pthread_t *threads = NULL, thread;
    while (arrlenu(threads) < workers && pthread_create(&thread, &small, run_worker, NULL) == 0)
        arrput(threads, thread);
    array_each (started, threads)
        pthread_join(*started, NULL);
    arrfree(threads);
    return 0;
}
