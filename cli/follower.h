/* --follow: a thread beside the master that looks for new commits, builds them, moves the campaigns
 * over while they run, and bisects their crashes in its spare time. */
#pragma once

#include "cli/variant_builder.h"

extern const Flag FOLLOW_FLAG, EVERY_FLAG;

typedef struct Follower Follower;

/* Sets `*follower` to NULL without --follow. It begins once the builder, which may be NULL, has
 * ended. The builder and the master must outlive it. */
bool follower_start(Follower **follower, Master *master, const VariantBuilder *builder,
                    const Arguments *arguments, Error *error);
/* These take NULL too. Call the first now and then: it ends a build that hangs. */
void follower_watch(Follower *follower);
/* A move that has not been committed is left for the next run. */
void follower_cancel(Follower *follower);
/* Cancels it, waits and frees it. */
void follower_finish(Follower *follower);
