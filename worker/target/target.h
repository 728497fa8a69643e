/* Targets by name: those on $SPECULAR_PATH first, then the shipped ones. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "worker/target/build.h"

/* If there is no such target, the error suggests the nearest name. */
bool target_exists(const char *name, Error *error);

/* The target's build from the cache, made first if need be. Progress goes to the log. */
Build *target_build(const char *name, Error *error);
