#include "worker/target/custom.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/rng.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tree.h"
#include "worker/target/cache.h"
#include "worker/target/download.h"
#include "worker/target/paths.h"

#define RECORD "custom.ini"

static const ConfigKey KEYS[] = {
    {"custom", "base", .required = true},
    {"custom", "origin"},
    {"custom", "version"},
    {"custom", "tarball"},
    {0},
};

/* What git ignores is left out: objects of the user's own builds would pass for ours. Times are
 * kept for make's sake. */
static const char PACK_FOLDER[] =
    "set -o pipefail; "
    "{ [ ! -e .git ] || git -c safe.directory=\"$PWD\" ls-files -z --others --ignored "
    "--exclude-standard --directory || :; } | tr '\\0' '\\n' | sed 's|^|./|; s|/$||' | "
    "tar --create --force-local --file \"$1\" --sort=name --owner=0 --group=0 --exclude=.git "
    "--transform='flags=rh;s|^[.]|source|' --anchored --no-wildcards --exclude-from=- .";
/* All files get one time, so that the same commit gives the same tarball. */
static const char CLONE[] =
    "GIT_TERMINAL_PROMPT=0 git clone --quiet --depth 1 --recurse-submodules -- \"$1\" . && "
    "find . -exec touch -h -d \"@$SOURCE_DATE_EPOCH\" {} +";
/* Also HOST/OWNER/NAME, unless that has a dot as a tarball would. */
static const char REPOSITORY_URL[] =
    "@(*.git?(/)|@(git|ssh)://*|+([!/:])@*:*|https://+([!/])/+([!/])/+([!/.])?(/))";
static const char ASK_GIT[] = "cd \"$1\" && [ -e .git ] && "
                              "git -c safe.directory=\"$PWD\" describe --tags --always";

static char *custom_path(const char *name, const char *file, Error *error)
{
    char *inside = string_format(CUSTOM_FOLDER "/%s/%s", name, file);
    char *path = paths_cache(inside, error);
    free(inside);
    return path;
}

bool custom_exists(const char *name)
{
    Error ignored;
    char *path = name_is_valid(name) ? custom_path(name, RECORD, &ignored) : NULL;
    bool exists = path && file_exists(path);
    free(path);
    return exists;
}

void custom_list(char ***names)
{
    Error ignored;
    char *folder = paths_cache(CUSTOM_FOLDER, &ignored);
    if (folder)
        paths_list_in(folder, RECORD, names);
    free(folder);
}

static char *copy_value(const Config *config, const char *key)
{
    const char *value = config_get(config, "custom", key);
    return value ? string_copy(value) : NULL;
}

bool custom_read(Custom *custom, const char *name, Error *error)
{
    Config config = {0};
    char *path = custom_path(name, RECORD, error);
    bool ok = path && config_read(&config, path, KEYS, error);
    const char *tarball = config_get(&config, "custom", "tarball");
    *custom = (Custom){copy_value(&config, "base"), copy_value(&config, "origin"),
                       copy_value(&config, "version"),
                       ok && tarball ? custom_path(name, tarball, error) : NULL};
    config_free(&config);
    free(path);
    return ok;
}

static bool run_script(const Staging *staging, const char *script, const char *folder,
                       const char *argument, Error *error)
{
    Subprocess bash = {.folder = folder, .activity = "copying the source"};
    strlist_split(&bash.arguments, "bash -c", BLANKS);
    strlist_add(&bash.arguments, "%s", script);
    strlist_add(&bash.arguments, "bash");
    strlist_add(&bash.arguments, "%s", argument);
    /* What git needs to reach a server as the user. */
    static const char *const VARIABLES[] = {"HOME", "SSH_AUTH_SOCK", "http_proxy", "https_proxy",
                                            "no_proxy"};
    for (size_t i = 0; script == CLONE && i < COUNT_OF(VARIABLES); i++)
        if (getenv(VARIABLES[i]))
            strlist_add(&bash.environment, "%s=%s", VARIABLES[i], getenv(VARIABLES[i]));
    return staging_run(staging, &bash, error);
}

static bool is_remote(const char *source)
{
    return strstr(source, "://") || (fnmatch("*@*:*", source, 0) == 0 && !file_exists(source));
}

/* A checkout is not one, since it is taken with the changes that are not committed. */
static bool is_repository(const char *origin)
{
    if (!is_remote(origin))
        return path_exists("%s/HEAD", origin) && path_exists("%s/objects", origin);
    return fnmatch(REPOSITORY_URL, origin, FNM_EXTMATCH) == 0;
}

typedef struct {
    const char *origin;
    char **version; /* gets what git calls it, if git knows */
} SourceCopy;

static bool take_copy(const Staging *staging, const void *context, Error *error)
{
    const SourceCopy *copy = context;
    const char *origin = copy->origin;
    char *tarball = string_format("%s/tarball", staging->folder);
    bool ok = true;
    if (is_repository(origin)) {
        ok = run_script(staging, CLONE, staging->scratch, origin, error);
        origin = staging->scratch;
    }
    if (is_remote(origin)) {
        ok = download(origin, tarball, staging->cancelled, error) ||
             fail_within(error, "cannot download %s", origin);
    } else if (path_is_folder(origin)) {
        ok = ok && run_script(staging, PACK_FOLDER, origin, tarball, error);
        *copy->version = shell_output(ASK_GIT, origin, NULL);
    } else {
        ok = tree_copy(origin, tarball, error);
    }
    free(tarball);
    return ok;
}

char *version_in(const char *text)
{
    regex_t number;
    if (regcomp(&number, "[0-9]+([.][0-9]+)+", REG_EXTENDED) != 0)
        return NULL;
    regmatch_t match;
    char *version = regexec(&number, text, 1, &match, 0) == 0
                        ? string_copy_part(text + match.rm_so, (size_t)(match.rm_eo - match.rm_so))
                        : NULL;
    regfree(&number);
    return version;
}

bool custom_take_source(Custom *custom, const char *source, Error *error)
{
    char *origin = is_remote(source) ? string_copy(source) : realpath(source, NULL);
    if (!origin)
        return fail_errno(error, "cannot read the source %s", source);
    free(custom->origin);
    custom->origin = origin;
    if (strpbrk(origin, "\r\n"))
        return fail(error, "the name of the source has a line break in it");
    /* A folder or a URL may hold something else each time, so no earlier copy will do. */
    uint64_t unique;
    random_bytes(&unique, sizeof unique);
    char *name = string_format("%016" PRIx64, unique);
    free(custom->version);
    custom->version = NULL;
    SourceCopy copy = {origin, &custom->version};
    char *entry = cache_obtain(SECTION_COPIES, name, take_copy, &copy, error);
    free(name);
    if (!entry)
        return false;
    free(custom->tarball);
    custom->tarball = string_format("%s/tarball", entry);
    free(entry);
    if (!custom->version)
        custom->version = version_in(basename(origin));
    if (!custom->version)
        custom->version = string_copy(UNKNOWN_VERSION);
    return true;
}

void custom_remove_other_tarballs(const char *folder, const char *kept)
{
    char **paths = NULL;
    strlist_from_folder(&paths, folder, "source-*");
    array_each (path, paths)
        if (!kept || strcmp(*path, kept) != 0)
            unlink(*path);
    strings_free(paths);
}

/* Each source has a file of its own, so that writing the record switches both in one step. */
char *custom_keep_tarball(const char *tarball, const char *folder, Error *error)
{
    char *sha256 = file_sha256(tarball, error);
    char *kept = sha256 ? string_format("%s/source-%s", folder, sha256) : NULL;
    free(sha256);
    if (!kept || file_exists(kept) || link(tarball, kept) == 0 || tree_copy(tarball, kept, error))
        return kept;
    unlink(kept);
    free(kept);
    return NULL;
}

static bool write_record(const Custom *custom, const char *folder, const char *kept, Error *error)
{
    Buffer text = {0};
    buffer_printf(&text, "[custom]\nbase = %s\n", custom->base);
    if (kept)
        buffer_printf(&text, "origin = %s\nversion = %s\ntarball = %s\n", custom->origin,
                      custom->version, basename(kept));
    char *path = string_format("%s/" RECORD, folder);
    bool ok = file_write(path, text.data, text.size, 0644, error);
    free(path);
    buffer_free(&text);
    return ok;
}

bool custom_save(const Custom *custom, const char *name, Error *error)
{
    char *folder = custom_path(name, ".", error);
    bool ok = folder && folder_make(folder, error);
    char *kept = ok && custom->tarball ? custom_keep_tarball(custom->tarball, folder, error) : NULL;
    ok = ok && (kept || !custom->tarball) && write_record(custom, folder, kept, error);
    if (ok)
        custom_remove_other_tarballs(folder, kept);
    free(kept);
    free(folder);
    return ok;
}

bool custom_apply(const Custom *custom, TargetConfig *target, Error *error)
{
    if (!custom->tarball)
        return true;
    if (target->prebuilt_binary)
        return fail(error, "'%s' is a ready binary, and has no recipe for other source",
                    custom->base);
    source_free(&target->source);
    target->source.path = string_copy(custom->tarball);
    if (custom->version) {
        free(target->version);
        target->version = string_copy(custom->version);
    }
    return true;
}

void custom_free(Custom *custom)
{
    free(custom->base);
    free(custom->origin);
    free(custom->version);
    free(custom->tarball);
    *custom = (Custom){0};
}
