#include "worker/seed/upstream.h"

#include <glob.h>
#include <inttypes.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/strlist.h"
#include "worker/seed/read.h"
#include "worker/seed/walk.h"
#include "worker/target/source.h"
#include "worker/target/target.h"

/* A language may have one suite for all its interpreters. */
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
static void add_tests(const SeedConfig *seed_config, char **matches, char ***paths)
{
    FoundFile *files = walk_paths(matches);
    array_each (file, files)
        if (script_has_extension(seed_config, file->path) &&
            !seed_config_matches(seed_config, "upstream", "except", text_of(basename(file->path))))
            strlist_add(paths, "%s", file->path);
    found_files_free(files);
}

char *upstream_find_tests(const SeedConfig *seed_config, const Build *build, char ***paths,
                          Error *error)
{
    const char *sha256 = config_get(&seed_config->config, "upstream", "sha256");
    char *folder = sha256 ? obtain_suite(&seed_config->config, sha256, error)
                          : target_source(build->target, build->version, error);
    if (!folder)
        return NULL;
    char **patterns = NULL;
    char **matches = NULL;
    strlist_from_config(&patterns, &seed_config->config, "upstream", "files", BLANKS);
    array_each (pattern, patterns)
        add_matches(folder, *pattern, &matches);
    add_tests(seed_config, matches, paths);
    strings_free(matches);
    strings_free(patterns);
    if (*paths)
        return folder;
    fail(error, "its source has no tests; name your own with 'specular import %s PATH...'",
         build->target);
    free(folder);
    return NULL;
}
