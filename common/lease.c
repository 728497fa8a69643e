#include "common/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"

enum {
    RENEWAL_SECONDS = 10,
    EXPIRY_SECONDS = 120, /* NFS may show a file's time a minute late */
    BOOT_ID_SIZE_MAX = 64,
    FOLDER_ATTEMPTS = 8,
};

struct Lease {
    char *path, *mark;
    int lock;
    pthread_t renewer;
    sem_t released;
};

/* A node is one running kernel. Host names are neither unique nor the same in its containers. */
static char *mark_path(const char *path)
{
    AUTO_BUFFER Buffer boot = {0};
    Error error;
    return file_read("/proc/sys/kernel/random/boot_id", BOOT_ID_SIZE_MAX, &boot, &error)
               ? string_format("%s-%016" PRIx64, path, hash_bytes(boot.data, boot.size))
               : NULL;
}

/* The time is the file system's, since the nodes' clocks may differ. */
static bool set_mark(const Lease *lease, time_t *now)
{
    struct stat status;
    int mark = open(lease->mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (mark < 0)
        return false;
    bool ok = futimens(mark, NULL) == 0 && fstat(mark, &status) == 0;
    *now = ok ? status.st_mtime : 0;
    close(mark);
    return ok;
}

/* Each node sets its mark before it looks for others, so of two at least one sees the other. */
static bool is_marked_elsewhere(const Lease *lease, time_t now)
{
    bool is_marked = false;
    AUTO_STRINGS char **marks = paths_like(lease->path, "-*");
    array_each (mark, marks) {
        struct stat status;
        if (strcmp(*mark, lease->mark) == 0 || stat(*mark, &status) != 0)
            continue;
        if (now - status.st_mtime < EXPIRY_SECONDS)
            is_marked = true;
        else
            unlink(*mark);
    }
    return is_marked;
}

/* Its last holder may have removed the file since it was opened. */
static bool is_in_place(const Lease *lease)
{
    struct stat opened, named;
    return fstat(lease->lock, &opened) == 0 && stat(lease->path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static void *renew(void *argument)
{
    Lease *lease = argument;
    for (;;) {
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec += RENEWAL_SECONDS;
        if (sem_clockwait(&lease->released, CLOCK_MONOTONIC, &due) == 0)
            return NULL;
        utimensat(AT_FDCWD, lease->mark, NULL, 0);
    }
}

/* Returns 0 or an error number. */
static int acquire(Lease *lease)
{
    time_t now;
    if (flock(lease->lock, LOCK_EX | LOCK_NB) != 0)
        return errno;
    if (!is_in_place(lease))
        return EWOULDBLOCK;
    if (!set_mark(lease, &now))
        return errno;
    int failure = is_marked_elsewhere(lease, now) || !is_in_place(lease)
                      ? EWOULDBLOCK
                      : pthread_create(&lease->renewer, NULL, renew, lease);
    if (failure)
        unlink(lease->mark);
    return failure;
}

static void lease_free(Lease *lease)
{
    if (lease->lock >= 0)
        close(lease->lock);
    sem_destroy(&lease->released);
    free(lease->path);
    free(lease->mark);
    free(lease);
}

Lease *lease_take(const char *path)
{
    Lease *lease = allocate(sizeof *lease);
    sem_init(&lease->released, 0, 0);
    lease->path = string_copy(path);
    lease->mark = mark_path(path);
    lease->lock = lease->mark ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    int failure = lease->lock < 0 ? errno : acquire(lease);
    if (!failure)
        return lease;
    lease_free(lease);
    errno = failure;
    return NULL;
}

bool lease_is_held(const Lease *lease)
{
    return is_in_place(lease) && file_exists(lease->mark);
}

int lease_descriptor(const Lease *lease)
{
    return lease->lock;
}

void lease_release(Lease *lease)
{
    if (!lease)
        return;
    sem_post(&lease->released);
    pthread_join(lease->renewer, NULL);
    /* In this order: once the file has gone, the mark may be that of the next holder. */
    if (lease_is_held(lease) && unlink(lease->mark) == 0)
        unlink(lease->path);
    lease_free(lease);
}

Lease *lease_take_folder(const char *folder)
{
    AUTO_FREE char *path = string_format("%s/lock", folder);
    return lease_take(path);
}

/* Until it is leased, another process may take a new folder for one that was left behind. */
Lease *lease_make_folder(const char *prefix, char **folder)
{
    for (int attempt = 0; attempt < FOLDER_ATTEMPTS; attempt++) {
        char *path = string_format("%sXXXXXX", prefix);
        Lease *lease = mkdtemp(path) ? lease_take_folder(path) : NULL;
        if (lease) {
            *folder = path;
            return lease;
        }
        free(path);
        if (errno != EWOULDBLOCK && errno != ENOENT)
            break;
    }
    return NULL;
}

void lease_remove_folder(Lease *lease, const char *folder)
{
    Error ignored;
    /* NFS keeps a folder for as long as a file of it is open. */
    bool remains = lease_is_held(lease) && !folder_remove(folder, &ignored);
    lease_release(lease);
    if (remains)
        folder_remove(folder, &ignored);
}
