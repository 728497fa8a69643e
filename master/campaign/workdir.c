#include "master/campaign/workdir.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/mounts.h"
#include "common/tree.h"

enum { CAMPAIGN_NAME_SIZE_MAX = 64, HOLDER_SIZE = 32, LOCKED_BYTES = 1 << 30 };

static const char STORE_SUFFIX[] = ".db", LOCK[] = "master.lock", SOCKET[] = "master.sock",
                  JOIN[] = "join.conf", HTTP_TOKEN[] = "http-token", BUILDS[] = WORKDIR_BUILDS,
                  CERTIFICATE[] = "master.pem";

const char *const WORKDIR_SECRETS[] = {CERTIFICATE, JOIN, HTTP_TOKEN, NULL};

struct DirLock {
    char *folder;
    bool made_folder;
    int lock;
};

bool campaign_name_check(const char *name, Error *error)
{
    bool ok = isalnum((unsigned char)*name) && strlen(name) <= CAMPAIGN_NAME_SIZE_MAX;
    for (const char *letter = name; ok && *letter; letter++)
        ok = isalnum((unsigned char)*letter) || strchr("._+-", *letter);
    return ok || fail(error,
                      "'%s' cannot name a campaign; use up to %d letters, digits and '._+-', "
                      "and start with a letter or a digit",
                      name, CAMPAIGN_NAME_SIZE_MAX);
}

static char *path_in(const char *folder, const char *name)
{
    return string_format("%s/%s", folder, name);
}

char *workdir_store_path(const char *folder, const char *campaign)
{
    return string_format("%s/%s%s", folder, campaign, STORE_SUFFIX);
}

char *workdir_seeds_path(const char *folder, const char *campaign)
{
    return string_format("%s/%s.seeds", folder, campaign);
}

char *workdir_build_path(const char *folder, const char *hash)
{
    return string_format("%s/%s/%s", folder, BUILDS, hash);
}

char *workdir_socket_path(const char *folder)
{
    return path_in(folder, SOCKET);
}

char *workdir_certificate_path(const char *folder)
{
    return path_in(folder, CERTIFICATE);
}

char *workdir_join_path(const char *folder)
{
    return path_in(folder, JOIN);
}

char *workdir_http_token_path(const char *folder)
{
    return path_in(folder, HTTP_TOKEN);
}

void workdir_remove_campaign(const char *folder, const char *campaign)
{
    static const char *const SUFFIXES[] = {"-wal", "-shm", ""};
    AUTO_FREE char *store = workdir_store_path(folder, campaign);
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        AUTO_FREE char *path = string_format("%s%s", store, SUFFIXES[i]);
        unlink(path);
    }
}

bool workdir_has_campaign(const char *folder, const char *campaign)
{
    return path_exists("%s/%s%s", folder, campaign, STORE_SUFFIX);
}

static bool list_entries(const char *folder, char ***names, Error *error)
{
    return folder_list(folder, names) || errno == ENOENT ||
           fail_errno(error, "cannot read the folder %s", folder);
}

bool workdir_campaigns(const char *folder, char ***names, Error *error)
{
    AUTO_STRINGS char **entries = NULL;
    *names = NULL;
    if (!list_entries(folder, &entries, error))
        return false;
    array_each (entry, entries) {
        char *suffix = strrchr(*entry, '.');
        Error not_a_name;
        if (!suffix || strcmp(suffix, STORE_SUFFIX) != 0)
            continue;
        *suffix = '\0';
        if (campaign_name_check(*entry, &not_a_name))
            arrput(*names, string_copy(*entry));
    }
    return true;
}

static bool has_campaigns(const char *folder)
{
    AUTO_STRINGS char **names = NULL;
    Error error;
    return !workdir_campaigns(folder, &names, &error) || names;
}

/* Byte 0 of the lock stands for the folder, and another for each campaign that is served. Locks
 * of an open file can be tested without being taken, so a reader never keeps a master out. */
static struct flock lock_of(const char *campaign)
{
    off_t byte = campaign ? 1 + (off_t)(hash_string(0, campaign) % LOCKED_BYTES) : 0;
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

static struct flock failure_lock_of(const char *campaign)
{
    struct flock lock = lock_of(campaign);
    lock.l_start += LOCKED_BYTES;
    return lock;
}

static bool is_locked(const char *folder, struct flock lock)
{
    AUTO_FREE char *path = path_in(folder, LOCK);
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return descriptor >= 0 && fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool workdir_is_served(const char *folder, const char *campaign)
{
    return is_locked(folder, lock_of(campaign));
}

bool workdir_is_failing(const char *folder, const char *campaign)
{
    return is_locked(folder, failure_lock_of(campaign));
}

static bool check_file_system(const char *folder, Error *error)
{
    const char *kind = mount_network_kind(folder);
    return !kind || fail(error,
                         "%s is on a network file system (%s), where SQLite's locks and log are "
                         "not safe; name a folder on a local disk with --dir",
                         folder, kind);
}

/* The lock's file has the holder's process id, and then this. */
char *workdir_master_url(const char *folder)
{
    enum { LOCK_SIZE_MAX = 1024 };
    AUTO_FREE char *path = path_in(folder, LOCK);
    AUTO_BUFFER Buffer text = {0};
    Error missing;
    bool runs = workdir_is_served(folder, NULL) && file_read(path, LOCK_SIZE_MAX, &text, &missing);
    const char *start = runs ? strstr(buffer_string(&text), "http://") : NULL;
    return start ? string_copy_part(start, strcspn(start, "\n")) : NULL;
}

static bool check_contents(const char *folder, Error *error)
{
    AUTO_STRINGS char **entries = NULL;
    bool ok = list_entries(folder, &entries, error);
    bool is_ours = path_exists("%s/%s", folder, LOCK) ||
                   (path_exists("%s/%s", folder, BUILDS) && has_campaigns(folder));
    array_each (entry, entries)
        ok = ok &&
             (is_ours || strcmp(*entry, "lost+found") == 0 ||
              fail(error,
                   "%s holds something else, such as '%s'; name a new or empty folder with --dir",
                   folder, *entry));
    return ok;
}

static bool fail_held(const DirLock *dir_lock, Error *error)
{
    char holder[HOLDER_SIZE] = "";
    long process =
        pread(dir_lock->lock, holder, sizeof holder - 1, 0) > 0 ? strtol(holder, NULL, 10) : 0;
    return fail(error,
                "%s is held by another master (process %ld); stop that one, join it with "
                "'specular worker --join %s/%s', or name another folder with --dir",
                dir_lock->folder, process, dir_lock->folder, JOIN);
}

static bool fail_unwritable(const char *folder, Error *error)
{
    return fail(error, "cannot write to %s: %s; name another folder with --dir", folder,
                strerror(errno));
}

static bool take_lock(DirLock *dir_lock, Error *error)
{
    if (access(dir_lock->folder, W_OK) != 0)
        return fail_unwritable(dir_lock->folder, error);
    AUTO_FREE char *path = path_in(dir_lock->folder, LOCK);
    dir_lock->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (dir_lock->lock < 0)
        return fail_unwritable(dir_lock->folder, error);
    struct flock lock = lock_of(NULL);
    if (fcntl(dir_lock->lock, F_OFD_SETLK, &lock) != 0)
        return errno == EAGAIN || errno == EACCES
                   ? fail_held(dir_lock, error)
                   : fail_errno(error, "cannot lock %s", dir_lock->folder);
    /* Writing over the last master's number takes no room on a full disk. Its URL must go, or
     * clients would take the token to whoever has that port now. */
    int size = dprintf(dir_lock->lock, "%-10d\n", getpid());
    if (size < 0 || ftruncate(dir_lock->lock, size) != 0)
        return fail_unwritable(dir_lock->folder, error);
    return true;
}

static void clear_leftovers(const char *folder)
{
    static const char *const patterns[] = {"/" WORKDIR_RESTORE_STAGING, "/" WORKDIR_BUILDS "/*~*",
                                           "/*.db.draft"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        AUTO_STRINGS char **leftovers = paths_like(folder, patterns[i]);
        Error ignored;
        array_each (leftover, leftovers)
            folder_remove(*leftover, &ignored);
    }
}

static void dir_lock_free(DirLock *dir_lock)
{
    if (dir_lock->lock >= 0)
        close(dir_lock->lock);
    free(dir_lock->folder);
    free(dir_lock);
}

DirLock *workdir_lock(const char *folder, Error *error)
{
    DirLock *dir_lock = allocate(sizeof *dir_lock);
    *dir_lock = (DirLock){string_copy(folder), !file_exists(folder), -1};
    if ((folder_make(folder, error) ||
         fail(error, "%s; name another folder with --dir", error->message)) &&
        check_file_system(folder, error) && check_contents(folder, error) &&
        take_lock(dir_lock, error)) {
        clear_leftovers(folder);
        return dir_lock;
    }
    if (dir_lock->made_folder)
        rmdir(folder);
    dir_lock_free(dir_lock);
    return NULL;
}

void dir_lock_advertise(DirLock *dir_lock, const char *url)
{
    dprintf(dir_lock->lock, "%s\n", url);
}

void dir_lock_serve(DirLock *dir_lock, const char *campaign)
{
    struct flock lock = lock_of(campaign);
    fcntl(dir_lock->lock, F_OFD_SETLK, &lock);
}

void dir_lock_report_failing(DirLock *dir_lock, const char *campaign, bool failing)
{
    struct flock lock = failure_lock_of(campaign);
    lock.l_type = failing ? F_WRLCK : F_UNLCK;
    fcntl(dir_lock->lock, F_OFD_SETLK, &lock);
}

static void remove_traces(const DirLock *dir_lock)
{
    static const char *const traces[] = {BUILDS, SOCKET, CERTIFICATE, JOIN, HTTP_TOKEN, LOCK};
    for (size_t i = 0; i < COUNT_OF(traces); i++) {
        AUTO_FREE char *path = path_in(dir_lock->folder, traces[i]);
        /* Whatever stays keeps the lock's file too, which marks it as ours. */
        if (remove(path) != 0 && errno != ENOENT)
            return;
    }
    if (dir_lock->made_folder)
        rmdir(dir_lock->folder);
}

void dir_lock_release(DirLock *dir_lock)
{
    if (!dir_lock)
        return;
    if (!has_campaigns(dir_lock->folder))
        remove_traces(dir_lock);
    dir_lock_free(dir_lock);
}
