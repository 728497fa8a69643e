/* The dictionary, as in AFL: strings that may mean something to the interpreter. All come from its
 * binary or from its runs. It also owns the model's other texts. {0} is empty.
 */
#pragma once

#include <stdint.h>

#include "common/rng.h"
#include "common/text.h"
#include "worker/target/build.h"

typedef struct {
    uint64_t key;
    Text value;
    uint32_t rank; /* its place among the constants, from 1; or 0 */
    bool is_learned;
    bool is_incidental; /* a mere literal gets compared with it, as when strings are interned */
} KeptText;

typedef struct {
    Text *constants; /* in the interpreter's binary, in the order that they lie there */
    Text *learned;   /* that reached new code, or that it compared with or named in an error */
    KeptText *kept;
} Dictionary;

void dictionary_free(Dictionary *dictionary);

/* A copy that lives as long as the dictionary. */
Text dictionary_keep(Dictionary *dictionary, Text text);
/* dictionary_keep() still works when it is full, so callers that add without bound must ask. */
bool dictionary_is_full(const Dictionary *dictionary);
void dictionary_learn(Dictionary *dictionary, Text text);
bool dictionary_can_learn(Dictionary *dictionary, Text text);
void dictionary_mark_incidental(Dictionary *dictionary, Text text);
bool dictionary_is_incidental(Dictionary *dictionary, Text text);
/* A constant that lies near this one, and so may be from the same table: another encoding, say.
 * Empty if the text is no constant. */
Text dictionary_pick_neighbour(Dictionary *dictionary, Text text, Rng *rng);

/* Adds the short strings in the fast variant's constant data, if that is an ELF file. */
void dictionary_read_binary(Dictionary *dictionary, const Build *build);
