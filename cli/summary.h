/* The last words of `run` and `master`. */
#pragma once

#include "cli/command.h"

/* Once the master has closed, prints the stats of the campaigns among the operands, and what to
 * type next. */
bool print_closing_summary(const Arguments *arguments, const char *command, Error *error);
