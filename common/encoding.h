/* Text files as editors save them. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/* Appends the bytes in UTF-8 and without their byte order mark. Those that have no mark are taken
 * as they are, valid or not. The error reads on from the file's name: "is not the UTF-16LE...". */
bool encoding_decode(Text bytes, Buffer *text, Error *error);
/* The same for a file of at most `limit` bytes. The error names it. */
bool encoding_read_file(const char *path, size_t limit, Buffer *text, Error *error);
/* Fails for what is no text in UTF-8 or an 8-bit encoding. The error reads on from a name. */
bool encoding_check_text(Text text, Error *error);
