/* `specular --complete WORD...`: what may follow those words on a command line, for
 * deploy/packaging/specular.bash. It prints a candidate a line, or <file> or <folder> for a path.
 */
#pragma once

#include "cli/command.h"

/* Both arrays end with NULL. */
void completion_print(const Command *const *commands, char *const *words);
