/* Finds the subcommand, runs it, and turns its outcome into a message and an exit status. */
#include <string.h>

#include "cli/command.h"
#include "cli/completion.h"
#include "cli/manual.h"
#include "cli/node/node.h"
#include "cli/output/console.h"
#include "common/containers.h"
#include "common/suggest.h"
#include "master/api/releases.h"
#include "worker/target/repository.h"
#include "worker/target/target.h"

enum { NEAR_EDITS = 3 };

#ifndef SPECULAR_NODE
#define SPECULAR_NODE 0
#endif

/* In the order of the help. */
/* clang-format off */
static const Command *const COMMANDS[] = {
#if SPECULAR_NODE
    &WORKER_COMMAND,
    &NODE_DOCTOR_COMMAND,
#else
    &RUN_COMMAND,
    &IMPORT_COMMAND,
    &MASTER_COMMAND,
    &WORKER_COMMAND,
    &DOCTOR_COMMAND,
    &STATUS_COMMAND,
    &CRASHES_COMMAND,
    &CRASHES_SHOW_COMMAND,
    &CRASHES_MARK_COMMAND,
    &CRASHES_JOIN_COMMAND,
    &CRASHES_SPLIT_COMMAND,
    &REPRO_COMMAND,
    &BISECT_COMMAND,
    &RETARGET_COMMAND,
    &CI_COMMAND,
    &COVERAGE_COMMAND,
    &DASHBOARD_COMMAND,
    &EXPORT_COMMAND,
    &BACKUP_COMMAND,
    &RESTORE_COMMAND,
    &TOKEN_REPLACE_COMMAND,
    &TARGET_LIST_COMMAND,
    &TARGET_ADD_COMMAND,
    &TARGET_BUILD_COMMAND,
    &TARGET_CHECK_COMMAND,
    &TARGET_FLAGS_COMMAND,
#endif
    NULL,
};
/* clang-format on */

static bool is_group(const char *word)
{
    for (const Command *const *command = COMMANDS; *command; command++)
        if (command_after_word(*command, word))
            return true;
    return false;
}

static void print_commands(const char *group, FILE *stream)
{
    const char *example = NULL;
    fputs("Specular finds crashes in the interpreters of scripting languages.\n\n"
          "Usage: specular COMMAND [FLAGS]\n\nCommands:\n",
          stream);
    for (const Command *const *command = COMMANDS; *command; command++) {
        if (group && !command_after_word(*command, group))
            continue;
        fprintf(stream, "  %-15s %s\n", (*command)->name, (*command)->summary);
        example = example ? example : (*command)->example;
    }
    if (example)
        fprintf(stream, "\nExample:\n  %s\n", example);
    fputs("\n'specular COMMAND --help' describes a command; 'specular --version' prints the "
          "version.\n",
          stream);
}

static void explain_unknown(char *const *words, Error *error)
{
    bool two_words = is_group(words[0]);
    AUTO_FREE char *typed =
        two_words ? string_format("%s %s", words[0], words[1]) : string_copy(words[0]);
    Suggestion suggestion = {.typed = typed};
    AUTO_STRINGS char **names = NULL;
    for (size_t i = 0; COMMANDS[i]; i++) {
        const char *name = COMMANDS[i]->name;
        arrput(names, string_copy_part(name, strcspn(name, two_words ? "" : " ")));
        suggestion_offer(&suggestion, names[i]);
    }
    if (typed[0] == '-')
        fail(error, "a command must come before '%s'", typed);
    else if (suggestion.nearest && suggestion.distance <= NEAR_EDITS)
        fail(error, "unknown command '%s'; did you mean '%s'?", typed, suggestion.nearest);
    else
        fail(error, "unknown command '%s'%s", typed,
             SPECULAR_NODE ? "; this binary has only the commands of a node" : "");
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static ExitStatus finish(ExitStatus status, const Command *command, Error *error)
{
    console_show("");
    bool has_worked = status == EXIT_DONE || status == EXIT_FOUND;
    if (has_worked && (fflush(stdout) != 0 || ferror(stdout))) {
        fail_errno(error, "cannot write to standard output");
        status = EXIT_FAILED;
    }
    if (status != EXIT_FAILED && status != EXIT_USAGE)
        return status;
    fprintf(stderr, "specular: %s\n", error->message);
    if (status == EXIT_USAGE)
        fprintf(stderr, "See 'specular %s%s--help'.\n", command ? command->name : "",
                command ? " " : "");
    else if (command && (strcmp(command->name, "run") == 0 || command == &WORKER_COMMAND))
        fprintf(stderr, "If this machine may be the cause, 'specular doctor%s' checks it.\n",
                command == &WORKER_COMMAND ? " --join FILE" : "");
    return status;
}

static ExitStatus dispatch(char *const *words)
{
    Error error;
    bool wants_help = words[0] && is_help(words[0]);
    words += wants_help;
    const Command *command = command_find(COMMANDS, words);

    if (command && wants_help) {
        command_print_help(command, stdout);
    } else if (command) {
        char *const *rest = words + command_word_count(command);
#if SPECULAR_NODE
        if (!rest[0] || !is_help(rest[0]))
            node_choose_folders();
#endif
        return finish(command_run(command, rest, &error), command, &error);
    } else if (!words[0] || (is_group(words[0]) && (!words[1] || is_help(words[1])))) {
        wants_help = wants_help || (words[0] && words[1]);
        print_commands(words[0], wants_help ? stdout : stderr);
        if (!wants_help)
            return EXIT_USAGE;
    } else if (strcmp(words[0], "--version") == 0) {
        puts("specular " SPECULAR_VERSION);
    } else if (strcmp(words[0], "--manual") == 0) {
        manual_print(COMMANDS);
    } else if (strcmp(words[0], "--complete") == 0) {
        completion_print(COMMANDS, words + 1);
    } else {
        explain_unknown(words, &error);
        return finish(EXIT_USAGE, NULL, &error);
    }
    return finish(EXIT_DONE, NULL, &error);
}

/* Any user can read a process's arguments, and a URL among them may have a password. */
static void hide_passwords(char **words)
{
    for (; *words; words++) {
        char *original = *words;
        AUTO_FREE char *shown = origin_without_secrets(original);
        size_t size = strlen(original);
        if (strlen(shown) < size) {
            *words = string_copy(original);
            strncpy(original, shown, size);
        }
    }
}

int main(int count, char **words)
{
    hide_passwords(words);
    console_open();
    if (!SPECULAR_NODE)
        releases_use(target_newer_release);
    return (int)dispatch(words + (count > 0));
}
