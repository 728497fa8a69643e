/* Makes a program of source text, so that a script can go wherever a program does. It is lifted as
 * it was given. */
#pragma once

#include "worker/program/program.h"
#include "worker/program/syntax.h"

void program_from_script(Program *program, const Syntax *syntax, Text script);
/* One that stands alone, and does all that an interpreter with the prelude did for a run. */
void program_from_run(Program *program, const Syntax *syntax, Text prelude, Text script,
                      Text query);
