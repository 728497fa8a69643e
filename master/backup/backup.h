/* A backup: one file with a folder's campaigns, their builds, and the master's secrets, so that
 * workers carry on with the restored master. It is a first line, the chunks of those files, each
 * after its size, and a checksum. */
#pragma once

#include "common/error.h"

/* The master knows no build from the inside, so the caller checks one against its hash. */
typedef bool BuildCheck(const char *folder, const char *hash, Error *error);

/* `campaigns` is a growable array. They may be running. The file appears only once it has been read
 * back and has passed every check of a restore. */
bool backup_write(const char *folder, char **campaigns, const char *file, BuildCheck *check_build,
                  Error *error);
/* By its first line. */
bool backup_is_one(const char *file);
/* Fills an empty folder. It fails if a single byte of the file is not as it was written. */
bool backup_unpack(const char *file, const char *folder, Error *error);

/* restore.c: does all of a restore but its last step, in a folder that the caller removes. */
bool backup_dry_run(const char *file, const char *staging, BuildCheck *check_build, Error *error);
/* Checks all that the file holds, and only then puts it into the folder, which no master may hold.
 * A campaign of the same name is kept as NAME.db.replaced, or NAME.db.replaced.2 and so on, and
 * secrets that the folder has stay. Fills in the campaigns' names, for strings_free(). */
bool backup_restore(const char *file, const char *folder, BuildCheck *check_build,
                    char ***campaigns, Error *error);
