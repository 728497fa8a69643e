#include "worker/sync/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/lease.h"
#include "worker/target/paths.h"

enum { PART_SIZE_MAX = 256 * 1024 * 1024 };

static const char *const PARTS[] = {
    [SPOOL_CRASHES] = "crashes",
    [SPOOL_FINDS] = "finds",
    [SPOOL_SENT] = "sent",
    [SPOOL_COUNTS] = "counts",
};

struct Spool {
    char *folder;
    Lease *lease;
};

static char *campaign_folder(uint64_t campaign, Error *error)
{
    AUTO_FREE char *name = string_format("spool/%016" PRIx64, campaign);
    return paths_cache(name, error);
}

static Spool *spool_new(const char *folder, Lease *lease)
{
    Spool *spool = allocate(sizeof *spool);
    *spool = (Spool){string_copy(folder), lease};
    return spool;
}

Spool *spool_create(uint64_t campaign, const char *build, Error *error)
{
    AUTO_FREE char *parent = campaign_folder(campaign, error);
    if (!parent || !folder_make(parent, error))
        return NULL;
    AUTO_FREE char *prefix = string_format("%s/%s-", parent, build), *folder = NULL;
    Lease *lease = lease_make_folder(prefix, &folder);
    if (!lease)
        fail_errno(error, "cannot make a spool in %s", parent);
    return lease ? spool_new(folder, lease) : NULL;
}

Spool *spool_adopt(uint64_t campaign)
{
    Error ignored;
    AUTO_FREE char *parent = campaign_folder(campaign, &ignored);
    AUTO_STRINGS char **folders = parent ? paths_like(parent, "/*") : NULL;
    array_each (folder, folders) {
        Lease *lease = lease_take_folder(*folder);
        if (lease)
            return spool_new(*folder, lease);
    }
    return NULL;
}

void spool_close(Spool *spool)
{
    if (!spool)
        return;
    lease_release(spool->lease);
    free(spool->folder);
    free(spool);
}

void spool_remove(Spool *spool)
{
    lease_remove_folder(spool->lease, spool->folder);
    spool->lease = NULL;
    spool_close(spool);
}

bool spool_set_aside(Spool *spool, Error *error)
{
    AUTO_FREE char *section = paths_cache("damaged-spools", error);
    char *kept = section ? string_format("%s/%s", section, basename(spool->folder)) : NULL;
    bool ok = kept && folder_make(section, error) && file_rename(spool->folder, kept, error);
    free(ok ? spool->folder : kept);
    if (ok)
        spool->folder = kept;
    return ok;
}

bool spool_is_held(const Spool *spool)
{
    return lease_is_held(spool->lease);
}

const char *spool_folder(const Spool *spool)
{
    return spool->folder;
}

char *spool_build(const Spool *spool)
{
    const char *name = basename(spool->folder);
    return string_copy_part(name, strcspn(name, "-"));
}

static char *path_of(const Spool *spool, SpoolPart part)
{
    return string_format("%s/%s", spool->folder, PARTS[part]);
}

/* Sets errno on failure. */
static bool append_whole(int file, const Buffer *records)
{
    off_t size = lseek(file, 0, SEEK_END);
    errno = EFBIG;
    if (size < 0 || (size_t)size + records->size > PART_SIZE_MAX)
        return false;
    if (descriptor_write(file, records->data, records->size) && fsync(file) == 0)
        return true;
    int cause = errno;
    if (ftruncate(file, size) == 0)
        errno = cause;
    return false;
}

bool spool_append(Spool *spool, SpoolPart part, const Buffer *records, Error *error)
{
    AUTO_FREE char *path = path_of(spool, part);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return (file >= 0 && append_whole(file, records)) || fail_errno(error, "cannot write %s", path);
}

bool spool_put(Spool *spool, SpoolPart part, const Message *batch, Error *error)
{
    AUTO_FREE char *path = path_of(spool, part);
    AUTO_BUFFER Buffer packed = {0};
    return message_pack(batch, "", &packed, error) &&
           file_save(path, packed.data, packed.size, 0600, error);
}

void spool_drop(Spool *spool, SpoolPart part)
{
    AUTO_FREE char *path = path_of(spool, part);
    unlink(path);
}

bool spool_read(const Spool *spool, SpoolPart part, Buffer *bytes, Error *error)
{
    AUTO_FREE char *path = path_of(spool, part);
    return !file_exists(path) || file_read(path, PART_SIZE_MAX, bytes, error);
}
