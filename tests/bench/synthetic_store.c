/* synthetic_store DIR NAME [SHARE]
 *
 * Writes what 90 days on a cluster leave in a store, or that SHARE of its programs, crashes,
 * workers and knowledge. If DIR has no campaign NAME, it makes one that can be read but not fuzzed.
 * A real, stopped campaign is grown instead: it keeps its build, and the new programs are copies of
 * its own, so that workers can join it. */
#include <math.h>
#include <stdio.h>

#include "common/containers.h"
#include "common/files.h"
#include "master/campaign/workdir.h"
#include "master/ingest/ingest.h"
#include "master/store/corpus.h"
#include "master/store/journal.h"
#include "tests/bench/synthetic_records.h"

enum {
    SECONDS = 90 * 24 * 3600,
    PROGRAMS = 500 * 1000,
    BUCKETS = 5000,
    PAST_WORKERS = 100 * 1000,
    TYPES = 1500,
    SIGNATURES = 200 * 1000,
    HINTS = 60 * 1000,
    EDGES = 200 * 1000,
    NODES = 64,
    JOBS = 32,
    EXECS_A_NODE_SECOND = 150 * 1000,
    /* About as the master leaves its points. */
    POINT_SECONDS = 5,
    POINT_AGE_PARTS = 500,
    POINTS_A_COMMIT = 100,
};

typedef struct {
    Ingest ingest;
    Stats stats;
    BuildFacts build;
    Rng rng;
    double share;
    Record *originals; /* the programs of a real campaign */
    size_t types, signatures, hints, programs, crashes, workers; /* made so far */
} Generator;

/* How many of `total` are made by now. Finds come fast at first, and then ever slower. */
static size_t due(const Generator *generator, size_t total)
{
    double age = log1p((double)generator->ingest.second / 10) / log1p(SECONDS / 10.0);
    return (size_t)ceil((double)total * generator->share * MIN(age, 1));
}

static void add_knowledge(Generator *generator)
{
    const Ingest *ingest = &generator->ingest;
    for (; generator->types < MAX(due(generator, TYPES), 2); generator->types++) {
        Record record = synthetic_type(generator->types);
        ingest_type(ingest, &record.type);
        record_free(&record);
    }
    for (; generator->signatures < due(generator, SIGNATURES); generator->signatures++) {
        Record record = synthetic_signature(&generator->rng, generator->types);
        ingest_signature(ingest, &record.signature);
        record_free(&record);
    }
    for (; generator->hints < due(generator, HINTS); generator->hints++) {
        Record record = synthetic_hint(&generator->rng, generator->types);
        ingest_hint(ingest, &record.hint);
        record_free(&record);
    }
}

static void add_program(Generator *generator)
{
    Rng *rng = &generator->rng;
    double reach = 0.6 * (double)(generator->programs + 1) / (PROGRAMS * generator->share);
    Record record =
        synthetic_program(rng, generator->types, (uint32_t)(reach * generator->build.edge_count));
    if (generator->programs == 0)
        buffer_add_string(&record.program.source, "# " AWKWARD "\n");
    ProgramRecord program = record.program;
    if (generator->originals) {
        program = generator->originals[rng_below(rng, arrlenu(generator->originals))].program;
        program.source = record.program.source;
    }
    program.id = program.novelty = rng_next(rng);
    ingest_program(&generator->ingest, &program);
    record_free(&record);
}

static void add_crash(Generator *generator)
{
    Record record = synthetic_crash(&generator->rng, generator->crashes);
    ingest_crash(&generator->ingest, &record.crash);
    uint64_t hits = (uint64_t)exp(12 * rng_fraction(&generator->rng));
    ingest_hits(&generator->ingest, &(CrashCount){record.crash.bucket, hits});
    record_free(&record);
}

static void add_past_worker(Generator *generator)
{
    Rng *rng = &generator->rng;
    char *name = generator->workers == 0 ? string_copy(AWKWARD)
                                         : string_format("node%03zu", rng_below(rng, 400));
    Batch batch = {.worker = rng_next(rng), .worker_name = name, .jobs = JOBS, .leaving = true};
    batch.number = 1 + rng_below(rng, 10000);
    batch.added.execs = batch.number * EXECS_A_NODE_SECOND;
    store_note_batch(generator->ingest.store, &batch, 0);
    free(name);
}

static void add_counts(Generator *generator)
{
    static char *const mutators[] = {"generate", "add-call", "splice", "change-value", AWKWARD};
    Rng *rng = &generator->rng;
    for (size_t i = 0; i < generator->types * METHODS_A_TYPE; i++) {
        AttributeCount count = {synthetic_attribute(i), 1 + rng_below(rng, 50000000)};
        count.succeeded = rng_chance(rng, 0.1) ? 0 : rng_below(rng, count.chosen);
        ingest_attribute_count(&generator->ingest, &count);
        attribute_key_free(&count.attribute);
    }
    for (size_t i = 0; i < COUNT_OF(mutators); i++) {
        uint64_t programs = generator->stats.progress.programs >> (i + 1);
        MutatorCount count = {mutators[i], programs, programs / 3 * 2, programs * 200};
        count.edges = generator->stats.progress.edges >> (i + 1);
        ingest_mutator_count(&generator->ingest, &count);
    }
}

static void pass_time(Generator *generator)
{
    Stats *stats = &generator->stats;
    Progress *progress = &stats->progress;
    uint64_t second = generator->ingest.second;
    uint64_t step = MIN(MAX(POINT_SECONDS, second / POINT_AGE_PARTS), SECONDS - second);
    progress->workers = NODES - rng_below(&generator->rng, NODES / 8);
    uint64_t execs = step * progress->workers * EXECS_A_NODE_SECOND;
    progress->execs += execs;
    progress->programs += execs;
    progress->valid += execs / 100 * (uint64_t)rng_between(&generator->rng, 66, 70);
    stats->timeouts += execs / 20000;
    generator->ingest.second = stats->next_point = second + step;
    progress->microseconds = generator->ingest.second * 1000 * 1000;
}

static void add_point(Generator *generator)
{
    pass_time(generator);
    add_knowledge(generator);
    for (; generator->programs < due(generator, PROGRAMS); generator->programs++)
        add_program(generator);
    for (; generator->crashes < due(generator, BUCKETS); generator->crashes++)
        add_crash(generator);
    for (; generator->workers < due(generator, PAST_WORKERS); generator->workers++)
        add_past_worker(generator);
    store_add_timeline_point(generator->ingest.store, generator->ingest.second, &generator->stats);
}

static bool fill(Generator *generator, Store *store, Error *error)
{
    store_begin(store);
    store_read_build(store, &generator->build);
    store_read_stats(store, &generator->stats);
    generator->originals = store_read_records(store, RECORD_PROGRAM, &(uint64_t){0}, UINT32_MAX);
    generator->ingest =
        (Ingest){store, &generator->stats, allocate(EDGES_MAX * sizeof(EdgeState)), .finder = 1};
    generator->ingest.second = generator->stats.next_point;
    store_read_edges(store, generator->ingest.edges, EDGES_MAX);
    for (size_t points = 1; generator->ingest.second < SECONDS; points++) {
        add_point(generator);
        if (points % POINTS_A_COMMIT > 0)
            continue;
        if (!store_commit(store, error))
            return false;
        store_begin(store);
    }
    add_counts(generator);
    generator->stats.progress.workers = 0;
    store_write_stats(store, &generator->stats);
    return store_commit(store, error);
}

static bool create(const char *folder, const char *path, Rng *rng, Error *error)
{
    BuildFacts build = {"synthetic", "1.0", "5ca1ab1e5ca1ab1e", "rb", EDGES, "ruby", "make"};
    char *build_folder = workdir_build_path(folder, build.hash);
    char *table_path = string_format("%s/edges.tsv", build_folder);
    Buffer table = {0};
    synthetic_edge_table(rng, EDGES, &table);
    bool ok = folder_make(build_folder, error) &&
              file_write(table_path, table.data, table.size, 0644, error) &&
              store_create(path, &build, error);
    buffer_free(&table);
    free(table_path);
    free(build_folder);
    return ok;
}

static bool generate(const char *folder, const char *name, double share, Error *error)
{
    Generator generator = {.share = share};
    char *path = workdir_store_path(folder, name);
    DirLock *dir_lock = campaign_name_check(name, error) ? workdir_lock(folder, error) : NULL;
    bool exists = dir_lock && (file_exists(path) || create(folder, path, &generator.rng, error));
    Store *store = exists ? store_open(path, STORE_WRITE, error) : NULL;
    bool ok = store && fill(&generator, store, error);
    store_close(store);
    dir_lock_release(dir_lock);
    array_each (original, generator.originals)
        record_free(original);
    arrfree(generator.originals);
    build_facts_free(&generator.build);
    free(generator.ingest.edges);
    free(path);
    return ok;
}

int main(int count, char **words)
{
    double share = count == 4 ? strtod(words[3], NULL) : 1;
    if (count < 3 || count > 4 || !(share > 0 && share <= 1)) {
        fputs("Usage: synthetic_store DIR NAME [SHARE], with a SHARE above 0 and up to 1\n",
              stderr);
        return 2;
    }
    Error error;
    if (generate(words[1], words[2], share, &error))
        return 0;
    fprintf(stderr, "synthetic_store: %s\n", error.message);
    return 1;
}
