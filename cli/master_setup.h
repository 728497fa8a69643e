/* A master in this process, with a campaign for each target among the operands. */
#pragma once

#include "cli/command.h"
#include "cli/follower.h"
#include "master/master.h"
#include "worker/target/build.h"

extern const Flag HTTP_FLAG, LISTEN_FLAG, ADVERTISE_FLAG, NOTIFY_FLAG;

typedef struct {
    char *name;
    char *build; /* its hash */
} NewCampaign;

typedef struct {
    Master *master;
    VariantBuilder *variant_builder; /* NULL if no variant was missing */
    Follower *follower;              /* NULL without --follow */
    NewCampaign *unstarted; /* made by a setup that then failed, so closing it removes them */
} MasterSetup;

/* They point into the build. */
BuildFacts facts_of_build(const Build *build);
/* Gives the folder its own copy. */
bool keep_build(const Build *build, const char *folder, Error *error);
/* Removes that copy, unless a campaign is on it. */
void remove_build_if_unused(const char *folder, const char *hash);

/* Whether each operand is a target, or a campaign that DIR has. It changes nothing. */
bool master_setup_check(const Arguments *arguments, Error *error);
/* Locks DIR and binds the ports, builds what fuzzing needs, and makes or resumes the campaigns. The
 * other variants are compiled from then on. Close the setup even after a failure. */
bool master_setup_open(MasterSetup *setup, uv_loop_t *loop, const Arguments *arguments,
                       Error *error);
/* `ok` is how the command has gone so far. Fails, too, if a variant could not be made or the last
 * batch not saved. A setup of {0} is allowed. */
bool master_setup_close(MasterSetup *setup, const Arguments *arguments, bool ok, Error *error);
