#include "master/backup/backup.h"

#include <endian.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/lease.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "master/campaign/workdir.h"
#include "master/store/garbled.h"
#include "master/store/maintenance.h"

static const char FIRST_LINE[] = "Specular backup 1\n";

#define STAGING_SUFFIX ".draft-"
#define STORES_FOLDER "stores"

typedef struct {
    FILE *file;
    const char *path;
    uint64_t checksum; /* of the chunks so far */
} Archive;

typedef struct {
    const char *folder;
    char **campaigns;
    BuildCheck *check_build;
    char *stores_folder; /* for the copies of the stores */
} Backup;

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
    AUTO_BUFFER Buffer packed = {0};
    Chunk last = {.more = true};
    bool ok = true;
    while (ok && last.more) {
        Chunk chunk = {0};
        ok = chunk_read(&chunk, root, paths, last.next, error) &&
             chunk_pack(&chunk, &packed, error) &&
             ((write_number(archive, packed.size) &&
               fwrite(packed.data, packed.size, 1, archive->file) == 1) ||
              fail_errno(error, "cannot write %s", archive->path));
        add_to_checksum(archive, &packed);
        last = (Chunk){.next = chunk.next, .more = chunk.more};
        chunk_free(&chunk);
    }
    return ok;
}

/* Adds its files to the list, unless that has been done. */
static bool list_build(const Backup *backup, const char *hash, char ***paths, Error *error)
{
    AUTO_FREE char *path = workdir_build_path(backup->folder, hash);
    const char *within = path + strlen(backup->folder) + 1;
    return strlist_contain(*paths, within) || (backup->check_build(path, hash, error) &&
                                               chunk_list(backup->folder, within, paths, error));
}

/* The last backup may have whole what is garbled now, so it must not be replaced in silence. */
static bool examine_copy(const char *path, BuildFacts *build, Error *error)
{
    Store *copy = store_open(path, STORE_READ, error);
    if (!copy)
        return false;
    store_begin(copy);
    store_read_build(copy, build);
    uint64_t garbled = store_count_garbled(copy);
    bool ok = store_commit(copy, error) &&
              (garbled == 0 || fail(error,
                                    "%" PRIu64 " of its records %s garbled; its master sets such "
                                    "records aside after its start and every hour",
                                    garbled, garbled == 1 ? "is" : "are"));
    store_close(copy);
    return ok;
}

/* Copies the store to the staging folder, and adds the files of its build to the list. */
static bool copy_campaign(const Backup *backup, const char *campaign, char ***paths, Error *error)
{
    AUTO_FREE char *from = workdir_store_path(backup->folder, campaign);
    AUTO_FREE char *to = workdir_store_path(backup->stores_folder, campaign);
    Store *original = store_open(from, STORE_COPY, error);
    bool ok = original && store_copy(original, to, error);
    store_close(original);
    BuildFacts build = {0};
    ok = ok && examine_copy(to, &build, error) && list_build(backup, build.hash, paths, error);
    build_facts_free(&build);
    return ok || fail_within(error, "cannot back up campaign '%s'", campaign);
}

static bool write_contents(const Backup *backup, Archive *archive, Error *error)
{
    AUTO_STRINGS char **paths = NULL, **stores = NULL;
    arrput(paths, string_copy(WORKDIR_BUILDS));
    bool ok = true;
    array_each (campaign, backup->campaigns)
        ok = ok && copy_campaign(backup, *campaign, &paths, error);
    for (const char *const *secret = WORKDIR_SECRETS; *secret; secret++)
        if (path_exists("%s/%s", backup->folder, *secret))
            arrput(paths, string_copy(*secret));
    return ok && chunk_list(backup->stores_folder, "", &stores, error) &&
           write_files(archive, backup->stores_folder, stores, error) &&
           write_files(archive, backup->folder, paths, error);
}

static bool write_archive(const Backup *backup, const char *path, Error *error)
{
    if (!file_write(path, FIRST_LINE, strlen(FIRST_LINE), 0600, error))
        return false;
    Archive archive = {fopen(path, "abe"), path};
    if (!archive.file)
        return fail_errno(error, "cannot write %s", path);
    bool ok = write_contents(backup, &archive, error) &&
              ((write_number(&archive, 0) && write_number(&archive, archive.checksum) &&
                fflush(archive.file) == 0 && fsync(fileno(archive.file)) == 0) ||
               fail_errno(error, "cannot write %s", path));
    fclose(archive.file);
    return ok;
}

/* By what it holds, since the folder is the user's and may have others with such a name. */
static bool is_staging_folder(const char *folder)
{
    AUTO_STRINGS char **entries = paths_like(folder, "/*");
    bool is_one = entries;
    array_each (entry, entries)
        is_one &= fnmatch("@(" STORES_FOLDER "|backup|backup.*|lock|lock-*)", basename(*entry),
                          FNM_EXTMATCH) == 0;
    return is_one;
}

/* Those of killed backups, whatever their files were to be called: a name often has the date. */
static void clear_leftovers_beside(const char *file)
{
    AUTO_FREE char *folder = string_copy_part(file, (size_t)(basename(file) - file));
    AUTO_STRINGS char **leftovers = paths_like(folder, "*" STAGING_SUFFIX "??????");
    array_each (staging, leftovers) {
        Lease *lease = is_staging_folder(*staging) ? lease_take_folder(*staging) : NULL;
        if (lease)
            lease_remove_folder(lease, *staging);
    }
}

bool backup_write(const char *folder, char **campaigns, const char *file, BuildCheck *check_build,
                  Error *error)
{
    clear_leftovers_beside(file);
    AUTO_FREE char *prefix = string_format("%s" STAGING_SUFFIX, file), *staging = NULL;
    Lease *lease = lease_make_folder(prefix, &staging);
    if (!lease)
        return fail_errno(error, "cannot write %s", file);
    Backup backup = {folder, campaigns, check_build, string_format("%s/" STORES_FOLDER, staging)};
    AUTO_FREE char *path = string_format("%s/backup", staging);
    bool ok = folder_make(backup.stores_folder, error) && write_archive(&backup, path, error) &&
              (backup_dry_run(path, backup.stores_folder, check_build, error) ||
               fail_within(error, "the backup would not restore")) &&
              file_rename(path, file, error);
    lease_remove_folder(lease, staging);
    free(backup.stores_folder);
    return ok;
}

static bool read_number(Archive *archive, uint64_t *number)
{
    uint64_t ordered = 0;
    bool ok = fread(&ordered, sizeof ordered, 1, archive->file) == 1;
    *number = be64toh(ordered);
    return ok;
}

static bool read_chunk(Archive *archive, uint64_t size, Chunk *chunk)
{
    if (size > MESSAGE_SIZE_MAX)
        return false;
    AUTO_BUFFER Buffer packed = {0};
    Error garbled;
    buffer_reserve(&packed, size);
    packed.size = fread(packed.data, 1, size, archive->file);
    add_to_checksum(archive, &packed);
    return packed.size == size && chunk_unpack(chunk, &packed, &garbled);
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
        Chunk chunk = {0};
        is_whole = read_chunk(archive, size, &chunk);
        is_written = !is_whole || chunk_write(&chunk, folder, error);
        chunk_free(&chunk);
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
