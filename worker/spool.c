#include "worker/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/rng.h"
#include "worker/target/places.h"

enum { PART_SIZE_MAX = 128 * 1024 * 1024 };

static const char *const PARTS[] = {
    [SPOOL_CRASHES] = "crashes",
    [SPOOL_FINDS] = "finds",
    [SPOOL_SENT] = "sent",
    [SPOOL_COUNTS] = "counts",
};

struct Spool {
    char *folder;
    int lock;
};

static char *campaign_folder(uint64_t campaign, Error *error)
{
    char *name = string_format("spool/%016" PRIx64, campaign);
    char *folder = places_cache(name, error);
    free(name);
    return folder;
}

/* Returns -1, with errno, if it is held or has just been removed. */
static int take_lock(const char *folder, int flags)
{
    char *path = string_format("%s/lock", folder);
    int lock = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
    free(path);
    struct stat status;
    if (lock < 0 ||
        (flock(lock, LOCK_EX | LOCK_NB) == 0 && fstat(lock, &status) == 0 && status.st_nlink > 0))
        return lock;
    close(lock);
    return -1;
}

/* It is hidden until it is locked, or another worker could take it for one that was left. */
static bool make(Spool *spool, const char *parent, const char *build, Error *error)
{
    uint64_t unique;
    random_bytes(&unique, sizeof unique);
    char *draft = string_format("%s/.%016" PRIx64, parent, unique);
    spool->folder = string_format("%s/%s-%016" PRIx64, parent, build, unique);
    spool->lock = mkdir(draft, 0700) == 0 ? take_lock(draft, O_CREAT) : -1;
    bool ok = spool->lock >= 0 ? file_rename(draft, spool->folder, error)
                               : fail_errno(error, "cannot make %s", spool->folder);
    Error ignored;
    folder_remove(draft, &ignored);
    free(draft);
    return ok;
}

Spool *spool_create(uint64_t campaign, const char *build, Error *error)
{
    Spool *spool = allocate(sizeof *spool);
    spool->lock = -1;
    char *parent = campaign_folder(campaign, error);
    bool ok = parent && folder_make(parent, error) && make(spool, parent, build, error);
    free(parent);
    if (ok)
        return spool;
    spool_close(spool);
    return NULL;
}

Spool *spool_adopt(uint64_t campaign)
{
    Error ignored;
    char *parent = campaign_folder(campaign, &ignored);
    DIR *entries = parent ? opendir(parent) : NULL;
    Spool *spool = NULL;
    for (const struct dirent *entry; !spool && entries && (entry = readdir(entries));) {
        char *folder = string_format("%s/%s", parent, entry->d_name);
        int lock = entry->d_name[0] == '.' ? -1 : take_lock(folder, 0);
        if (lock < 0) {
            free(folder);
            continue;
        }
        spool = allocate(sizeof *spool);
        *spool = (Spool){folder, lock};
    }
    if (entries)
        closedir(entries);
    free(parent);
    return spool;
}

void spool_close(Spool *spool)
{
    if (!spool)
        return;
    if (spool->lock >= 0)
        close(spool->lock);
    free(spool->folder);
    free(spool);
}

void spool_remove(Spool *spool)
{
    Error ignored;
    /* NFS keeps a folder for as long as a file of it is open. */
    bool is_gone = folder_remove(spool->folder, &ignored);
    close(spool->lock);
    spool->lock = -1;
    if (!is_gone)
        folder_remove(spool->folder, &ignored);
    spool_close(spool);
}

const char *spool_folder(const Spool *spool)
{
    return spool->folder;
}

bool spool_is_of_build(const Spool *spool, const char *build)
{
    return strncmp(strrchr(spool->folder, '/') + 1, build, strlen(build)) == 0;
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
    char *path = path_of(spool, part);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool ok =
        (file >= 0 && append_whole(file, records)) || fail_errno(error, "cannot write %s", path);
    if (file >= 0)
        close(file);
    free(path);
    return ok;
}

bool spool_put(Spool *spool, SpoolPart part, const Message *batch, Error *error)
{
    char *path = path_of(spool, part);
    Buffer packed = {0};
    bool ok = message_pack(batch, "", &packed, error) &&
              file_save(path, packed.data, packed.size, 0600, error);
    buffer_free(&packed);
    free(path);
    return ok;
}

void spool_drop(Spool *spool, SpoolPart part)
{
    char *path = path_of(spool, part);
    unlink(path);
    free(path);
}

bool spool_read(const Spool *spool, SpoolPart part, Buffer *bytes, Error *error)
{
    char *path = path_of(spool, part);
    bool ok = !file_exists(path) || file_read(path, PART_SIZE_MAX, bytes, error);
    free(path);
    return ok;
}
