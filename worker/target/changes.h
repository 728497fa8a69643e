/* From a diff to the compiled code that it bears on. A changed line in a function is anchored to
 * the nearest edge. A macro, a table, a member or a function that left no edges has none, so the
 * lines that use it count as changed too. */
#pragma once

#include "common/text.h"
#include "proto/changed_lines.h"
#include "worker/target/cache.h"
#include "worker/target/config.h"

/* How two folders of source differ, as deploy/git/changes prints it. `files` gets the name of each
 * that is new, gone or changed. */
bool changes_between(const char *old_folder, const char *new_folder, Buffer *diff, char ***files,
                     Error *error);
/* A growable array, for changed_lines_free(). The build must be one of that source. */
ChangedLine *changes_locate(Text diff, const char *source_folder, const char *build_folder);

/* Gives a build that is being made, and has its edges.tsv, the changes of its last 90 days. A
 * source whose history cannot be read has none. */
bool changes_write_recent(const TargetConfig *target, const Staging *staging, Error *error);
