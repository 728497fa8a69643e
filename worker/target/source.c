#include "worker/target/source.h"

#include <stdio.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tree.h"
#include "worker/target/download.h"

static const char ASK_APT[] =
    "apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | grep -E '^(https?|ftp|file):' "
    "| awk '!seen[$0]++'";

bool source_hash(const Source *source, uint64_t *hash, Error *error)
{
    if (source->path)
        return tree_hash(source->path, NULL, hash, error);
    *hash = hash_string(*hash, source->sha256 ? source->sha256 : "");
    return true;
}

static char **debian_mirrors(void)
{
    char **mirrors = NULL;
    strlist_split(&mirrors, getenv("SPECULAR_MIRROR"), BLANKS);
    if (!mirrors) {
        char *output = shell_output(ASK_APT, NULL, NULL);
        strlist_split(&mirrors, output, BLANKS);
        free(output);
    }
    return mirrors;
}

static void add_urls(char ***urls, const char *location, Buffer *failures)
{
    if (strstr(location, "://")) {
        strlist_add(urls, "%s", location);
        return;
    }
    char **mirrors = debian_mirrors();
    if (!mirrors)
        buffer_printf(failures, "\n  %s: apt knows no Debian mirror; run apt-get update", location);
    array_each (mirror, mirrors) {
        bool has_slash = (*mirror)[strlen(*mirror) - 1] == '/';
        strlist_add(urls, "%s%s%s", *mirror, has_slash ? "" : "/", location);
    }
    strings_free(mirrors);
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
    Buffer failures = {0};
    char **urls = NULL;
    array_each (location, source->locations)
        add_urls(&urls, *location, &failures);
    char *path = string_format("%s/tarball", staging->folder);
    bool ok = false;
    for (size_t i = 0; !ok && i < arrlenu(urls); i++) {
        ok = download_checked(urls[i], path, source->sha256, staging, error);
        if (!ok)
            buffer_printf(&failures, "\n  %s: %s", urls[i], error->message);
    }
    if (!ok)
        fail(error,
             "cannot download the source:%s\nCheck the network and the target's [source], set "
             "SPECULAR_MIRROR to a Debian mirror, or give `target build` a --source",
             buffer_string(&failures));
    free(path);
    strings_free(urls);
    buffer_free(&failures);
    return ok;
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
