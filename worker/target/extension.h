/* The extension module that a target puts under test. An installation (installation.h) has it in
 * EXTENSION_FOLDER, and then nothing else has coverage. */
#pragma once

#include "common/buffer.h"
#include "worker/target/config.h"

#define EXTENSION_FOLDER_NAME "specular-extension"
#define EXTENSION_FOLDER "root/" EXTENSION_FOLDER_NAME
/* What an interpreter that we did not compile must load first, if its extension has ASan. */
#define EXTENSION_ASAN_PRELOAD "{root}/lib/asan-shim.so:{root}/lib/libasan.so"

/* Whether the build command makes only the extension, for an interpreter that is installed. */
static inline bool extension_is_built_alone(const TargetConfig *target)
{
    return target->built_binary && target->built_binary[0] == '/';
}

/* Extends the hash by what the functions below would copy from outside the source. */
bool extension_hash(const TargetConfig *target, uint64_t *hash, Error *error);
/* Installs the interpreter of such a target in `folder`. */
bool extension_install_interpreter(const TargetConfig *target, VariantId variant,
                                   const char *folder, Error *error);
/* Adds the target's extension, if it has one, and its libraries to the installation in `folder`.
 * `tree` is what the build command left, or NULL. */
bool extension_install(const TargetConfig *target, const char *tree, const char *folder,
                       Error *error);

/* The path of the module in an installation, for the caller to free; NULL if it has none. */
char *extension_find(const char *folder);
/* Appends the module's constant strings, a NUL after each. Returns false if the build has none. */
bool extension_read_strings(const Build *build, Buffer *strings);
