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
#include "worker/target/repository.h"

#define RECORD "custom.ini"

static const ConfigKey KEYS[] = {
    {"custom", "base", .required = true},
    {"custom", "origin"},
    {"custom", "version"},
    {"custom", "tarball"},
    {"custom", "git"},
    {"custom", "ref"},
    {"custom", "commit"},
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
#define IN_CHECKOUT                                                                                \
    "cd \"$1\" && [ -e .git ] && g() { git --no-optional-locks -c safe.directory='*' \"$@\"; } "   \
    "&& "
#define IS_CLEAN "[ -z \"$(g status --porcelain)\" ]"
static const char ASK_VERSION[] =
    IN_CHECKOUT "name=$(g describe --tags --always) && if " IS_CLEAN "; then echo \"$name\"; "
                "else echo \"$name-dirty\"; fi";
static const char ASK_COMMIT[] = IN_CHECKOUT IS_CLEAN " && g rev-parse --verify HEAD";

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

bool custom_read(Custom *custom, const char *name, Error *error)
{
    Config config = {0};
    char *path = custom_path(name, RECORD, error);
    bool ok = path && config_read(&config, path, KEYS, error);
    const char *tarball = config_get(&config, "custom", "tarball");
    *custom = (Custom){config_copy(&config, "custom", "base"),
                       config_copy(&config, "custom", "origin"),
                       config_copy(&config, "custom", "version"),
                       ok && tarball ? custom_path(name, tarball, error) : NULL,
                       config_find(&config, "custom", "git"),
                       config_copy(&config, "custom", "ref"),
                       config_copy(&config, "custom", "commit")};
    config_free(&config);
    free(path);
    return ok;
}

static bool take_copy(const Staging *staging, const void *context, Error *error)
{
    const char *origin = context;
    AUTO_FREE char *tarball = string_format("%s/tarball", staging->folder);
    AUTO_FREE char *shown = origin_without_secrets(origin);
    if (origin_is_remote(origin))
        return download(origin, tarball, staging->cancelled, error) ||
               fail_within(error, "cannot download %s", shown);
    if (!path_is_folder(origin))
        return tree_copy(origin, tarball, error);
    Subprocess bash = {.folder = origin, .activity = "copying the source"};
    const char *words[] = {"bash", "-c", PACK_FOLDER, "bash", tarball};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        strlist_add(&bash.arguments, "%s", words[i]);
    return staging_run(staging, &bash, error);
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

/* Leaves only the base. */
static void start_source(Custom *custom, const char *origin)
{
    char *base = custom->base, *shown = origin_without_secrets(origin);
    custom->base = NULL;
    custom_free(custom);
    custom->base = base;
    custom->origin = shown;
}

bool custom_take_commit(Custom *custom, const char *repository, const char *commit, Error *error)
{
    start_source(custom, repository);
    custom->is_git = true;
    custom->commit = string_copy(commit);
    custom->tarball = repository_export(repository, commit, error);
    if (custom->tarball)
        custom->version =
            repository_ask(repository, GIT_WORDS("describe", "--tags", "--always", commit), error);
    return custom->version != NULL;
}

static bool take_ref(Custom *custom, const char *repository, const char *ref, Error *error)
{
    AUTO_FREE char *commit = repository_fetch(repository, ref, error);
    if (!commit || !custom_take_commit(custom, repository, commit, error))
        return false;
    custom->ref = ref ? string_copy(ref) : NULL;
    return true;
}

static bool take_files(Custom *custom, const char *origin, Error *error)
{
    start_source(custom, origin);
    /* A folder or a URL may hold something else each time, so no earlier copy will do. */
    uint64_t unique;
    random_bytes(&unique, sizeof unique);
    AUTO_FREE char *name = string_format("%016" PRIx64, unique);
    AUTO_FREE char *entry = cache_obtain(SECTION_COPIES, name, take_copy, origin, error);
    if (!entry)
        return false;
    custom->tarball = string_format("%s/tarball", entry);
    custom->version = shell_output(ASK_VERSION, custom->origin, NULL);
    custom->is_git = custom->version != NULL;
    custom->commit = custom->is_git ? shell_output(ASK_COMMIT, origin, NULL) : NULL;
    if (!custom->version)
        custom->version = version_in(basename(custom->origin));
    if (!custom->version)
        custom->version = string_copy(UNKNOWN_VERSION);
    return true;
}

bool custom_take_source(Custom *custom, const char *source, const char *ref, Error *error)
{
    bool is_remote = origin_is_remote(source);
    AUTO_FREE char *origin = is_remote ? string_copy(source) : realpath(source, NULL);
    if (!origin)
        return fail_errno(error, "cannot read the source %s", source);
    if (strpbrk(origin, "\r\n") || (ref && strpbrk(ref, "\r\n")))
        return fail(error, "the name of the source has a line break in it");
    if (ref && !is_remote && !origin_is_repository(origin))
        return fail(error, "--ref needs a git repository, and %s is not the top of one", source);
    bool is_checkout = !is_remote && path_exists("%s/.git", origin);
    return ref || (origin_is_repository(origin) && !is_checkout)
               ? take_ref(custom, origin, ref, error)
               : take_files(custom, origin, error);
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
    const char *of_git[][2] = {
        {"git", custom->is_git ? "yes" : NULL}, {"ref", custom->ref}, {"commit", custom->commit}};
    for (size_t i = 0; i < COUNT_OF(of_git); i++)
        if (of_git[i][1])
            buffer_printf(&text, "%s = %s\n", of_git[i][0], of_git[i][1]);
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
                    custom->base ? custom->base : target->name);
    source_free(&target->source);
    target->source = (Source){.path = string_copy(custom->tarball),
                              .repository = custom->is_git ? string_copy(custom->origin) : NULL,
                              .ref = custom->ref ? string_copy(custom->ref) : NULL,
                              .commit = custom->commit ? string_copy(custom->commit) : NULL};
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
    free(custom->ref);
    free(custom->commit);
    *custom = (Custom){0};
}
