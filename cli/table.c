#include "cli/table.h"

#include <string.h>

#include "cli/console.h"
#include "common/containers.h"

enum { GAP = 2 };

void table_add(Table *table, const char *cell)
{
    char *copy = string_copy(cell);
    for (char *blank = copy; (blank = strpbrk(blank, "\t\n"));)
        *blank = ' ';
    arrput(table->cells, copy);
}

void table_print(Table *table)
{
    size_t *widths = allocate(table->columns * sizeof *widths);
    for (size_t i = 0; i < arrlenu(table->cells); i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], strlen(table->cells[i]));
    for (size_t i = 0; i < arrlenu(table->cells); i++) {
        size_t column = i % table->columns;
        print_harmless(table->cells[i], stdout);
        if (column + 1 == table->columns)
            putchar('\n');
        else
            printf("%*s", (int)(widths[column] - strlen(table->cells[i]) + GAP), "");
    }
    free(widths);
    strings_free(table->cells);
    table->cells = NULL;
}
