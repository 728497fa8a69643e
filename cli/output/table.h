/* Text in columns that are as wide as they need to be. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t columns;
    char **cells; /* a growable array, row after row */
} Table;

void table_add(Table *table, const char *cell);
/* Prints to standard output and frees the cells. */
void table_print(Table *table);
