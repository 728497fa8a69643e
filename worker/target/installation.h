/* An interpreter's own command with all that it needs, copied so that it runs from any folder:
 *
 *     NAME       a link to the executable, which keeps its place so that relative paths hold
 *     root/      its prefix or its built tree; root/lib/ has the libraries that are its own
 *     system/    general libraries, which get no coverage; system.h adds the system's own
 */
#pragma once

#include "worker/target/config.h"

/* What stays behind of a built tree, unless the target has its own `leave_out`. */
#define NOT_NEEDED_TO_RUN                                                                          \
    "*.[chd] *.cc *.[ch]pp *.cxx *.l[oa] *.md *.png *.jpg *.pdf doc docs documentation examples "  \
    "test tests test262 *[-_]tests"

/* Extends the hash by a prebuilt binary and the libraries that would be copied with it. */
bool installation_hash_prebuilt(const TargetConfig *target, uint64_t *hash, Error *error);
bool installation_copy_prebuilt(const TargetConfig *target, const char *folder, Error *error);
/* `tree` is what the target's build command left. */
bool installation_copy_built(const TargetConfig *target, const char *tree, VariantId variant,
                             const char *folder, Error *error);

/* Points a command at the installation in `folder`: the loader's path, and each "{root}". */
void installation_locate(Variant *command, const char *folder);
