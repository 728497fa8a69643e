#include "worker/target/custom.h"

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
static const char ASK_GIT[] = "cd \"$1\" && [ -e .git ] && "
                              "git -c safe.directory=\"$PWD\" describe --tags --always";

static char *custom_path(const char *name, const char *file, Error *error)
{
    char *inside = string_format("custom/%s/%s", name, file);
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
    char *folder = paths_cache("custom", &ignored);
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

static bool take_copy(const Staging *staging, const void *context, Error *error)
{
    const char *origin = context;
    char *tarball = string_format("%s/tarball", staging->folder);
    bool ok;
    if (origin[0] != '/') {
        ok = download(origin, tarball, staging->cancelled, error) ||
             fail_within(error, "cannot download %s", origin);
    } else if (path_is_folder(origin)) {
        Subprocess tar = {.folder = origin, .activity = "copying the source"};
        strlist_split(&tar.arguments, "bash -c", BLANKS);
        strlist_add(&tar.arguments, "%s", PACK_FOLDER);
        strlist_add(&tar.arguments, "bash");
        strlist_add(&tar.arguments, "%s", tarball);
        ok = staging_run(staging, &tar, error);
    } else {
        ok = tree_copy(origin, tarball, error);
    }
    free(tarball);
    return ok;
}

static char *guess_version(const char *origin)
{
    char *version = path_is_folder(origin) ? shell_output(ASK_GIT, origin, NULL) : NULL;
    regex_t number;
    if (version || regcomp(&number, "[0-9]+([.][0-9]+)+", REG_EXTENDED) != 0)
        return version;
    const char *name = basename(origin);
    regmatch_t match;
    if (regexec(&number, name, 1, &match, 0) == 0)
        version = string_copy_part(name + match.rm_so, (size_t)(match.rm_eo - match.rm_so));
    regfree(&number);
    return version;
}

bool custom_take_source(Custom *custom, const char *source, Error *error)
{
    char *origin = strstr(source, "://") ? string_copy(source) : realpath(source, NULL);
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
    char *entry = cache_obtain(SECTION_COPIES, name, take_copy, origin, error);
    free(name);
    if (!entry)
        return false;
    free(custom->tarball);
    custom->tarball = string_format("%s/tarball", entry);
    free(entry);
    free(custom->version);
    custom->version = guess_version(origin);
    if (!custom->version)
        custom->version = string_copy("custom");
    return true;
}

static void remove_other_tarballs(const char *folder, const char *kept)
{
    char **paths = NULL;
    strlist_from_folder(&paths, folder, "source-*");
    array_each (path, paths)
        if (!kept || strcmp(*path, kept) != 0)
            unlink(*path);
    strings_free(paths);
}

/* Each source has a file of its own, so that writing the record switches both in one step. */
static char *keep_tarball(const char *tarball, const char *folder, Error *error)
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
    char *kept = ok && custom->tarball ? keep_tarball(custom->tarball, folder, error) : NULL;
    ok = ok && (kept || !custom->tarball) && write_record(custom, folder, kept, error);
    if (ok)
        remove_other_tarballs(folder, kept);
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
