/* The text of the target.ini that `target add` writes. */
#pragma once

#include "common/buffer.h"
#include "worker/add/add.h"
#include "worker/add/detect.h"
#include "worker/target/custom.h"

/* All that is known of a new target. Before the probes have run, it is enough for a draft that
 * compiles or copies the binary. */
typedef struct {
    const AddOptions *options;
    const char *binary; /* as target.ini has it */
    Custom source;      /* its tarball is NULL for a prebuilt binary */
    Detection detection;
} Definition;

const char *definition_version(const Definition *definition);

/* `tarball` is the path that [source] gets, or NULL for a prebuilt binary. */
void definition_write(Buffer *text, const Definition *definition, const char *tarball);
/* Copies an earlier target.ini with the user's edits, but with the new version and source. */
void definition_update(Buffer *text, const Buffer *old, const Definition *definition,
                       const char *tarball);
