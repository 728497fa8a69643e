#include "worker/target/build.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/rng.h"
#include "common/tree.h"
#include "proto/messages.h"
#include "worker/target/cache.h"
#include "worker/target/links.h"
#include "worker/target/manifest.h"

#define HASH_FILE "hash"

enum { HASH_DIGITS = 16 };

/* A deferred variant has a hash of its own. Its link is no part of the build's either, since a copy
 * by `scp -r` makes a file of it. */
static char *hash_build(const Build *build, const char *folder, Error *error)
{
    AUTO_BUFFER Buffer skipped = {0};
    uint64_t hash = 0;
    buffer_add_string(&skipped, "@(" HASH_FILE "|" VARIANTS_FOLDER "|" VARIANTS_FOLDER "/*");
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++)
        if (build->variants[variant].inputs)
            buffer_printf(&skipped, "|%s", variant_name(variant));
    buffer_add_byte(&skipped, ')');
    return tree_hash(folder, skipped.data, &hash, error) ? string_format("%016" PRIx64, hash)
                                                         : NULL;
}

static char *hash_variant(const Build *build, VariantId variant, const char *folder, Error *error)
{
    uint64_t hash = hash_string(0, build->variants[variant].inputs);
    return tree_hash(folder, HASH_FILE, &hash, error) ? string_format("%016" PRIx64, hash) : NULL;
}

/* Takes over the hash, which is NULL after a failure. So does verify_hash(). */
static bool write_hash(const char *folder, char *hash, Error *error)
{
    AUTO_FREE char *path = string_format("%s/" HASH_FILE, folder);
    bool ok = hash && file_write(path, hash, HASH_DIGITS, 0644, error);
    free(hash);
    return ok;
}

static char *read_hash(const char *folder, Error *error)
{
    char *path = string_format("%s/" HASH_FILE, folder);
    Buffer text = {0};
    bool ok = file_read(path, HASH_DIGITS, &text, error) &&
              (strspn(buffer_string(&text), "0123456789abcdef") == HASH_DIGITS ||
               fail(error, "%s is damaged", path));
    if (!ok)
        buffer_free(&text);
    free(path);
    return text.data;
}

static bool verify_hash(const char *what, const char *folder, char *hash, Error *error)
{
    AUTO_FREE char *expected = hash ? read_hash(folder, error) : NULL;
    bool ok =
        expected && (strcmp(hash, expected) == 0 ||
                     fail(error, "the %s in %s was changed or damaged: its hash is %s, not %s",
                          what, folder, hash, expected));
    free(hash);
    return ok;
}

static bool read_manifest(Build *build, const char *folder, Error *error)
{
    char *path = string_format("%s/build.ini", folder);
    bool ok = manifest_read(build, path, error);
    free(path);
    return ok;
}

static bool read_folder(Build *build, Error *error)
{
    if (!read_manifest(build, build->folder, error))
        return false;
    build->hash = read_hash(build->folder, error);
    return build->hash &&
           (build_has_variant(build, VARIANT_FAST) || build->variants[VARIANT_FAST].inputs ||
            fail(error, "its binary '%s' is missing", build->variants[VARIANT_FAST].file));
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

bool build_add_reference(Build *build, const char *folder, Error *error)
{
    Build *reference = build_open(folder, error);
    if (!reference)
        return false;
    if (strcmp(reference->extension, build->extension) == 0 &&
        arrlen(build->references) < REFERENCES_MAX)
        arrput(build->references, reference);
    else
        build_close(reference);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): a reference has none of its own. */
void build_close(Build *build)
{
    if (!build)
        return;
    array_each (reference, build->references)
        build_close(*reference);
    arrfree(build->references);
    char *strings[] = {build->folder,  build->hash,     build->inputs,    build->target,
                       build->version, build->language, build->extension, build->recipe,
                       build->command, build->commit};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free(strings[i]);
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++) {
        free(build->variants[variant].file);
        strings_free(build->variants[variant].arguments);
        strings_free(build->variants[variant].environment);
        free(build->variants[variant].inputs);
        strings_free(build->variants[variant].own_flags);
        free(build->variants[variant].note);
    }
    strings_free(build->allocation_hook);
    strings_free(build->deny);
    free(build->allocation_link);
    crash_rules_free(&build->crash_rules);
    strings_free(build->instructions.source);
    strings_free(build->instructions.flags);
    strings_free(build->instructions.build);
    free(build);
}

bool build_has_variant(const Build *build, VariantId variant)
{
    return path_exists("%s/%s", build->folder, build->variants[variant].file);
}

bool build_awaits_variant(const Build *build, VariantId variant)
{
    return build->variants[variant].inputs && !build_has_variant(build, variant);
}

bool build_is_complete(const Build *build)
{
    for (VariantId variant = 0; variant < REQUIRED_VARIANT_COUNT; variant++)
        if (build_awaits_variant(build, variant))
            return false;
    return true;
}

static char *variant_folder(const Build *build, VariantId variant)
{
    return string_format("%s/" VARIANTS_FOLDER "/%s", build->folder, variant_name(variant));
}

static bool verify_link(const Build *build, const char *name, const char *folder, Error *error)
{
    AUTO_FREE char *link = string_format("%s/%s", build->folder, name),
                   *binary = string_format("%s/%s", folder, name);
    uint64_t linked = 0, own = 0;
    return tree_hash(link, NULL, &linked, error) && tree_hash(binary, NULL, &own, error) &&
           (linked == own || fail(error, "%s was changed or damaged", link));
}

static bool verify_build(const Build *build, Error *error)
{
    links_restore(build->folder);
    bool ok = verify_hash("build", build->folder, hash_build(build, build->folder, error), error);
    for (VariantId variant = 0; ok && variant < VARIANT_COUNT; variant++) {
        char *folder = variant_folder(build, variant);
        ok = !file_exists(folder) || (build_verify_variant(build, variant, folder, error) &&
                                      verify_link(build, variant_name(variant), folder, error));
        free(folder);
    }
    return ok;
}

Build *build_open_verified(const char *folder, const char *hash, Error *error)
{
    Build *build = build_open(folder, error);
    if (build && verify_build(build, error) &&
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

static bool link_variant(const char *folder, const char *name, Error *error)
{
    char *path = string_format("%s/%s", folder, name);
    char *binary = string_format(VARIANTS_FOLDER "/%s/%s", name, name);
    bool ok = symlink(binary, path) == 0 || fail_errno(error, "cannot write %s", path);
    free(binary);
    free(path);
    return ok;
}

bool build_seal(const char *folder, Error *error)
{
    Build *build = allocate(sizeof *build);
    bool ok = read_manifest(build, folder, error) && links_record(folder, error);
    for (VariantId variant = 0; ok && variant < VARIANT_COUNT; variant++)
        ok = !build->variants[variant].inputs || link_variant(folder, variant_name(variant), error);
    ok = ok && write_hash(folder, hash_build(build, folder, error), error);
    build_close(build);
    return ok;
}

/* Copies a folder by way of one beside `build_folder`, so that nobody who reads the build finds
 * half of the copy. Another process may have just made the same one. */
static bool copy_whole(const char *from, const char *to, const char *build_folder, Error *error)
{
    uint32_t unique;
    random_bytes(&unique, sizeof unique);
    char *staging = string_format("%s" COPY_SUFFIX "%08" PRIx32, build_folder, unique);
    bool ok = tree_copy(from, staging, error) && tree_flush(staging, error) &&
              (rename(staging, to) == 0 || errno == ENOTEMPTY || errno == EEXIST ||
               fail_errno(error, "cannot make %s", to));
    Error ignored;
    folder_remove(staging, &ignored);
    free(staging);
    return ok;
}

static bool copy_missing_variants(const Build *build, const Build *copy, Error *error)
{
    bool ok = true;
    for (VariantId variant = 0; ok && variant < VARIANT_COUNT; variant++) {
        char *folder = variant_folder(build, variant);
        if (build_awaits_variant(copy, variant) && file_exists(folder))
            ok = build_add_variant(copy, variant, folder, error);
        free(folder);
    }
    return ok;
}

bool build_copy(const Build *build, const char *folder, Error *error)
{
    bool ok = verify_build(build, error) && copy_whole(build->folder, folder, folder, error);
    Build *copy = ok ? build_open_verified(folder, build->hash, error) : NULL;
    ok = copy && copy_missing_variants(build, copy, error);
    build_close(copy);
    return ok || fail_within(error, "cannot copy the build of %s", build->target);
}

bool build_seal_variant(const Build *build, VariantId variant, const char *folder, Error *error)
{
    return links_record(folder, error) &&
           write_hash(folder, hash_variant(build, variant, folder, error), error);
}

bool build_verify_variant(const Build *build, VariantId variant, const char *folder, Error *error)
{
    links_restore(folder);
    return verify_hash("variant", folder, hash_variant(build, variant, folder, error), error);
}

bool build_add_variant(const Build *build, VariantId variant, const char *folder, Error *error)
{
    char *place = variant_folder(build, variant);
    char *variants = string_format("%s/" VARIANTS_FOLDER, build->folder);
    bool ok = build_verify_variant(build, variant, folder, error) && folder_make(variants, error) &&
              copy_whole(folder, place, build->folder, error);
    free(variants);
    free(place);
    return ok;
}
