#include "worker/seed/walk.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "common/containers.h"

typedef struct {
    dev_t device;
    ino_t inode;
} Certificate;

typedef struct {
    FoundFile *files;
    struct {
        Certificate key;
    } * entered;
} Walk;

static int compare_names(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static bool should_enter(Walk *walk, const FTSENT *folder)
{
    Certificate identity = {folder->fts_statp->st_dev, folder->fts_statp->st_ino};
    bool is_hidden = folder->fts_level > 0 && folder->fts_name[0] == '.';
    if (is_hidden || hmgeti(walk->entered, identity) >= 0)
        return false;
    hmputs(walk->entered, (typeof(*walk->entered)){identity});
    return true;
}

static const char *problem_of(const FTSENT *entry)
{
    struct stat status;
    if (entry->fts_info == FTS_F)
        return NULL;
    if (entry->fts_info == FTS_DC || (stat(entry->fts_path, &status) != 0 && errno == ELOOP))
        return "is a loop of links";
    if (entry->fts_info == FTS_SLNONE)
        return "is a link to nothing";
    return entry->fts_info == FTS_DEFAULT ? "is not a regular file" : "cannot be read";
}

static void walk_path(Walk *walk, char *path)
{
    FTS *tree = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!tree) {
        arrput(walk->files, ((FoundFile){string_copy(path), "cannot be read"}));
        return;
    }
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && !should_enter(walk, entry))
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
            arrput(walk->files, ((FoundFile){string_copy(entry->fts_path), problem_of(entry)}));
    }
    fts_close(tree);
}

FoundFile *walk_paths(char **paths)
{
    Walk walk = {0};
    array_each (path, paths)
        walk_path(&walk, *path);
    hmfree(walk.entered);
    return walk.files;
}

void found_files_free(FoundFile *files)
{
    array_each (file, files)
        free(file->path);
    arrfree(files);
}
