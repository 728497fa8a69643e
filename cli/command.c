#include "cli/command.h"

#include <string.h>

#include "common/containers.h"
#include "common/shell_word.h"
#include "worker/add/add.h"

enum { FLAG_COLUMN = 22 };

const Flag DIR_FLAG = {"--dir", FLAG_TEXT, "DIR", "where campaigns live", "specular-out"};
const Flag CAMPAIGN_FLAG = {"--campaign", FLAG_TEXT, "NAME",
                            "which campaign, if there are several"};
const Flag JSON_FLAG = {"--json", FLAG_SWITCH, NULL, "print JSON"};

void add_dir_flag(Buffer *line, const Arguments *arguments)
{
    if (!flag_given(arguments, &DIR_FLAG))
        return;
    buffer_add_string(line, " --dir ");
    add_shell_word(line, flag_text(arguments, &DIR_FLAG));
}

int command_word_count(const Command *command)
{
    return strchr(command->name, ' ') ? 2 : 1;
}

const char *command_after_word(const Command *command, const char *word)
{
    const char *name = command->name;
    size_t length = strcspn(name, " ");
    if (strlen(word) != length || strncmp(name, word, length) != 0)
        return NULL;
    return name + length + (name[length] == ' ');
}

const Command *command_find(const Command *const *commands, char *const *words)
{
    const Command *found = NULL;
    for (; words[0] && *commands; commands++) {
        const char *rest = command_after_word(*commands, words[0]);
        if (rest && *rest && words[1] && strcmp(rest, words[1]) == 0)
            return *commands;
        if (rest && !*rest)
            found = *commands;
    }
    return found;
}

static void print_flag(const Flag *flag, FILE *stream)
{
    int width = fprintf(stream, "  %s %s", flag->name, flag->value ? flag->value : "");
    fprintf(stream, "%*s%s", MAX(FLAG_COLUMN - width, 2), "", flag->help);
    if (flag->fallback)
        fprintf(stream, " (default: %s)", flag->fallback);
    fputc('\n', stream);
}

void command_print_help(const Command *command, FILE *stream)
{
    fprintf(stream, "Usage: specular %s", command->name);
    if (command->operands)
        fprintf(stream, " %s", command->operands);
    fprintf(stream, "%s\n\n%s.\n", command->flags ? " [FLAGS]" : "", command->summary);
    if (command->details)
        fprintf(stream, "\n%s", command->details);
    if (command->flags)
        fputs("\nFlags:\n", stream);
    for (const Flag *const *flag = command->flags; flag && *flag; flag++)
        print_flag(*flag, stream);
    fprintf(stream, "\nExample:\n  %s\n", command->example);
}

static bool asks_for_help(char *const *words)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            return true;
    return false;
}

static bool check_operands(const Command *command, const char **operands, Error *error)
{
    if (arrlen(operands) < command->least_operands)
        return fail(error, "'%s' needs %s, as in: %s", command->name, command->operands,
                    command->example);
    if (command->most_operands != OPERANDS_UNBOUNDED && operands &&
        arrlen(operands) > command->most_operands)
        return fail(error, "unexpected argument '%s'", operands[command->most_operands]);
    return true;
}

/* A TARGET with a slash is an interpreter's binary. The command gets the name of its target. */
static bool name_binaries(const Command *command, const char **operands, char ***names,
                          Error *error)
{
    const char *usage = command->operands ? command->operands : "";
    size_t count = strcmp(usage, "TARGET...") == 0
                       ? arrlenu(operands)
                       : strncmp(usage, "TARGET", strlen("TARGET")) == 0;
    for (size_t i = 0; i < MIN(count, arrlenu(operands)); i++) {
        if (!strchr(operands[i], '/'))
            continue;
        char *name = add_target_for_path(operands[i], error);
        if (!name)
            return false;
        arrput(*names, name);
        operands[i] = name;
    }
    return true;
}

ExitStatus command_run(const Command *command, char *const *words, Error *error)
{
    if (asks_for_help(words)) {
        command_print_help(command, stdout);
        return EXIT_DONE;
    }
    Arguments arguments;
    char **names = NULL;
    ExitStatus status = EXIT_USAGE;
    if (arguments_parse(&arguments, words, command->flags, error) &&
        check_operands(command, arguments.operands, error))
        status = name_binaries(command, arguments.operands, &names, error)
                     ? command->run(&arguments, error)
                     : EXIT_USAGE;
    strings_free(names);
    arguments_free(&arguments);
    return status;
}
