/* --against: the interpreters that a target's results are compared with. */
#pragma once

#include "cli/arguments.h"
#include "master/master.h"
#include "worker/target/build.h"

extern const Flag AGAINST_FLAG;

/* Builds the fast variant of each target or binary that the flag names, and adds the builds'
 * folders to a string list. */
bool against_build(const Arguments *arguments, char ***folders, Error *error);
/* The same for one. */
bool against_build_named(const char *name, char ***folders, Error *error);
/* Whether each is a target, or a path. It builds nothing. */
bool against_check(const Arguments *arguments, Error *error);

/* Makes them the build's references. Fails if one is in another language, or does not run. */
bool against_attach(Build *build, char **folders, Error *error);

/* Gives each of the master's campaigns those in its language, and copies them into DIR. */
bool against_setup(Master *master, const Arguments *arguments, Error *error);
/* Adds those that the campaign was last given, so that its wrong results can be run again. */
void against_attach_kept(Build *build, const char *folder, const char *campaign);
