#include "common/mounts.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

enum { TABLE_SIZE_MAX = 16 * 1024 * 1024, DEVICE_SIZE = 32 };

static const char *const NETWORK_KINDS[] = {
    "afs",          "beegfs",         "ceph",        "cifs",         "fuse.ceph-fuse",
    "fuse.gcsfuse", "fuse.glusterfs", "fuse.rclone", "fuse.juicefs", "fuse.s3fs",
    "fuse.sshfs",   "gfs2",           "gpfs",        "lustre",       "nfs",
    "nfs4",         "ocfs2",          "panfs",       "pvfs2",        "smb3",
    "wekafs",
};

/* The line is "ID PARENT MAJOR:MINOR ... - KIND ...". */
static Text kind_if_of(Text line, const char *device)
{
    text_split(&line, ' ');
    text_split(&line, ' ');
    if (!text_equals(text_split(&line, ' '), text_of(device)))
        return NO_TEXT;
    while (line.size > 0)
        if (text_equals(text_split(&line, ' '), text_of("-")))
            break;
    return text_split(&line, ' ');
}

const char *mount_network_kind_in(const char *table, dev_t device)
{
    char numbers[DEVICE_SIZE];
    snprintf(numbers, sizeof numbers, "%u:%u", major(device), minor(device));
    for (Text rest = text_of(table); rest.size > 0;) {
        Text kind = kind_if_of(text_split(&rest, '\n'), numbers);
        for (size_t i = 0; i < COUNT_OF(NETWORK_KINDS); i++)
            if (text_equals(kind, text_of(NETWORK_KINDS[i])))
                return NETWORK_KINDS[i];
    }
    return NULL;
}

const char *mount_network_kind(const char *path)
{
    struct stat status;
    AUTO_BUFFER Buffer table = {0};
    Error ignored;
    file_read("/proc/self/mountinfo", TABLE_SIZE_MAX, &table, &ignored);
    return stat(path, &status) == 0 ? mount_network_kind_in(buffer_string(&table), status.st_dev)
                                    : NULL;
}
