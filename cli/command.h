/* A subcommand: arguments in, text out. Each is defined in its own file, declared at the end of
 * this one, and listed in main.c. Results go to stdout; progress goes through common/log.h. */
#pragma once

#include <stdio.h>

#include "cli/arguments.h"
#include "common/buffer.h"

/* EXIT_FOUND: the command worked, and found the crash that it was asked to look for. */
typedef enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_FOUND } ExitStatus;

enum { OPERANDS_UNBOUNDED = -1 };

typedef struct {
    const char *name;     /* one word or two: "run", "target build" */
    const char *operands; /* for the usage line: "TARGET...", or NULL */
    int least_operands, most_operands;
    const char *summary; /* a line in the list of commands */
    const char *details; /* more for --help, in whole lines; or NULL */
    const char *example;
    const Flag *const *flags; /* FLAGS(&A, &B), or NULL */
    /* With EXIT_FAILED or EXIT_USAGE it fills in the error, which main() prints. */
    ExitStatus (*run)(const Arguments *arguments, Error *error);
} Command;

#define FLAGS(...) ((const Flag *const[]){__VA_ARGS__, NULL})

/* Flags that several commands take. */
extern const Flag DIR_FLAG, CAMPAIGN_FLAG, JSON_FLAG;
/* Appends " --dir DIR" if that was given, for a command that the user is told to type next. */
void add_dir_flag(Buffer *line, const Arguments *arguments);

int command_word_count(const Command *command);
/* What follows `word` in the command's name: "build" or "", or NULL if it starts otherwise. */
const char *command_after_word(const Command *command, const char *word);
/* The command that the first words name, or NULL. Both arrays end with NULL. */
const Command *command_find(const Command *const *commands, char *const *words);

void command_print_help(const Command *command, FILE *stream);
/* `words` are those after the command's name, up to a NULL. */
ExitStatus command_run(const Command *command, char *const *words, Error *error);

extern const Command CI_COMMAND, IMPORT_COMMAND, BISECT_COMMAND;
extern const Command RUN_COMMAND, MASTER_COMMAND, WORKER_COMMAND;
extern const Command DOCTOR_COMMAND, NODE_DOCTOR_COMMAND;
extern const Command COVERAGE_COMMAND, DASHBOARD_COMMAND;
extern const Command BACKUP_COMMAND, RESTORE_COMMAND, TOKEN_REPLACE_COMMAND;
extern const Command STATUS_COMMAND, CRASHES_COMMAND, EXPORT_COMMAND;
extern const Command CRASHES_SHOW_COMMAND, CRASHES_MARK_COMMAND, REPRO_COMMAND, RETARGET_COMMAND;
extern const Command CRASHES_JOIN_COMMAND, CRASHES_SPLIT_COMMAND;
extern const Command TARGET_LIST_COMMAND, TARGET_ADD_COMMAND, TARGET_BUILD_COMMAND,
    TARGET_CHECK_COMMAND, TARGET_FLAGS_COMMAND;
