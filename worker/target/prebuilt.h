/* A ready binary: an interpreter that is taken as it is, in whatever version is installed. */
#pragma once

#include "worker/target/config.h"

/* Fails, with what to install, unless the binary is there. */
bool ready_check(const Definition *target, Error *error);
/* A line for bug reports, with the versions of the target's packages, for the caller to free. */
char *ready_describe(const Definition *target);
/* Those of the target's optional arguments that this version takes, as words. */
char **ready_options(const Definition *target);
