/* Whether a version of an interpreter is an old release. */
#pragma once

#include "worker/target/config.h"

/* The newest pinned version of the interpreter that the target is, if `version` is a release before
 * that; or else NULL, as for a commit between releases. The caller frees it. */
char *release_newer_than(const TargetConfig *target, const char *version);
