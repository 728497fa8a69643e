#include "cli/against.h"

#include "cli/command.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"
#include "worker/add/add.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/outcome/comparer.h"
#include "worker/target/target.h"

const Flag AGAINST_FLAG = {"--against", FLAG_TEXT, "TARGET",
                           "compare results with this interpreter too; may be repeated"};

bool against_check(const Arguments *arguments, Error *error)
{
    size_t count = 0;
    array_each (given, arguments->flags) {
        if (given->flag != &AGAINST_FLAG)
            continue;
        if (++count > REFERENCES_MAX)
            return fail(error, "--against may be given %d times at most", REFERENCES_MAX);
        if (strchr(given->text, '/')
                ? !file_exists(given->text) && !fail(error, "there is no file %s", given->text)
                : !target_exists(given->text, error))
            return fail_within(error, "--against");
    }
    return true;
}

bool against_build_named(const char *name, char ***folders, Error *error)
{
    AUTO_FREE char *target =
        strchr(name, '/') ? add_target_for_path(name, error) : string_copy(name);
    Build *build = target ? target_begin_build(target, error) : NULL;
    if (build && !strlist_contain(*folders, build->folder))
        strlist_add(folders, "%s", build->folder);
    build_close(build);
    return build || fail_within(error, "cannot compare with %s", name);
}

bool against_build(const Arguments *arguments, char ***folders, Error *error)
{
    array_each (given, arguments->flags)
        if (given->flag == &AGAINST_FLAG && !against_build_named(given->text, folders, error))
            return false;
    return true;
}

/* Otherwise nothing would be compared, and nothing found. */
static bool check_comparison(const Build *build, Error *error)
{
    Language language;
    if (!protocol_has_runtime(build->protocol))
        return fail(error, "--against needs a target with a driver or a loop, and %s has neither",
                    build->target);
    if (!language_read_from_build(&language, build, error))
        return false;
    Comparer *comparer = comparer_new(build, &language);
    bool ok = comparer_check(comparer, error);
    comparer_free(comparer);
    language_free(&language);
    return ok || fail_within(error, "cannot compare the results of %s", build->target);
}

static bool refuse_language(const char *folder, const char *whose, Error *error)
{
    Build *reference = build_open(folder, error);
    if (reference)
        fail(error, "--against %s: its language is %s, which is not that of %s", reference->target,
             reference->language, whose);
    build_close(reference);
    return false;
}

bool against_attach(Build *build, char **folders, Error *error)
{
    array_each (folder, folders) {
        ptrdiff_t count = arrlen(build->references);
        if (!build_add_reference(build, *folder, error))
            return false;
        if (arrlen(build->references) == count)
            return refuse_language(*folder, build->target, error);
    }
    return !folders || check_comparison(build, error);
}

static char *kept_folder(const char *folder, const char *campaign)
{
    return string_format("%s/against/%s", folder, campaign);
}

/* Workers read the copies for as long as the master runs, and the cache may be pruned meanwhile. */
static bool keep_references(Master *master, const char *folder, const char *campaign,
                            const Build *build, Error *error)
{
    AUTO_FREE char *kept = kept_folder(folder, campaign);
    AUTO_STRINGS char **earlier = paths_like(kept, "/*");
    AUTO_STRINGS char **copies = NULL;
    if (!folder_make(kept, error))
        return false;
    array_each (each, build->references) {
        const Build *reference = *each;
        strlist_add(&copies, "%s/%s", kept, reference->hash);
        AUTO_FREE char *absolute =
            build_copy(reference, arrlast(copies), error) ? realpath(arrlast(copies), NULL) : NULL;
        if (!absolute)
            return false;
        master_add_reference(master, campaign, reference->hash, absolute);
        log_line(LOG_PROGRESS, "%s: comparing results with %s %s", campaign, reference->target,
                 reference->version);
    }
    array_each (path, earlier)
        if (!strlist_contain(copies, *path) && !folder_remove(*path, error))
            return false;
    return true;
}

bool against_setup(Master *master, const Arguments *arguments, Error *error)
{
    AUTO_STRINGS char **folders = NULL, **used = NULL;
    if (!against_build(arguments, &folders, error))
        return false;
    if (!folders)
        return true;
    Error told_by_workers;
    bool can_run = sandbox_check(&told_by_workers);
    array_each (served, master_served(master)) {
        Build *build = build_open(served->offer.folder, error);
        bool ok = build;
        array_each (folder, folders)
            ok = ok && build_add_reference(build, *folder, error);
        ok = ok && (!build->references || ((!can_run || check_comparison(build, error)) &&
                                           keep_references(master, flag_text(arguments, &DIR_FLAG),
                                                           served->offer.name, build, error)));
        for (size_t i = 0; ok && i < arrlenu(build->references); i++)
            strlist_add(&used, "%s", basename(build->references[i]->folder));
        build_close(build);
        if (!ok)
            return false;
    }
    array_each (folder, folders)
        if (!strlist_contain(used, basename(*folder)))
            return refuse_language(*folder, "any campaign", error);
    return true;
}

void against_attach_kept(Build *build, const char *folder, const char *campaign)
{
    AUTO_FREE char *kept = kept_folder(folder, campaign);
    AUTO_STRINGS char **paths = build ? paths_like(kept, "/????????????????") : NULL;
    Error error;
    array_each (path, paths)
        if (!build_add_reference(build, *path, &error))
            log_line(LOG_WARNING, "%s: cannot compare results: %s", campaign, error.message);
}
