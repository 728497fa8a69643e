/* Targets by name: those on $SPECULAR_PATH first, then the shipped ones. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "worker/target/build.h"

/* If there is no such target, the error suggests the nearest name. */
bool target_exists(const char *name, Error *error);
/* Whether target_build_as() may give this name. */
bool target_name_is_free(const char *name, Error *error);

/* The target's build from the cache with all its variants, made first if need be. Progress goes to
 * the log. */
Build *target_build(const char *name, Error *error);
/* The same as soon as it can be fuzzed. It may still await variants. */
Build *target_begin_build(const char *name, Error *error);
/* Compiles a variant that a build awaits, and adds it. Fails if the build's target has changed in
 * anything that goes into the variant. */
bool target_add_variant(const Build *build, VariantId variant, Error *error);
/* Builds the target from other source, a folder, a tarball or a URL, of which it keeps a copy. From
 * then on `new_name` is a target too. If `source` is NULL, only the name is new. */
Build *target_build_as(const char *name, const char *source, const char *new_name, Error *error);

/* Whether the build's target would now build differently. It compiles nothing. False if the target
 * is gone or cannot be read. */
bool target_has_changed(const Build *build);
/* Where the target's folder would have its dialect, or NULL if the target is gone. The caller frees
 * the path. */
char *target_dialect(const char *name);

/* A copy in the cache of the target's source, which must be of this version. The caller frees the
 * folder's path. */
char *target_source(const char *name, const char *version, Error *error);

typedef struct {
    char *name;
    char *version;
    char *language;
    char *origin;  /* the target's folder, or the source that it was built from */
    char *problem; /* if set, its files cannot be read, and only the name is set besides */
    bool built;
} TargetSummary;

/* A growable array of all targets, in order of name. */
TargetSummary *target_list(void);
void target_list_free(TargetSummary *summaries);

/* Adds to a growable array of strings what a linter or an editor needs to compile the target's
 * driver.c. This compiles the interpreter if need be, for its headers. */
bool target_driver_flags(const char *name, char ***flags, Error *error);
