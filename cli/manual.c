#include "cli/manual.h"

#include <limits.h>
#include <string.h>

/* Roff would turn these into hyphens, accents and curly quotes, which no shell understands. */
static void print_text(const char *text, size_t size)
{
    static const char *const ESCAPES[UCHAR_MAX + 1] = {
        ['-'] = "\\-", ['\\'] = "\\e", ['\''] = "\\(aq", ['"'] = "\\(dq", ['~'] = "\\(ti",
    };
    for (size_t i = 0; i < size; i++) {
        const char *escape = ESCAPES[(unsigned char)text[i]];
        if (escape)
            fputs(escape, stdout);
        else
            putchar(text[i]);
    }
}

/* `before` and `after` are roff. Nothing is printed if `text` is NULL. */
static void print_between(const char *before, const char *text, const char *after)
{
    if (!text)
        return;
    fputs(before, stdout);
    print_text(text, strlen(text));
    fputs(after, stdout);
}

/* Lines are filled anew, but for indented ones, which are the rows of a table. */
static void print_details(const char *details)
{
    for (const char *line = details; line && *line;) {
        size_t size = strcspn(line, "\n");
        bool is_row = *line == ' ';
        fputs(is_row ? ".nf\n\\&" : "\\&", stdout);
        print_text(line, size);
        fputs(is_row ? "\n.fi\n" : "\n", stdout);
        line += size + (line[size] == '\n');
    }
}

static void print_flag(const Flag *flag)
{
    print_between(".TP\n\\fB", flag->name, "\\fR");
    print_between(" \\fI", flag->value, "\\fR");
    print_between("\n\\&", flag->help, "");
    print_between(" (default: ", flag->fallback, ")");
    putchar('\n');
}

void manual_print(const Command *const *commands)
{
    for (; *commands; commands++) {
        const Command *command = *commands;
        print_between(".SS \"specular ", command->name, "");
        print_between(" \\fI", command->operands, "\\fR");
        print_between("\"\n\\&", command->summary, ".\n");
        print_details(command->details);
        for (const Flag *const *flag = command->flags; flag && *flag; flag++)
            print_flag(*flag);
        print_between(".TP\nExample:\n.EX\n", command->example, "\n.EE\n");
    }
}
