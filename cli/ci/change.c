#include "cli/ci/change.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "cli/against.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/target/c_source.h"
#include "worker/target/changes.h"
#include "worker/target/edge_lines.h"
#include "worker/target/repository.h"
#include "worker/target/source.h"
#include "worker/target/target.h"

/* Files that no build reads. */
static const char PROSE[] = "@(*.@(md|rst|adoc|html|png|jpg|svg|pdf)|.github/*|.gitlab-ci.yml|"
                            "?(*/)@(README|LICENSE|COPYING|AUTHORS|NEWS|CHANGES)?(.txt))";
/* What differs between two builds of the same code. */
#define IDENTITY "build.ini|hash|variants/*/hash|changes.tsv"
#define LATER_VARIANTS "sanitized|stock|ubsan|msan|stress|variants|variants/*"

/* The first line that git prints, or NULL if it fails. */
static char *ask(const char *checkout, const char *const *words)
{
    Subprocess git = {.folder = checkout};
    strlist_split(&git.arguments, "git --no-optional-locks -c safe.directory=*", BLANKS);
    for (; *words; words++)
        strlist_add(&git.arguments, "%s", *words);
    AUTO_BUFFER Buffer output = {0};
    Error failed;
    if (!subprocess_output(&git, &output, &failed))
        return NULL;
    return string_copy_part(buffer_string(&output), strcspn(buffer_string(&output), "\n"));
}

/* A runner's checkout often has the base only as a branch of its remote. */
static char *find_commit(const char *checkout, const char *ref)
{
    char *commit = NULL;
    for (int i = 0; !commit && i < 2; i++) {
        AUTO_FREE char *name = string_format("%s%s^{commit}", i == 0 ? "" : "origin/", ref);
        commit = ask(checkout, GIT_WORDS("rev-parse", "--verify", "--end-of-options", name));
    }
    return commit;
}

static char *find_merge_base(const char *checkout, const char *ref, Error *error)
{
    AUTO_FREE char *commit = find_commit(checkout, ref);
    char *common = commit ? ask(checkout, GIT_WORDS("merge-base", "HEAD", commit)) : NULL;
    if (common)
        return common;
    AUTO_FREE char *shallow = ask(checkout, GIT_WORDS("rev-parse", "--is-shallow-repository"));
    if (!shallow)
        fail(error, "git cannot read %s", checkout);
    else if (strcmp(shallow, "true") == 0)
        fail(error,
             "%s is a shallow clone, which lacks the commit where the change left '%s'; fetch the "
             "history with 'git fetch --unshallow', with 'fetch-depth: 0' on GitHub, or with "
             "'GIT_DEPTH: 0' on GitLab",
             checkout, ref);
    else if (!commit)
        fail(error, "%s has no branch, tag or commit '%s'; fetch it first", checkout, ref);
    else
        fail(error, "the checkout and '%s' have no commit in common", ref);
    return NULL;
}

static char *unpack(const Custom *custom, Error *error)
{
    Source source = {custom->tarball};
    uint64_t hash = 0;
    if (!source_hash(&source, &hash, error))
        return NULL;
    AUTO_FREE char *name = string_format("unpacked-%016" PRIx64, hash);
    return source_obtain(&source, name, error);
}

bool change_read(Change *change, const char *target, const char *checkout, const char *base,
                 Error *error)
{
    *change = (Change){target};
    if (!path_exists("%s/.git", checkout))
        return fail(error, "%s is not the top of a git checkout; name one with --source", checkout);
    change->base_commit = find_merge_base(checkout, base, error);
    bool ok = change->base_commit &&
              custom_take_source(&change->head_source, checkout, NULL, error) &&
              custom_take_source(&change->base_source, checkout, change->base_commit, error);
    AUTO_FREE char *base_tree = ok ? unpack(&change->base_source, error) : NULL;
    change->tree = base_tree ? unpack(&change->head_source, error) : NULL;
    return change->tree &&
           changes_between(base_tree, change->tree, &change->diff, &change->files, error);
}

void change_free(Change *change)
{
    free(change->base_commit);
    custom_free(&change->head_source);
    custom_free(&change->base_source);
    free(change->tree);
    buffer_free(&change->diff);
    strings_free(change->files);
    strings_free(change->references);
    build_close(change->head);
    changed_lines_free(change->lines);
    build_close(change->base);
}

static bool build_base(Change *change, Variants variants)
{
    Error error;
    if (change->has_tried_base && (!change->base || change->base_variants >= variants))
        return change->base;
    change->has_tried_base = true;
    change->base_variants = variants;
    build_close(change->base);
    change->base = target_build_from(change->target, &change->base_source, variants, &error);
    if (change->base && !against_attach(change->base, change->references, &error)) {
        build_close(change->base);
        change->base = NULL;
    }
    if (!change->base)
        log_line(LOG_WARNING, "the base does not build: %s", error.message);
    return change->base;
}

const Build *change_base(Change *change)
{
    build_base(change, WITH_OPTIONAL_VARIANTS);
    return change->base;
}

static bool build_head(Change *change, Variants variants, Error *error)
{
    build_close(change->head);
    change->head = target_build_from(change->target, &change->head_source, variants, error);
    return change->head && against_attach(change->head, change->references, error);
}

/* A built tree holds copies of makefiles and the like. Of its sources, an interpreter reads only
 * the scripts as it runs. */
static char *unread_files(const Change *change, const char *others)
{
    Buffer pattern = {0};
    buffer_printf(&pattern, "@(%s", others);
    array_each (file, change->files) {
        const char *dot = strrchr(*file, '.');
        if (!strpbrk(*file, "*?[]()|\\") && !(dot && strcmp(dot + 1, change->head->extension) == 0))
            buffer_printf(&pattern, "|root/%s|variants/*/root/%s", *file, *file);
    }
    buffer_add_byte(&pattern, ')');
    return buffer_take(&pattern);
}

static bool builds_are_alike(const Change *change, const char *but_for)
{
    AUTO_FREE char *skipped = unread_files(change, but_for);
    uint64_t head = 0, base = 0;
    Error differs;
    return tree_hash(change->head->folder, skipped, &head, &differs) &&
           tree_hash(change->base->folder, skipped, &base, &differs) && head == base;
}

typedef enum { FILE_PROSE, FILE_OTHER, FILE_SOURCE, FILE_COMPILED } FileKind;

/* The kind that matters most among the changed files. Without a build, none counts as compiled. */
static FileKind weightiest_file(const Change *change)
{
    EdgeLines lines = {0};
    if (change->head)
        edge_lines_read(&lines, change->head->folder);
    FileKind most = FILE_PROSE;
    array_each (file, change->files) {
        FileKind kind = fnmatch(PROSE, *file, FNM_EXTMATCH) == 0 ? FILE_PROSE : FILE_OTHER;
        kind = c_source_is_named(*file) ? FILE_SOURCE : kind;
        most = edge_lines_of(&lines, *file) ? FILE_COMPILED : MAX(most, kind);
    }
    edge_lines_free(&lines);
    return most;
}

/* Only the builds can tell whether a script, a makefile or a header goes into the interpreter. */
bool change_build(Change *change, bool *matters, Error *error)
{
    *matters = false;
    if (weightiest_file(change) == FILE_PROSE)
        return true;
    if (!build_head(change, WITH_FAST_VARIANT, error))
        return false;
    FileKind kind = weightiest_file(change);
    bool is_alike = kind != FILE_COMPILED && build_base(change, WITH_FAST_VARIANT) &&
                    builds_are_alike(change, IDENTITY "|" LATER_VARIANTS);
    /* The fast variant has no assertions, so a source file may still change the others. */
    if (is_alike && kind != FILE_SOURCE)
        return true;
    if (!build_head(change, WITH_OPTIONAL_VARIANTS, error))
        return false;
    *matters = !(is_alike && build_base(change, WITH_OPTIONAL_VARIANTS) &&
                 builds_are_alike(change, IDENTITY));
    change->lines =
        changes_locate(text_of_buffer(&change->diff), change->tree, change->head->folder);
    return true;
}
