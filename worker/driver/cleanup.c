/* Closes the descriptors that a script opened, removes the files that it made, and puts back the
 * umask and the flags of the standard descriptors. None of this allocates, since the script may
 * have been stopped inside malloc. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/driver/runtime.h"

enum { DESCRIPTORS_SCANNED = 32, FOLDER_DEPTH_MAX = 16, LISTING_SIZE = 2048 };
/* The last descriptor that the sandbox allows. A child keeps the working folder open there, since
 * under some methods each open is a round trip to the init. */
enum { FOLDER_DESCRIPTOR = 255 };

static int first_free_descriptor;
static ino_t error_file;
static int standard_flags[STDERR_FILENO + 1];
static mode_t first_umask;

void cleanup_open(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        standard_flags[descriptor] = fcntl(descriptor, F_GETFL);
    umask(first_umask = umask(0));
    int folder = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dup3(folder, FOLDER_DESCRIPTOR, O_CLOEXEC) < 0)
        driver_die("open its working folder");
    close(folder);
}

static bool restore_standard_flags(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_SETFL, standard_flags[descriptor]) != 0)
            return false;
    return true;
}

void cleanup_begin(void)
{
    for (int descriptor = 0; descriptor < DESCRIPTORS_SCANNED; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            first_free_descriptor = descriptor + 1;
    /* A script's file would take a gap among them, and be mistaken for one that must last. */
    for (int descriptor = 0; descriptor < first_free_descriptor; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            dup2(STDIN_FILENO, descriptor);
    struct stat status;
    if (fstat(STDERR_FILENO, &status) == 0)
        error_file = status.st_ino;
    restore_standard_flags();
}

bool cleanup_is_lasting_descriptor(long descriptor)
{
    return (unsigned)descriptor < (unsigned)first_free_descriptor ||
           (unsigned)descriptor == FOLDER_DESCRIPTOR;
}

static bool empty_folder(int parent, const char *name, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): FOLDER_DEPTH_MAX bounds it. */
static bool remove_entry(int folder, const struct dirent64 *entry, int depth)
{
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
        return true;
    if (unlinkat(folder, entry->d_name, 0) == 0)
        return true;
    return empty_folder(folder, entry->d_name, depth + 1) &&
           unlinkat(folder, entry->d_name, AT_REMOVEDIR) == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool remove_entries(int folder, int depth)
{
    bool ok = depth < FOLDER_DEPTH_MAX;
    _Alignas(struct dirent64) char listing[LISTING_SIZE];
    for (ssize_t size; ok && (size = getdents64(folder, listing, sizeof listing)) > 0;) {
        const struct dirent64 *entry;
        for (ssize_t at = 0; ok && at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(listing + at);
            ok = remove_entry(folder, entry, depth);
        }
    }
    return ok;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool empty_folder(int parent, const char *name, int depth)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool ok = folder >= 0 && remove_entries(folder, depth);
    if (folder >= 0)
        close(folder);
    return ok;
}

bool cleanup_folder(void)
{
    return empty_folder(AT_FDCWD, ".", 0);
}

static bool cleanup_standard_descriptors(void)
{
    struct stat status;
    return restore_standard_flags() && fstat(STDERR_FILENO, &status) == 0 &&
           status.st_ino == error_file && output_separate();
}

static bool close_new_descriptors(void)
{
    if (syscall(SYS_close_range, first_free_descriptor, FOLDER_DESCRIPTOR - 1, 0) == 0)
        return true;
    /* Linux before 5.9 lacks that call. One poll tells which are open. */
    struct pollfd descriptors[FOLDER_DESCRIPTOR];
    int count = FOLDER_DESCRIPTOR - first_free_descriptor;
    for (int i = 0; i < count; i++)
        descriptors[i] = (struct pollfd){first_free_descriptor + i};
    if (TEMP_FAILURE_RETRY(poll(descriptors, (nfds_t)count, 0)) < 0)
        return false;
    for (int i = 0; i < count; i++)
        if (!(descriptors[i].revents & POLLNVAL))
            close(descriptors[i].fd);
    return true;
}

bool cleanup_run(void)
{
    umask(first_umask);
    return close_new_descriptors() && cleanup_standard_descriptors() &&
           fchdir(FOLDER_DESCRIPTOR) == 0 && lseek(FOLDER_DESCRIPTOR, 0, SEEK_SET) == 0 &&
           remove_entries(FOLDER_DESCRIPTOR, 0);
}
