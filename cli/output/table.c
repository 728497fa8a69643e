#include "cli/output/table.h"

#include <stdio.h>

#include "common/containers.h"
#include "common/controls.h"

enum { GAP = 2 };

void table_add(Table *table, const char *cell)
{
    char *copy = string_copy(cell);
    for (char *blank = copy; (blank = strpbrk(blank, "\t\n"));)
        *blank = ' ';
    arrput(table->cells, copy);
}

static size_t width_of(const char *cell)
{
    size_t width = 0;
    for (Text rest = text_of(cell); rest.size > 0; width++)
        rest = text_after(rest, first_character(rest).size);
    return width;
}

void table_print(Table *table)
{
    AUTO_FREE size_t *widths = allocate(table->columns * sizeof *widths);
    for (size_t i = 0; i < arrlenu(table->cells); i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], width_of(table->cells[i]));
    for (size_t i = 0; i < arrlenu(table->cells); i++) {
        size_t column = i % table->columns;
        fputs(table->cells[i], stdout);
        if (column + 1 == table->columns)
            putchar('\n');
        else
            printf("%*s", (int)(widths[column] - width_of(table->cells[i]) + GAP), "");
    }
    strings_free(table->cells);
    table->cells = NULL;
}
