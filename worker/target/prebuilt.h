/* A prebuilt binary: an interpreter that is taken as it is, in whatever version is installed. */
#pragma once

#include "worker/target/config.h"

/* Fails, with what to install, unless the binary is there. */
bool prebuilt_check(const TargetConfig *target, Error *error);
/* A line for bug reports, with the versions of the target's packages, for the caller to free. */
char *prebuilt_describe(const TargetConfig *target);
/* Those of the target's optional arguments that this version takes, as words. */
char **prebuilt_options(const TargetConfig *target);
