/* `specular --manual`: the part of the man page that describes the commands, in roff. The build
 * puts it into deploy/packaging/specular.1.in. */
#pragma once

#include "cli/command.h"

/* `commands` ends with NULL. */
void manual_print(const Command *const *commands);
