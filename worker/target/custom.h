/* The targets that `target build --as` makes: another target's files with the user's own source.
 * Each is a folder in the cache's custom/, which is never pruned, with a record and a tarball. */
#pragma once

#include "worker/target/config.h"

/* The version of a source that tells none. */
#define UNKNOWN_VERSION "custom"

typedef struct {
    char *base;    /* the name of the target whose files it uses */
    char *origin;  /* where the source came from; NULL, like the next two, if it is the base's */
    char *version; /* as far as the source tells */
    char *tarball; /* absolute */
    bool is_git;   /* the origin is a repository */
    char *ref;     /* what was asked for there; NULL for its HEAD */
    char *commit;  /* NULL unless the tarball holds exactly that */
} Custom;

bool custom_exists(const char *name);
void custom_list(char ***names);

/* Free the Custom even after a failure. */
bool custom_read(Custom *custom, const char *name, Error *error);
/* Takes a copy of a folder, a tarball or a git repository, here or at a URL, and leaves that as
 * it is. Without a `ref`, a checkout is taken with the changes that are not committed. */
bool custom_take_source(Custom *custom, const char *source, const char *ref, Error *error);
/* Takes a commit that has been fetched from the repository. */
bool custom_take_commit(Custom *custom, const char *repository, const char *commit, Error *error);
bool custom_save(const Custom *custom, const char *name, Error *error);
/* Turns the definition of the base into that of the custom target. */
bool custom_apply(const Custom *custom, TargetConfig *target, Error *error);
void custom_free(Custom *custom);

/* Gives a target's folder a tarball under a name of its own, and returns that path or NULL. */
char *custom_keep_tarball(const char *tarball, const char *folder, Error *error);
/* `kept` may be NULL. */
void custom_remove_other_tarballs(const char *folder, const char *kept);
/* The first number with a dot in it, for the caller to free; or NULL. */
char *version_in(const char *text);
