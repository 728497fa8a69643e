/* Strings that may mean something to the interpreter, none of them written down by us. The
 * dictionary owns their bytes, and those of every other Text in the knowledge. {0} is empty. */
#pragma once

#include <stdint.h>

#include "common/text.h"

typedef struct {
    uint64_t key;
    Text value;
} KeptText;

typedef struct {
    Text *constants; /* in the interpreter's binary */
    Text *learned;   /* that reached new code, or that it compared with or named in an error */
    KeptText *kept;
} Dictionary;

void dictionary_free(Dictionary *dictionary);

/* A copy that lives as long as the dictionary. */
Text dictionary_keep(Dictionary *dictionary, Text text);
/* Once it is, callers keep only what has a bound of its own. */
bool dictionary_is_full(const Dictionary *dictionary);
void dictionary_learn(Dictionary *dictionary, Text text);

/* Adds the short strings in an ELF file's constant data. Any other file adds nothing. */
void dictionary_read_binary(Dictionary *dictionary, const char *path);
