/* What a build carries of the system that it was made on, so that it runs alike on any node. The
 * build's own folder has this, and so has each deferred variant's:
 *
 *     system/LIBRARY           every library that its files link with, libc included
 *     system/ld-linux-NAME.so  a link to the loader, through which the binary NAME is started
 *     system/debug/            the debug files that were installed for them
 *     system/gconv/, locale/   libc's data, if the interpreter asks for it
 *     EXECUTABLE.loader        the loader itself
 *
 * The loader lies beside the executable, since it is what /proc/self/exe names: an interpreter
 * finds its prefix by that, and a sanitizer calls the executable so in its stacks. An earlier build
 * has none of this, nor has a static binary or a script, and those run on the node's own system. */
#pragma once

#include "worker/target/build.h"

#define LOADER_SUFFIX ".loader"

/* Adds all this to a folder whose binaries are in place. `environment` is the target's. */
bool system_gather(const char *folder, char **environment, Error *error);
/* Extends the hash by what would be gathered for an installed executable. */
bool system_hash(const char *executable, char **environment, uint64_t *hash, Error *error);

/* The command that starts a binary of the build in `folder`, for system_command_free(). */
Variant system_command(const char *folder, const Variant *binary);
void system_command_free(Variant *command);

/* Where the debug file of a module that a build has loaded would be, for the caller to free. NULL
 * if the build carries no system. */
char *system_debug_folder(const char *folder, const char *module);
