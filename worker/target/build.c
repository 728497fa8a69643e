#include "worker/target/build.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/rng.h"
#include "common/tree.h"
#include "worker/target/manifest.h"

#define HASH_FILE "hash"

enum { HASH_DIGITS = 16 };

static char *hash_contents(const char *folder, Error *error)
{
    uint64_t hash = 0;
    return tree_hash(folder, HASH_FILE, &hash, error) ? string_format("%016" PRIx64, hash) : NULL;
}

bool build_seal(const char *folder, Error *error)
{
    char *path = string_format("%s/" HASH_FILE, folder);
    char *hash = hash_contents(folder, error);
    bool ok = hash && file_write(path, hash, HASH_DIGITS, 0644, error);
    free(hash);
    free(path);
    return ok;
}

static bool read_hash(Build *build, Error *error)
{
    char *path = string_format("%s/" HASH_FILE, build->folder);
    Buffer text = {0};
    bool ok = file_read(path, HASH_DIGITS, &text, error) &&
              (strspn(buffer_string(&text), "0123456789abcdef") == HASH_DIGITS ||
               fail(error, "%s is damaged", path));
    build->hash = text.data;
    free(path);
    return ok;
}

const char *variant_name(VariantId variant)
{
    static const char *const names[VARIANT_COUNT] = {
        [VARIANT_FAST] = "fast", [VARIANT_SANITIZED] = "sanitized", [VARIANT_STOCK] = "stock"};
    return names[variant];
}

bool build_has_variant(const Build *build, VariantId variant)
{
    return path_exists("%s/%s", build->folder, build->variants[variant].file);
}

static bool read_folder(Build *build, Error *error)
{
    char *path = string_format("%s/build.ini", build->folder);
    bool ok = manifest_read(build, path, error) && read_hash(build, error);
    free(path);
    for (VariantId kind = 0; ok && kind < VARIANT_COUNT; kind++)
        ok = path_exists("%s/%s", build->folder, build->variants[kind].file) ||
             fail(error, "its binary '%s' is missing", build->variants[kind].file);
    return ok;
}

Build *build_open(const char *folder, Error *error)
{
    Build *build = allocate(sizeof *build);
    build->folder = realpath(folder, NULL);
    if (!build->folder)
        fail_errno(error, "cannot open the build in %s", folder);
    else if (!read_folder(build, error))
        fail_within(error, "cannot open the build in %s", folder);
    else
        return build;
    build_close(build);
    return NULL;
}

void build_close(Build *build)
{
    if (!build)
        return;
    char *strings[] = {build->folder,    build->hash,    build->inputs,
                       build->target,    build->version, build->language,
                       build->extension, build->recipe,  build->command};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free(strings[i]);
    for (VariantId kind = 0; kind < VARIANT_COUNT; kind++) {
        free(build->variants[kind].file);
        strings_free(build->variants[kind].arguments);
        strings_free(build->variants[kind].environment);
    }
    strings_free(build->deny);
    strings_free(build->crash_rules.ignored_frames);
    strings_free(build->crash_rules.abort_frames);
    strings_free(build->crash_rules.fatal_messages);
    strings_free(build->crash_rules.needs);
    free(build);
}

static bool verify_folder(const char *folder, const char *expected, Error *error)
{
    char *hash = hash_contents(folder, error);
    bool ok = hash && (strcmp(hash, expected) == 0 ||
                       fail(error, "the build in %s was changed or damaged: its hash is %s, not %s",
                            folder, hash, expected));
    free(hash);
    return ok;
}

static bool build_verify(const Build *build, Error *error)
{
    return verify_folder(build->folder, build->hash, error);
}

Build *build_open_verified(const char *folder, const char *hash, Error *error)
{
    Build *build = build_open(folder, error);
    if (build && build_verify(build, error) &&
        (strcmp(build->hash, hash) == 0 || fail(error, "%s is not the build %s", folder, hash)))
        return build;
    build_close(build);
    return NULL;
}

bool build_is_sound(const char *folder, const char *hash, Error *error)
{
    Build *build = build_open_verified(folder, hash, error);
    bool is_sound = build;
    build_close(build);
    return is_sound;
}

/* Another process may have just made the same copy. */
static bool publish(const char *staging, const char *folder, const char *hash, Error *error)
{
    if (rename(staging, folder) == 0)
        return true;
    if (errno == ENOTEMPTY || errno == EEXIST)
        return verify_folder(folder, hash, error);
    return fail_errno(error, "cannot make %s", folder);
}

bool build_copy(const Build *build, const char *folder, Error *error)
{
    uint32_t unique;
    random_bytes(&unique, sizeof unique);
    char *staging = string_format("%s~%08" PRIx32, folder, unique);
    bool ok = build_verify(build, error) && tree_copy(build->folder, staging, error) &&
              tree_flush(staging, error) && publish(staging, folder, build->hash, error);
    Error ignored;
    folder_remove(staging, &ignored);
    free(staging);
    return ok || fail_within(error, "cannot copy the build of %s", build->target);
}
