#pragma once

#include "common/buffer.h"

/* Appends the word so that a shell reads it back. */
void add_shell_word(Buffer *line, const char *word);
