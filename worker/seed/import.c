#include "worker/seed/import.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/log.h"
#include "worker/learn/learn.h"
#include "worker/seed/evaluate.h"
#include "worker/seed/find_files.h"
#include "worker/seed/read.h"
#include "worker/target/cache.h"

enum { EXAMPLES_MAX = 3, PROGRESS_SECONDS = 3, SANITIZED_MILLISECONDS = 3000 };
enum { NAP_MICROSECONDS = 50 * 1000, NAPS_A_STEP = 800, REST_FACTOR_MAX = 4 };

static const char *const outcome_texts[SEED_OUTCOME_COUNT] = {
    [SEED_IMPORTED] = "imported",
    [SEED_NOTHING_NEW] = "added nothing",
    [SEED_CRASHED] = "crashed",
    [SEED_RAISES] = "raises an exception",
    [SEED_UNPARSABLE] = "does not parse",
    [SEED_TIMED_OUT] = "runs for more than a second",
    [SEED_OUT_OF_MEMORY] = "needs too much memory",
    [SEED_EXITS] = "ends the interpreter",
    [SEED_DENIED] = "uses what the target denies",
    [SEED_TOO_LARGE] = "is too large with the definitions that it needs",
    [SEED_LOST] = "was cut short",
};

typedef struct {
    Import *import;
    const Build *build;
    const atomic_bool *stop;
    Parser parser;
    TestShims shims;
    FuzzState state;
    Runner sanitized;
    SeedEvaluator evaluator;
    char *upstream; /* the folder of the upstream tests, or NULL */
    Script script;
    double next_progress;
    uint64_t rested_at;   /* by clock_microseconds() */
    uint64_t naps_earned; /* its time at work so far */
} Importer;

/* Names and exceptions come from the seeds, and go to a terminal. */
static char *printable(char *text)
{
    for (char *byte = text; *byte; byte++)
        if (iscntrl((unsigned char)*byte))
            *byte = '?';
    return text;
}

/* Takes over the example. */
static void skip(Import *import, const char *reason, bool is_of_files, char *example)
{
    Skipped *found = NULL;
    array_each (skipped, import->counts.skipped)
        if (strcmp(skipped->reason, reason) == 0)
            found = skipped;
    if (!found) {
        arrput(import->counts.skipped, ((Skipped){string_copy(reason), is_of_files}));
        found = &arrlast(import->counts.skipped);
    }
    if (found->count++ < EXAMPLES_MAX || import->lists_all)
        arrput(found->examples, printable(example));
    else
        free(example);
}

static const char *shown_path(const Importer *importer, const char *path)
{
    return importer->upstream ? path + strlen(importer->upstream) + 1 : path;
}

static void count_result(Importer *importer, const char *path, SeedResult result)
{
    ImportCounts *counts = &importer->import->counts;
    counts->programs++;
    counts->imported += result.outcome == SEED_IMPORTED;
    counts->nothing_new += result.outcome == SEED_NOTHING_NEW;
    counts->crashed += result.outcome == SEED_CRASHED;
    counts->statements += result.statements;
    counts->typed_statements += result.typed_statements;
    long first = script_line_at(&importer->script, result.start);
    long last = script_line_at(&importer->script, result.end - 1);
    char *file = printable(string_copy(shown_path(importer, path)));
    if (importer->import->lists_all)
        log_line(LOG_PROGRESS, "%s:%ld-%ld: %s", file, first, last, outcome_texts[result.outcome]);
    if (result.outcome > SEED_CRASHED)
        skip(importer->import, outcome_texts[result.outcome], false,
             string_format("%s:%ld%s%s", file, first, result.error.size > 0 ? ": " : "",
                           result.error.bytes));
    free(file);
}

static void report_progress(Importer *importer)
{
    const SyncPort *port = &importer->state.port;
    const ImportCounts *counts = &importer->import->counts;
    Counters added = {.execs = importer->state.runner.execs + importer->sanitized.execs};
    importer->state.runner.execs = importer->sanitized.execs = 0;
    dedup_take_counts(importer->evaluator.dedup, &added);
    port->count(port->context, &added);
    if (importer->import->is_background || clock_seconds() < importer->next_progress)
        return;
    importer->next_progress = clock_seconds() + PROGRESS_SECONDS;
    log_line(LOG_PROGRESS, "%zu of %zu files: imported %zu of %zu programs", counts->files_read,
             counts->files, counts->imported, counts->programs);
}

static bool is_working(const Importer *importer, Error *error)
{
    return runner_check(&importer->state.runner, error) &&
           runner_check(&importer->sanitized, error) &&
           dedup_check(importer->evaluator.dedup, error);
}

static bool should_go_on(const Importer *importer)
{
    Error reported_later;
    return !*importer->stop && is_working(importer, &reported_later);
}

/* At first for as long as it has worked, and then for longer, so that a large suite leaves most of
 * a core to fuzzing. */
static void rest(Importer *importer)
{
    uint64_t worked = clock_microseconds() - importer->rested_at;
    if (!importer->import->is_background || worked < NAP_MICROSECONDS)
        return;
    importer->naps_earned += worked / NAP_MICROSECONDS;
    uint64_t factor = MIN(1 + importer->naps_earned / NAPS_A_STEP, REST_FACTOR_MAX);
    for (uint64_t naps = factor * (worked / NAP_MICROSECONDS); naps > 0 && !*importer->stop; naps--)
        usleep(NAP_MICROSECONDS);
    importer->rested_at = clock_microseconds() - worked % NAP_MICROSECONDS;
}

static bool import_tree(Importer *importer, const char *path, const Tree *tree, Error *reason)
{
    Split *split = split_new(&importer->shims, path, tree);
    size_t count = split_count(split);
    for (size_t i = 0; i < count && should_go_on(importer); i++) {
        state_pull(&importer->state);
        count_result(importer, path, seed_evaluate(&importer->evaluator, split, i));
        report_progress(importer);
        rest(importer);
    }
    split_free(split);
    return count > 0 || fail(reason, "has no statements");
}

static bool import_file(Importer *importer, const FoundFile *file, Error *reason)
{
    const SeedConfig *seeds = &importer->parser.seeds;
    if (file->problem)
        return fail(reason, "%s", file->problem);
    /* A command's file has no extension, and the interpreter will tell whether it is its own. */
    if (strchr(basename(file->path), '.') && !script_has_extension(seeds, file->path))
        return fail(reason, "is not named like a %s script (.%s)", importer->build->language,
                    importer->build->extension);
    if (!script_read(seeds, file->path, &importer->script, reason))
        return false;
    shims_obey_flags(&importer->shims, &importer->script);
    Tree tree;
    bool ok =
        parser_parse(&importer->parser, text_of_buffer(&importer->script.text), &tree, reason) &&
        import_tree(importer, file->path, &tree, reason);
    tree_free(&tree);
    return ok;
}

static int by_hash(const void *left, const void *right, void *importer)
{
    uint64_t salt = hash_string(0, ((Importer *)importer)->build->hash);
    uint64_t one = hash_string(salt, shown_path(importer, ((const FoundFile *)left)->path));
    uint64_t other = hash_string(salt, shown_path(importer, ((const FoundFile *)right)->path));
    return (one > other) - (one < other);
}

static bool import_paths(Importer *importer, char **paths, Error *error)
{
    Import *import = importer->import;
    FoundFile *files = walk_paths(paths);
    import->counts.files = arrlenu(files);
    importer->next_progress = clock_seconds() + PROGRESS_SECONDS;
    importer->rested_at = clock_microseconds();
    size_t first = import->is_background ? import->counts.files_read : 0;
    /* So that the part of a suite that a short campaign gets to is a fair sample. */
    if (import->is_background && files) {
        qsort_r(files, arrlenu(files), sizeof *files, by_hash, importer);
        log_line(LOG_PROGRESS, "%s: importing the source's tests in the background",
                 importer->build->target);
    }
    for (size_t i = first; i < arrlenu(files) && should_go_on(importer); i++) {
        Error reason;
        if (!import_file(importer, &files[i], &reason))
            skip(import, reason.message, true, string_copy(shown_path(importer, files[i].path)));
        import->counts.files_read += !*importer->stop;
    }
    found_files_free(files);
    return is_working(importer, error);
}

static bool open_evaluator(Importer *importer, Error *error)
{
    const Build *build = importer->build;
    FuzzState *state = &importer->state;
    runner_open(&importer->sanitized, build, &state->language, VARIANT_SANITIZED, importer->stop);
    importer->sanitized.milliseconds = SANITIZED_MILLISECONDS;
    importer->evaluator =
        (SeedEvaluator){state, protocol_has_runtime(build->protocol) ? &importer->sanitized : NULL,
                        dedup_new(build, state, importer->stop), &importer->shims};
    dedup_watch(importer->evaluator.dedup, &state->runner);
    if (!shims_init(&importer->shims, &importer->parser, state->language.syntax.glue[GLUE_HEADER],
                    error) ||
        !dedup_check(importer->evaluator.dedup, error) || !learn_interpreter(state, error))
        return false;
    seed_evaluator_open(&importer->evaluator);
    return true;
}

/* The seed config is read on its own, so that a source without tests needs no grammar. */
static bool find_tests(Importer *importer, char ***paths, Error *error)
{
    const Build *build = importer->build;
    SeedConfig seeds;
    bool is_background = importer->import->is_background;
    if (is_background &&
        (importer->state.model->has_extension || !seed_config_exists(build->language)))
        return true;
    if (!seed_config_read(&seeds, build->language, error))
        return false;
    importer->upstream =
        (is_background ? source_find_tests : upstream_find_tests)(&seeds, build, paths, error);
    seed_config_free(&seeds);
    return importer->upstream;
}

bool import_run(Import *import, const Build *build, SyncPort port, const atomic_bool *stop,
                Error *error)
{
    Importer *importer = allocate(sizeof *importer);
    *importer = (Importer){import, build, stop};
    char **upstream = NULL;
    if (import->is_background)
        cache_cancel_when(stop);
    bool ok = state_open(&importer->state, build, port, stop, error) &&
              (import->paths || find_tests(importer, &upstream, error));
    char **paths = import->paths ? import->paths : upstream;
    if (ok && paths)
        ok = parser_open(&importer->parser, build->language, error) &&
             open_evaluator(importer, error) && import_paths(importer, paths, error);
    import->is_complete = ok && !*stop;
    dedup_free(importer->evaluator.dedup);
    seed_evaluator_free(&importer->evaluator);
    runner_close(&importer->sanitized);
    shims_free(&importer->shims);
    parser_close(&importer->parser);
    state_close(&importer->state);
    strings_free(upstream);
    buffer_free(&importer->script.text);
    free(importer->upstream);
    free(importer);
    return ok;
}

void import_free(Import *import)
{
    array_each (skipped, import->counts.skipped) {
        free(skipped->reason);
        strings_free(skipped->examples);
    }
    arrfree(import->counts.skipped);
    strings_free(import->paths);
}
