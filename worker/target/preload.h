/* The runtime as libraries to preload (worker/driver/preload/), which are embedded in Specular. */
#pragma once

#include "worker/target/build.h"
#include "worker/target/cache.h"

/* A REPRL engine is fuzzed through the loop too, if it can run that. */
static inline bool preload_is_used(Protocol protocol)
{
    return protocol == PROTOCOL_LOOP || protocol == PROTOCOL_REPRL;
}

/* Extends the hash by the libraries. */
uint64_t preload_hash(uint64_t hash);
/* Writes preload/VARIANT.so for each variant that runs the loop. */
bool preload_write(const Staging *staging, Error *error);
/* Whether the build has the libraries, their table of modules, and a loop. */
bool preload_is_in(const Build *build);
/* Makes a command that would run a script run the language's loop, under that variant's library. */
void preload_add_loop(Variant *command, VariantId variant, const char *extension);
