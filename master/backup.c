#include "master/backup.h"

#include <endian.h>
#include <stdio.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "master/home.h"
#include "master/store/upkeep.h"

static const char FIRST_LINE[] = "Specular backup 1\n";

typedef struct {
    FILE *file;
    const char *path;
    uint64_t checksum; /* of the parcels so far */
} Archive;

static void add_to_checksum(Archive *archive, const Buffer *packed)
{
    uint64_t parts[] = {htole64(archive->checksum),
                        htole64(hash_bytes(packed->data, packed->size))};
    archive->checksum = hash_bytes(parts, sizeof parts);
}

static bool write_number(Archive *archive, uint64_t number)
{
    uint64_t ordered = htobe64(number);
    return fwrite(&ordered, sizeof ordered, 1, archive->file) == 1;
}

static bool write_files(Archive *archive, const char *root, char **paths, Error *error)
{
    Buffer packed = {0};
    Parcel last = {.more = true};
    bool ok = true;
    while (ok && last.more) {
        Parcel parcel = {0};
        ok = parcel_read(&parcel, root, paths, last.next, error) &&
             parcel_pack(&parcel, &packed, error) &&
             ((write_number(archive, packed.size) &&
               fwrite(packed.data, packed.size, 1, archive->file) == 1) ||
              fail_errno(error, "cannot write %s", archive->path));
        add_to_checksum(archive, &packed);
        last = (Parcel){.next = parcel.next, .more = parcel.more};
        parcel_free(&parcel);
    }
    buffer_free(&packed);
    return ok;
}

/* Lists a path within the folder, unless that has been done. It frees the path. */
static bool list_once(const char *folder, char *path, char ***paths, Error *error)
{
    const char *within = path + strlen(folder) + 1;
    bool is_listed = false;
    array_each (listed, *paths)
        is_listed |= strcmp(*listed, within) == 0;
    bool ok = is_listed || parcel_list(folder, within, paths, error);
    free(path);
    return ok;
}

/* Copies the store to the stage, and adds the files of its build to the list. */
static bool stage_campaign(const char *folder, const char *campaign, const char *stage,
                           char ***paths, Error *error)
{
    char *from = home_store_path(folder, campaign), *to = home_store_path(stage, campaign);
    Store *original = store_open(from, STORE_READ, error);
    Store *copy =
        original && store_copy(original, to, error) ? store_open(to, STORE_READ, error) : NULL;
    store_close(original);
    BuildFacts build = {0};
    if (copy) {
        store_begin(copy);
        store_read_build(copy, &build);
    }
    bool ok = copy && store_commit(copy, error) && store_verify(copy, error) &&
              list_once(folder, home_build_path(folder, build.hash), paths, error);
    store_close(copy);
    build_facts_free(&build);
    free(from);
    free(to);
    return ok || fail_within(error, "cannot back up campaign '%s'", campaign);
}

static bool write_contents(Archive *archive, const char *folder, char **campaigns,
                           const char *stage, Error *error)
{
    char **paths = NULL, **stores = NULL;
    arrput(paths, string_copy(HOME_BUILDS));
    bool ok = true;
    array_each (campaign, campaigns)
        ok = ok && stage_campaign(folder, *campaign, stage, &paths, error);
    for (const char *const *secret = HOME_SECRETS; *secret; secret++) {
        char *path = string_format("%s/%s", folder, *secret);
        if (file_exists(path))
            arrput(paths, string_copy(*secret));
        free(path);
    }
    ok = ok && parcel_list(stage, "", &stores, error) &&
         write_files(archive, stage, stores, error) && write_files(archive, folder, paths, error);
    strings_free(paths);
    strings_free(stores);
    return ok;
}

static bool write_archive(const char *path, const char *folder, char **campaigns, const char *stage,
                          Error *error)
{
    if (!file_write(path, FIRST_LINE, strlen(FIRST_LINE), 0600, error))
        return false;
    Archive archive = {fopen(path, "abe"), path};
    if (!archive.file)
        return fail_errno(error, "cannot write %s", path);
    bool ok = write_contents(&archive, folder, campaigns, stage, error) &&
              ((write_number(&archive, 0) && write_number(&archive, archive.checksum) &&
                fflush(archive.file) == 0 && fsync(fileno(archive.file)) == 0) ||
               fail_errno(error, "cannot write %s", path));
    fclose(archive.file);
    return ok;
}

bool backup_write(const char *folder, char **campaigns, const char *file, Error *error)
{
    char *draft = string_format("%s.draft-XXXXXX", file);
    if (!mkdtemp(draft)) {
        free(draft);
        return fail_errno(error, "cannot write %s", file);
    }
    char *stage = string_format("%s/stores", draft), *path = string_format("%s/backup", draft);
    bool ok = folder_make(stage, error) && write_archive(path, folder, campaigns, stage, error) &&
              file_rename(path, file, error);
    Error ignored;
    folder_remove(draft, &ignored);
    free(stage);
    free(path);
    free(draft);
    return ok;
}

static bool read_number(Archive *archive, uint64_t *number)
{
    uint64_t ordered = 0;
    bool ok = fread(&ordered, sizeof ordered, 1, archive->file) == 1;
    *number = be64toh(ordered);
    return ok;
}

static bool read_parcel(Archive *archive, uint64_t size, Parcel *parcel)
{
    if (size > MESSAGE_SIZE_MAX)
        return false;
    Buffer packed = {0};
    Error garbled;
    buffer_reserve(&packed, size);
    packed.size = fread(packed.data, 1, size, archive->file);
    add_to_checksum(archive, &packed);
    bool ok = packed.size == size && parcel_unpack(parcel, &packed, &garbled);
    buffer_free(&packed);
    return ok;
}

static bool read_first_line(FILE *file)
{
    char line[sizeof FIRST_LINE] = "";
    return fgets(line, sizeof line, file) && strcmp(line, FIRST_LINE) == 0;
}

bool backup_is_one(const char *file)
{
    FILE *stream = fopen(file, "rbe");
    bool is_one = stream && read_first_line(stream);
    if (stream)
        fclose(stream);
    return is_one;
}

static bool read_archive(Archive *archive, const char *folder, Error *error)
{
    if (!read_first_line(archive->file))
        return fail(error, "%s is not a backup that this release of Specular reads", archive->path);
    uint64_t size, checksum;
    bool is_whole = true, is_written = true;
    while (is_whole && is_written && (is_whole = read_number(archive, &size)) && size > 0) {
        Parcel parcel = {0};
        is_whole = read_parcel(archive, size, &parcel);
        is_written = !is_whole || parcel_write(&parcel, folder, error);
        parcel_free(&parcel);
    }
    return is_written && ((is_whole && read_number(archive, &checksum) &&
                           checksum == archive->checksum && fgetc(archive->file) == EOF) ||
                          fail(error, "%s is damaged or cut short", archive->path));
}

bool backup_unpack(const char *file, const char *folder, Error *error)
{
    Archive archive = {fopen(file, "rbe"), file};
    if (!archive.file)
        return fail_errno(error, "cannot read %s", file);
    bool ok = read_archive(&archive, folder, error);
    fclose(archive.file);
    return ok;
}
