/* --focus, which `run` and `master` share. */
#pragma once

#include "cli/command.h"
#include "master/master.h"

extern const Flag FOCUS_FLAG;

/* Has the master's workers aim at the patterns. Fails if one names nothing in any campaign. */
bool focus_setup(Master *master, const Arguments *arguments, Error *error);
