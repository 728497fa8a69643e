/* build.ini: what a build says about itself. */
#pragma once

#include "common/buffer.h"
#include "worker/target/config.h"

/* `recipe` is the line for bug reports, and `options` are more arguments for every binary. The
 * rest is left for manifest_finish(). */
void manifest_write(Buffer *text, const TargetConfig *target, const char *extension,
                    const char *recipe, char **options);
/* Records that a variant comes later, and the hash of what it must be made from. */
void manifest_defer(Buffer *text, VariantId variant, uint64_t inputs);
void manifest_finish(Buffer *text, const char *inputs, uint32_t edge_count);
/* Fills in all but the folder and the hash. */
bool manifest_read(Build *build, const char *path, Error *error);

bool protocol_parse(const char *name, Protocol *protocol, Error *error);
/* The # that starts the reason in a line of a deny list, or NULL. */
const char *manifest_reason(const char *line);
