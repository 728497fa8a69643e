#include "common/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "common/memory.h"

enum { COMPARED_LETTERS = 64 };

static size_t edit_distance(const char *from, const char *to)
{
    size_t width = strnlen(to, COMPARED_LETTERS);
    size_t row[COMPARED_LETTERS + 1];
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; from[i] && i < COMPARED_LETTERS; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            bool same = tolower((unsigned char)from[i]) == tolower((unsigned char)to[j]);
            size_t replaced = diagonal + !same;
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[width];
}

void suggestion_offer(Suggestion *suggestion, const char *word)
{
    size_t distance = edit_distance(suggestion->typed, word);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = word;
        suggestion->distance = distance;
    }
}
