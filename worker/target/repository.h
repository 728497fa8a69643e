/* A git repository that a target's source comes from. Specular works on a clone of its own in the
 * cache, which never forgets a commit, so a rewritten history loses nothing. The origin is only
 * read. Any number of threads and processes may use a repository at once.
 *
 * An origin is a URL or an absolute path. A commit is a full hash. The caller frees every string.
 */
#pragma once

#include "common/error.h"

bool commit_is_hash(const char *commit);
bool origin_is_remote(const char *origin);
/* Whether it is a repository's URL, a bare repository or the top of a checkout. */
bool origin_is_repository(const char *origin);
/* Without a URL's password, so that it may be shown and stored. Only the clone keeps that. */
char *origin_without_secrets(const char *origin);

/* Fetches from the origin, and returns the commit that `ref` names there: a branch, a tag, a hash
 * or an expression such as "main~3". NULL stands for its HEAD. */
char *repository_fetch(const char *origin, const char *ref, Error *error);
/* The path of a tarball of a commit that has been fetched, with its submodules. The same commit
 * gives the same bytes, unless the origin is a checkout that leaves out other submodules. */
char *repository_export(const char *origin, const char *commit, Error *error);
/* The commit that `git bisect --first-parent` would try next between two, of which `old` is an
 * ancestor of `new`. At least one between them must not be in the string list `skipped`. */
char *repository_bisect(const char *origin, const char *old, const char *new, char **skipped,
                        Error *error);
/* "" if it cannot be read. */
char *repository_subject(const char *origin, const char *commit);
/* What git prints in the clone, less the last newline. The command must change nothing. */
char *repository_ask(const char *origin, const char *const *words, Error *error);
#define GIT_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
