/* The text of the target.ini that `target add` writes. */
#pragma once

#include "common/buffer.h"
#include "worker/add/add.h"
#include "worker/add/detect.h"
#include "worker/add/extension_loader.h"
#include "worker/target/custom.h"

/* All that is known of a new target. Before the probes have run, it is enough for a draft that
 * compiles or copies the binary. */
typedef struct {
    const AddOptions *options;
    const char *binary;    /* as target.ini has it */
    const char *extension; /* the same, or NULL */
    Custom source;         /* its tarball is NULL for a prebuilt binary */
    Detection detection;
    ExtensionLoader loader;
} Definition;

/* Whether the source is that of an extension, for an interpreter that is installed. */
static inline bool builds_only_extension(const AddOptions *options)
{
    return options->source && options->extension && options->binary[0] == '/';
}

const char *definition_version(const Definition *definition);
/* The user's search paths that the target keeps, as NAME=VALUE, for strings_free(). A build sees
 * nothing else of the user's environment. */
char **definition_environment(const AddOptions *options);

/* `tarball` is the path that [source] gets, or NULL for a prebuilt binary. */
void definition_write(Buffer *text, const Definition *definition, const char *tarball);
/* Copies an earlier target.ini with the user's edits, but with the new version and source. */
void definition_update(Buffer *text, const Buffer *old, const Definition *definition,
                       const char *tarball);
