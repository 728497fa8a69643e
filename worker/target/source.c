#include "worker/target/source.h"

#include <stdio.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tree.h"
#include "worker/target/download.h"
#include "worker/target/paths.h"

/* What an Error has room for, beside its context and the advice. */
enum { FAILURES_SIZE_MAX = 760 };

bool source_hash(const Source *source, uint64_t *hash, Error *error)
{
    if (source->path)
        return tree_hash(source->path, NULL, hash, error);
    *hash = hash_string(*hash, source->sha256 ? source->sha256 : "");
    return true;
}

static void pass_on(char ***environment, const char *name, const char *value)
{
    if (value)
        strlist_add(environment, "%s=%s", name, value);
}

/* A script knows the mirrors and archives, since deploy/quickstart needs them before we exist. */
static bool list_urls(const Source *source, char ***urls, Error *error)
{
    AUTO_FREE char *script = paths_shipped("deploy/sources/urls", error);
    if (!script)
        return false;
    Subprocess bash = {.folder = "/"};
    strlist_add(&bash.arguments, "bash");
    strlist_add(&bash.arguments, "%s", script);
    strlist_add(&bash.arguments, "%s", source->sha256);
    strlist_extend(&bash.arguments, source->locations);
    pass_on(&bash.environment, "SPECULAR_MIRROR", getenv("SPECULAR_MIRROR"));
    pass_on(&bash.environment, "SPECULAR_ARCHIVES", getenv("SPECULAR_ARCHIVES"));
    pass_on(&bash.environment, "APT_CONFIG", getenv("APT_CONFIG"));
    AUTO_BUFFER Buffer lines = {0};
    if (!subprocess_output(&bash, &lines, error))
        return fail_within(error, "%s failed", script);
    strlist_split(urls, buffer_string(&lines), "\n");
    return true;
}

static bool download_checked(const char *url, const char *path, const char *expected,
                             const Staging *staging, Error *error)
{
    char *found = download(url, path, staging->cancelled, error) ? file_sha256(path, error) : NULL;
    bool ok = found && (strcmp(found, expected) == 0 ||
                        fail(error, "wrong checksum: its sha256 is %s, not %s", found, expected));
    free(found);
    return ok;
}

static bool fetch(const Staging *staging, const void *context, Error *error)
{
    const Source *source = context;
    AUTO_STRINGS char **urls = NULL;
    if (!list_urls(source, &urls, error))
        return false;
    AUTO_FREE char *path = string_format("%s/tarball", staging->folder);
    AUTO_BUFFER Buffer failures = {0};
    array_each (url, urls) {
        if (download_checked(*url, path, source->sha256, staging, error))
            return true;
        buffer_printf(&failures, "\n  %s: %s", *url, error->message);
    }
    return fail(error,
                "cannot download the source:%.*s\nCheck the network and the target's [source], set "
                "SPECULAR_MIRROR to a Debian mirror, or give `target build` a --source",
                FAILURES_SIZE_MAX, urls ? buffer_string(&failures) : " apt knows no Debian mirror");
}

static bool extract(const char *tarball, const char *part, const char *folder,
                    const Staging *staging, Error *error)
{
    Subprocess tar = {.folder = folder, .activity = "unpacking the source"};
    strlist_split(&tar.arguments, "tar --extract --no-same-owner --force-local --file", BLANKS);
    strlist_add(&tar.arguments, "%s", tarball);
    if (part) {
        strlist_add(&tar.arguments, "--wildcards");
        strlist_add(&tar.arguments, "%s", part);
    }
    return staging_run(staging, &tar, error);
}

static bool extract_download(const Source *source, const char *folder, const Staging *staging,
                             Error *error)
{
    char *entry = cache_obtain(SECTION_DOWNLOADS, source->sha256, fetch, source, error);
    if (!entry)
        return false;
    char *tarball = string_format("%s/tarball", entry);
    bool ok = extract(tarball, source->part, folder, staging, error);
    free(tarball);
    free(entry);
    return ok;
}

static bool fill(const Source *source, const char *folder, const Staging *staging, Error *error)
{
    if (source->sha256)
        return extract_download(source, folder, staging, error);
    if (source->path && path_is_folder(source->path))
        return tree_copy(source->path, folder, error);
    return !source->path || extract(source->path, source->part, folder, staging, error);
}

/* Most tarballs wrap all in one folder. */
static char *find_root(const Source *source, const char *folder)
{
    char **entries = NULL;
    if (!source->path || !path_is_folder(source->path))
        strlist_from_folder(&entries, folder, "*");
    bool wrapped = arrlen(entries) == 1 && path_is_folder(entries[0]);
    char *root = string_copy(wrapped ? entries[0] : folder);
    strings_free(entries);
    return root;
}

char *source_unpack(const Source *source, const Staging *staging, Error *error)
{
    char *unpacked = string_format("%s/unpacked", staging->scratch);
    char *root = string_format("%s/source", staging->scratch);
    bool ok = folder_make(unpacked, error) && fill(source, unpacked, staging, error);
    if (ok) {
        char *found = find_root(source, unpacked);
        ok = rename(found, root) == 0 || fail_errno(error, "cannot make %s", root);
        free(found);
    }
    free(unpacked);
    if (ok)
        return root;
    free(root);
    return NULL;
}

static bool unpack_entry(const Staging *staging, const void *source, Error *error)
{
    char *root = source_unpack(source, staging, error);
    bool ok = root && (rename(root, staging->folder) == 0 ||
                       fail_errno(error, "cannot make %s", staging->folder));
    free(root);
    return ok;
}

char *source_obtain(const Source *source, const char *name, Error *error)
{
    return cache_obtain(SECTION_COPIES, name, unpack_entry, source, error);
}
