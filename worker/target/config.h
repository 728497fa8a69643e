/* A target as its folder defines it. docs/reference/targets.md describes the files. */
#pragma once

#include "common/config.h"
#include "worker/target/build.h"

/* At most one of `path` and `sha256` is set. With neither, the recipe starts in an empty folder. */
typedef struct {
    char *path; /* a folder or a tarball on this machine, absolute */
    char *sha256;
    char **locations; /* words, in the order to try them: URLs, and paths in Debian's archive */
    const char *part; /* a pattern of what to unpack, not owned; NULL for all */
    char *repository; /* the git repository that it came from: a URL or a path; or NULL */
    char *ref;        /* what to follow there; NULL for its HEAD */
    char *commit;     /* NULL unless it is exactly a commit */
} Source;

typedef struct {
    char *name;     /* without @VERSION */
    char **folders; /* absolute: its own, then those of the targets that it inherits from */
    char *version;
    char *language;
    Config config; /* target.ini */
    Protocol protocol;
    Source source;
    char *prebuilt_binary;  /* absolute; NULL if a recipe makes the interpreter */
    char *build_command;    /* if set, it takes the place of a recipe and a driver, */
    char *built_binary;     /* and makes this path in the source */
    char *extension_module; /* the one under test: absolute, or a path in the source; or NULL */
    char **environment;     /* words, for the recipe and the compiler */
} TargetConfig;

/* On failure there is nothing to free. */
bool target_config_read(TargetConfig *target, const char *name, const char *folder, Error *error);
void target_config_free(TargetConfig *target);
/* The first of its folders that has this file, or else its own. */
const char *target_folder_with(const TargetConfig *target, const char *file);
/* The path of the file in that folder, for the caller to free. */
char *target_file(const TargetConfig *target, const char *file);
/* The name of the last folder, which all targets that inherit from it share. */
const char *target_family(const TargetConfig *target);
void source_free(Source *source);
