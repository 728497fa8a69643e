/* A master in this process, with a campaign for each target among the operands. */
#pragma once

#include "cli/command.h"
#include "master/master.h"
#include "worker/target/build.h"

extern const Flag HTTP_FLAG, LISTEN_FLAG, ADVERTISE_FLAG, NOTIFY_FLAG;

/* They point into the build. */
BuildFacts facts_of_build(const Build *build);
/* Gives the folder its own copy. */
bool keep_build(const Build *build, const char *folder, Error *error);

/* Whether each operand is a target, or a campaign that DIR has. It changes nothing. */
bool master_setup_check(const Arguments *arguments, Error *error);
/* Claims DIR and the ports, then builds what it must, and makes or resumes the campaigns. */
Master *master_setup_open(uv_loop_t *loop, const Arguments *arguments, Error *error);
/* Removes that copy, unless a campaign is on it. */
void remove_build_if_unused(const char *folder, const char *hash);
