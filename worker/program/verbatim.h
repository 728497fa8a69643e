/* Wraps source text in a program that lifts to the same text, so that a script can go wherever a
 * program does. */
#pragma once

#include "worker/program/program.h"
#include "worker/program/syntax.h"

void program_from_script(Program *program, const Syntax *syntax, Text script);
/* Joins the prelude, a script and its query, so that a plain interpreter repeats the whole run. */
void program_from_run(Program *program, const Syntax *syntax, Text prelude, Text script,
                      Text query);
