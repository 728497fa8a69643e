/* The cache: sections of folders that are named by all that went into them. An entry appears whole
 * or not at all and never changes, except that a build gains its variants, a clone its commits and
 * a ccache its objects. Any number of processes and nodes may use the cache at once. */
#pragma once

#include "common/error.h"
#include "common/subprocess.h"

/* A folder NAME~copy... beside an entry is on its way into that entry. One that a killed process
 * left is removed after a day. */
#define COPY_SUFFIX "~copy"

typedef enum {
    SECTION_DOWNLOADS,
    SECTION_COPIES,
    SECTION_COMPILED,
    SECTION_BUILDS,
    SECTION_FETCHED,
    SECTION_REPOSITORIES,
    SECTION_OBJECTS
} Section;

/* An entry in the making. */
typedef struct {
    char *folder;  /* what is left here becomes the entry */
    char *scratch; /* a folder that is thrown away */
    char *log;     /* a file that is kept if the making fails */
    int lock;      /* nobody else makes the entry while a copy of this descriptor is open */
    const atomic_bool *cancelled; /* once it is set, whatever takes long gives up */
} Staging;

/* Runs a subprocess for the entry; in the scratch folder, unless it names another. */
bool staging_run(const Staging *staging, Subprocess *subprocess, Error *error);
/* Copies a file or a folder into the entry, under `name`. */
bool staging_copy(const Staging *staging, const char *name, const char *from, Error *error);

typedef bool EntryBuilder(const Staging *staging, const void *context, Error *error);

/* The entry's folder, for the caller to free, made first if need be. It clears what killed
 * processes left, and making an entry also removes those of the section that have long been unused.
 */
char *cache_obtain(Section section, const char *name, EntryBuilder *make, const void *context,
                   Error *error);
/* Calls `update` as the only process to work on an entry that exists. Its staging folder is thrown
 * away. */
bool cache_update(const char *entry, EntryBuilder *update, const void *context, Error *error);
/* From now on, cache_obtain() and cache_update() in this thread fail soon after another thread sets
 * the flag. */
void cache_cancel_when(const atomic_bool *flag);
/* For a thread that builds commit after commit. Of the sources, compilations and builds that it
 * makes from now on, only the few of each kind that were used last are kept. */
void cache_make_transient(void);
bool cache_holds(Section section, const char *name);
/* Removes an entry that has proved to be damaged. */
void cache_discard(const char *entry);
