/* What a line of a language's [prelude] section does to the prelude that it inherits. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/* `edit` is the line's key, and `part` the text of its file. `header` is the first line of the
 * language's scripts, or empty. */
bool prelude_edit(Buffer *prelude, const char *edit, Text part, const char *header, Error *error);
