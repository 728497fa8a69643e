#include "cli/seeder.h"

#include <inttypes.h>

#include "cli/output/format.h"
#include "common/clock.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"
#include "worker/worker.h"

enum { DELAY_SECONDS = 60, GRACE_SECONDS = 30, BOOKMARK_SIZE_MAX = 1024 };

struct Seeder {
    const Master *master;
    const char *folder;
    char *join_file;
    char **tried; /* the keys of the imports that this master has dealt with */
    bool is_cancelled;

    Worker *worker; /* NULL between imports */
    size_t campaign;
    Import import;
};

/* How far an import has come, in DIR/NAME.seeds. Without it, an import only does its work twice. */
typedef struct {
    uint64_t files_read, is_complete;
    uint64_t microseconds; /* of the campaign, which a restored one is short of */
} Bookmark;

static char *key_of(const Served *served)
{
    return string_format("%016" PRIx64 "-%s", served->offer.identity, served->offer.build);
}

static uint64_t age_of(const Served *served)
{
    return campaign_stats(served->campaign)->progress.microseconds;
}

static Bookmark read_bookmark(const Seeder *seeder, const Served *served, const char *key)
{
    AUTO_FREE char *path = workdir_seeds_path(seeder->folder, served->offer.name);
    AUTO_BUFFER Buffer line = {0};
    Error missing;
    if (!file_read(path, BOOKMARK_SIZE_MAX, &line, &missing) ||
        strncmp(buffer_string(&line), key, strlen(key)) != 0)
        return (Bookmark){0};
    char *rest = line.data + strlen(key);
    Bookmark bookmark;
    bookmark.files_read = strtoull(rest, &rest, 10);
    bookmark.is_complete = strtoull(rest, &rest, 10);
    bookmark.microseconds = strtoull(rest, &rest, 10);
    return bookmark.microseconds <= age_of(served) ? bookmark : (Bookmark){0};
}

static bool write_bookmark(const Seeder *seeder, const Served *served, Error *error)
{
    AUTO_FREE char *path = workdir_seeds_path(seeder->folder, served->offer.name);
    AUTO_FREE char *line =
        string_format("%s %zu %d %" PRIu64 "\n", arrlast(seeder->tried),
                      seeder->import.counts.files_read, seeder->import.is_complete, age_of(served));
    return file_write(path, line, strlen(line), 0644, error);
}

static void warn(const Served *served, const Error *error)
{
    log_line(LOG_WARNING, "%s: fuzzing goes on without the source's tests: %s", served->offer.name,
             error->message);
}

static void start_if_due(Seeder *seeder, const Served *served)
{
    AUTO_FREE char *key = key_of(served);
    if (age_of(served) < (uint64_t)DELAY_SECONDS * ONE_SECOND ||
        strlist_contain(seeder->tried, key))
        return;
    strlist_add(&seeder->tried, "%s", key);
    Bookmark bookmark = read_bookmark(seeder, served, key);
    if (bookmark.is_complete)
        return;
    seeder->campaign = (size_t)(served - master_served(seeder->master));
    seeder->import = (Import){.is_background = true, .counts.files_read = bookmark.files_read};
    WorkerOptions options = {.join_file = seeder->join_file,
                             .campaign = served->offer.name,
                             .jobs = 1,
                             .grace_seconds = GRACE_SECONDS,
                             .wait_seconds = GRACE_SECONDS,
                             .import = &seeder->import};
    Error error;
    if (!(seeder->worker = worker_start(&options, &error)))
        warn(served, &error);
}

static void watch_import(Seeder *seeder)
{
    const Served *served = &master_served(seeder->master)[seeder->campaign];
    AUTO_FREE char *key = key_of(served);
    /* The next import takes the new build from its first test. */
    bool has_moved = strcmp(key, arrlast(seeder->tried)) != 0;
    if (has_moved)
        worker_stop(seeder->worker);
    if (!worker_has_ended(seeder->worker))
        return;
    const ImportCounts *counts = &seeder->import.counts;
    Error error;
    bool ok = worker_finish(seeder->worker, &error) && write_bookmark(seeder, served, &error);
    if (!ok && !has_moved && !seeder->is_cancelled)
        warn(served, &error);
    else if (ok && seeder->import.is_complete && counts->files > 0)
        log_line(LOG_PROGRESS, "%s: imported %s from the source's tests", served->offer.name,
                 format_amount(counts->imported, "program", "programs").text);
    seeder->worker = NULL;
    import_free(&seeder->import);
}

Seeder *seeder_new(const Master *master, const char *folder)
{
    Seeder *seeder = allocate(sizeof *seeder);
    *seeder = (Seeder){master, folder, workdir_join_path(folder)};
    return seeder;
}

void seeder_watch(Seeder *seeder)
{
    if (!seeder)
        return;
    if (seeder->worker)
        watch_import(seeder);
    /* In turn, or one that follows a busy branch would keep the others waiting. */
    const Served *all = master_served(seeder->master);
    for (size_t i = 1; i <= arrlenu(all) && !seeder->worker && !seeder->is_cancelled; i++)
        start_if_due(seeder, &all[(seeder->campaign + i) % arrlenu(all)]);
}

void seeder_cancel(Seeder *seeder)
{
    if (!seeder || seeder->is_cancelled)
        return;
    seeder->is_cancelled = true;
    if (seeder->worker)
        worker_stop(seeder->worker);
}

bool seeder_is_importing(const Seeder *seeder)
{
    return seeder && seeder->worker;
}

void seeder_free(Seeder *seeder)
{
    if (!seeder)
        return;
    strings_free(seeder->tried);
    free(seeder->join_file);
    free(seeder);
}
