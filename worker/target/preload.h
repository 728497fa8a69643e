/* The runtime as libraries to preload (worker/driver/preload/), which are embedded in Specular. */
#pragma once

#include "worker/target/cache.h"

/* Extends the hash by the libraries. */
uint64_t preload_hash(uint64_t hash);
/* Writes preload/VARIANT.so for each variant that runs the loop. */
bool preload_write(const Staging *staging, Error *error);
