/* Targets by name: those on $SPECULAR_PATH first, then the shipped ones. NAME@VERSION is the folder
 * of that name, or else NAME if that has the version. A build knows only the NAME. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "worker/target/custom.h"

/* If there is no such target, the error suggests the nearest name. */
bool target_exists(const char *name, Error *error);
/* The name under which a build of this target and version is found again: NAME@VERSION if that
 * is a folder, or else NAME. The caller frees it. */
char *target_pin(const char *name, const char *version);
/* The version of a newer release of the target's interpreter, for the caller to free. NULL if none
 * is pinned, or if the target is gone. */
char *target_newer_release(const char *name, const char *version);
/* Its definition. Free that even after a failure. */
bool target_read(TargetConfig *target, const char *name, Error *error);
/* Whether target_build_as() may give this name. */
bool target_name_is_free(const char *name, Error *error);

/* How far a build is taken. An optional variant that will not build is only noted in the log. */
typedef enum { WITH_FAST_VARIANT, WITH_REQUIRED_VARIANTS, WITH_OPTIONAL_VARIANTS } Variants;

/* The target's build from the cache with the required variants, made first if need be. Progress
 * goes to the log. */
Build *target_build(const char *name, Error *error);
/* The same as soon as it can be fuzzed. It may still await variants. */
Build *target_begin_build(const char *name, Error *error);
/* Compiles a variant that a build awaits, and adds it. Fails if the build's target has changed in
 * anything that goes into the variant. */
bool target_add_variant(const Build *build, VariantId variant, Error *error);
void target_note_missing_variant(const Build *build, VariantId variant, const Error *cause);
/* Builds the target from other source, as custom_take_source() takes it, of which it keeps a copy.
 * From then on `new_name` is a target too. Without a `source`, the `ref` is one of the target's own
 * repository; without either, only the name is new. */
Build *target_build_as(const char *name, const char *source, const char *ref, const char *new_name,
                       Error *error);

/* The same for a source that has been taken, of which it keeps nothing. */
Build *target_build_from(const char *name, const Custom *source, Variants variants, Error *error);

/* Where the target's source came from. The caller frees `repository` and `ref`, which is NULL for
 * the HEAD. If it has no repository, the error says how to give it one. */
bool target_repository(const char *name, char **repository, char **ref, Error *error);
/* The build of a commit that has been fetched from the target's repository, or with NULL of the
 * target as it is. The target itself does not change. */
Build *target_build_at(const char *name, const char *commit, Variants variants, Error *error);
/* The same with one variant, which may be the only one. It serves for running scripts, and not for
 * fuzzing. */
Build *target_build_variant_at(const char *name, const char *commit, VariantId variant,
                               Error *error);
/* The commit that the target itself is on, for the caller to free; or NULL. */
char *target_commit(const char *name);

/* Whether the build's target would now build differently. It compiles nothing. False if the target
 * is gone or cannot be read. */
bool target_has_changed(const Build *build);
/* The same, if the target were on the build's commit. */
bool target_has_changed_but_for_commit(const Build *build);
/* Where the target's folder would have its dialect, or NULL if the target is gone. The caller frees
 * the path. */
char *target_dialect(const char *name);

/* A copy in the cache of the source of the target at this version, and at this commit unless that
 * is NULL. The caller frees the folder's path. */
char *target_source(const char *name, const char *version, const char *commit, Error *error);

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
