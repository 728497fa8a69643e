#include "cli/completion.h"

#include <ctype.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "worker/target/custom.h"
#include "worker/target/paths.h"

/* What the help calls a value, and the line that has the shell complete it. */
static const struct {
    const char *placeholder;
    const char *line;
} PATHS[] = {
    {"DIR", "<folder>"}, {"FOLDER", "<folder>"}, {"FILE", "<file>"},
    {"PATH", "<file>"},  {"TARBALL", "<file>"},  {"TARGET", "<binary>"},
};

/* Not target_list(), which takes too long finding out what is built. */
static void print_targets(bool with_pins)
{
    AUTO_STRINGS char **names = NULL;
    paths_list(PLACE_TARGETS, &names);
    custom_list(&names);
    array_each (name, names)
        if (with_pins || !name_version(*name))
            puts(*name);
}

/* The first word of each row of the table in a command's details. */
static void print_rows(const char *details)
{
    static const char ROW[] = "\n  ";
    for (const char *row = details; row && (row = strstr(row, ROW));) {
        row += strlen(ROW);
        printf("%.*s\n", (int)strcspn(row, BLANKS), row);
    }
}

/* `usage` is one word of the help, such as "[PATH...]" or "corpus|crashes". */
static void print_values(const Command *command, const char *usage, bool name_is_target)
{
    AUTO_STRINGS char **choices = NULL;
    strlist_split(&choices, usage, "[|.]");
    array_each (choice, choices) {
        if (islower((unsigned char)**choice))
            puts(*choice);
        else if (strcmp(*choice, "TARGET") == 0 || (name_is_target && strcmp(*choice, "NAME") == 0))
            print_targets(true);
        else if (strcmp(*choice, "STATE") == 0)
            print_rows(command->details);
        for (size_t i = 0; i < COUNT_OF(PATHS); i++)
            if (strcmp(*choice, PATHS[i].placeholder) == 0)
                puts(PATHS[i].line);
    }
}

static void print_operand(const Command *command, size_t position)
{
    AUTO_STRINGS char **usages = NULL;
    strlist_split(&usages, command->operands, BLANKS);
    /* Any word may be the one that ends a list. */
    for (size_t i = 0; i + 1 < arrlenu(usages); i++)
        if (strstr(usages[i], "..."))
            position = MIN(position, i + 1);
    if (position < arrlenu(usages))
        print_values(command, usages[position], true);
    else if (usages && strstr(arrlast(usages), "..."))
        print_values(command, arrlast(usages), true);
}

static const Flag *flag_with_value(const Command *command, const char *word)
{
    for (const Flag *const *flag = command->flags; flag && *flag; flag++)
        if ((*flag)->kind != FLAG_SWITCH && strcmp((*flag)->name, word) == 0)
            return *flag;
    return NULL;
}

static void print_arguments(const Command *command, char *const *words)
{
    size_t operands = 0;
    for (; *words; words++) {
        const Flag *flag = flag_with_value(command, *words);
        if (flag && !*++words) {
            /* A campaign is named after its target, without the version. */
            if (flag == &CAMPAIGN_FLAG)
                print_targets(false);
            else
                print_values(command, flag->value, false);
            return;
        }
        operands += !flag && **words != '-';
    }
    print_operand(command, operands);
    for (const Flag *const *flag = command->flags; flag && *flag; flag++)
        puts((*flag)->name);
    puts("--help");
}

/* The first words of the commands, or the second words of those that start with `first`. */
static void print_names(const Command *const *commands, const char *first)
{
    for (; *commands; commands++) {
        const char *rest = first ? command_after_word(*commands, first) : (*commands)->name;
        if (rest && *rest)
            printf("%.*s\n", (int)strcspn(rest, " "), rest);
    }
}

void completion_print(const Command *const *commands, char *const *words)
{
    if (!words[0])
        puts("--help\n--version");
    words += words[0] && strcmp(words[0], "help") == 0;
    if (!words[0] || !words[1])
        print_names(commands, words[0]);
    const Command *command = command_find(commands, words);
    if (command)
        print_arguments(command, words + command_word_count(command));
}
