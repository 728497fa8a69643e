#include "worker/seed/find_files.h"

#include <errno.h>
#include <fts.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/strlist.h"
#include "worker/seed/read.h"
#include "worker/target/source.h"
#include "worker/target/target.h"

typedef struct {
    dev_t device;
    ino_t inode;
} FileId;

typedef struct {
    FoundFile *files;
    struct {
        FileId key;
    } * entered;
} Walk;

static int compare_names(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static bool should_enter(Walk *walk, const FTSENT *folder)
{
    FileId identity = {folder->fts_statp->st_dev, folder->fts_statp->st_ino};
    bool is_hidden = folder->fts_level > 0 && folder->fts_name[0] == '.';
    if (is_hidden || hmgeti(walk->entered, identity) >= 0)
        return false;
    hmputs(walk->entered, (typeof(*walk->entered)){identity});
    return true;
}

static const char *problem_of(const FTSENT *entry)
{
    struct stat status;
    if (entry->fts_info == FTS_F)
        return NULL;
    if (entry->fts_info == FTS_DC || (stat(entry->fts_path, &status) != 0 && errno == ELOOP))
        return "is a loop of links";
    if (entry->fts_info == FTS_SLNONE)
        return "is a link to nothing";
    return entry->fts_info == FTS_DEFAULT ? "is not a regular file" : "cannot be read";
}

static void walk_path(Walk *walk, char *path)
{
    FTS *tree = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!tree) {
        arrput(walk->files, ((FoundFile){string_copy(path), "cannot be read"}));
        return;
    }
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && !should_enter(walk, entry))
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
            arrput(walk->files, ((FoundFile){string_copy(entry->fts_path), problem_of(entry)}));
    }
    fts_close(tree);
}

FoundFile *walk_paths(char **paths)
{
    Walk walk = {0};
    array_each (path, paths)
        walk_path(&walk, *path);
    hmfree(walk.entered);
    return walk.files;
}

void found_files_free(FoundFile *files)
{
    array_each (file, files)
        free(file->path);
    arrfree(files);
}

/* For a language that has one test suite for all its interpreters, such as test262. */
static char *obtain_suite(const Config *config, const char *sha256, Error *error)
{
    Source source = {.sha256 = string_copy(sha256), .part = config_get(config, "upstream", "part")};
    strlist_from_config(&source.locations, config, "upstream", "debian", BLANKS);
    char *name = string_format("tests-%016" PRIx64,
                               hash_string(hash_string(0, sha256), source.part ? source.part : ""));
    if (!cache_holds(SECTION_COPIES, name))
        log_line(LOG_PROGRESS, "unpacking the tests");
    char *folder = source_obtain(&source, name, error);
    free(name);
    source_free(&source);
    return folder;
}

static void add_matches(const char *folder, const char *pattern, char ***paths)
{
    Buffer whole = {0};
    for (const char *byte = folder; *byte; byte++)
        buffer_printf(&whole, "%s%c", strchr("*?[{\\", *byte) ? "\\" : "", *byte);
    buffer_printf(&whole, "/%s", pattern);
    glob_t found;
    if (glob(whole.data, GLOB_BRACE, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            strlist_add(paths, "%s", found.gl_pathv[i]);
        globfree(&found);
    }
    buffer_free(&whole);
}

/* Data files and harnesses lie among the tests. */
static void add_tests(const SeedConfig *seeds, char **matches, char ***paths)
{
    FoundFile *files = walk_paths(matches);
    array_each (file, files)
        if (script_has_extension(seeds, file->path) &&
            !seed_config_matches(seeds, "upstream", "except", text_of(basename(file->path))))
            strlist_add(paths, "%s", file->path);
    found_files_free(files);
}

static void list_tests(const SeedConfig *seeds, const char *folder, char ***paths)
{
    char **patterns = NULL;
    char **matches = NULL;
    strlist_from_config(&patterns, &seeds->config, "upstream", "files", BLANKS);
    array_each (pattern, patterns)
        add_matches(folder, *pattern, &matches);
    add_tests(seeds, matches, paths);
    strings_free(matches);
    strings_free(patterns);
}

char *source_find_tests(const SeedConfig *seeds, const Build *build, char ***paths, Error *error)
{
    char *folder = target_source(build->target, build->version, build->commit, error);
    if (folder)
        list_tests(seeds, folder, paths);
    return folder;
}

char *upstream_find_tests(const SeedConfig *seeds, const Build *build, char ***paths, Error *error)
{
    const char *sha256 = config_get(&seeds->config, "upstream", "sha256");
    char *folder = sha256 ? obtain_suite(&seeds->config, sha256, error)
                          : source_find_tests(seeds, build, paths, error);
    if (folder && sha256)
        list_tests(seeds, folder, paths);
    if (!folder || *paths)
        return folder;
    fail(error, "its source has no tests; name your own with 'specular import %s PATH...'",
         build->target);
    free(folder);
    return NULL;
}
