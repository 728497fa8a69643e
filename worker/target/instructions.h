/* The shell commands with which a maintainer, who has no Specular, builds a target's interpreter.
 * They compile with $FLAGS, link with $FLAGS $LINK, configure with $OPTIONS, and leave the target's
 * `command` on PATH. worker/triage/write_up.c sets those variables for each crash. */
#pragma once

#include "common/buffer.h"
#include "worker/target/config.h"

/* Appends the section [instructions] of a build.ini. A ready binary has none. */
void instructions_write(Buffer *manifest, const TargetConfig *target);
