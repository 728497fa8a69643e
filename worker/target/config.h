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
} Source;

typedef struct {
    char *name;
    char *folder; /* absolute */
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
void source_free(Source *source);
