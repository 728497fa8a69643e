/* Stats as people read them. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"

enum { PHRASE_SIZE = 96 };

/* Returned by value, so `.text` lives to the end of the expression. */
typedef struct {
    char text[PHRASE_SIZE];
} Phrase;

/* "1,234,567" */
Phrase format_count(uint64_t count);
/* "1 crash", "1,200 crashes" */
Phrase format_amount(uint64_t count, const char *one, const char *many);
/* The two largest units: "45s", "1m05s", "2h00m", "90d03h". */
Phrase format_duration(double seconds);
