#include "worker/target/repository.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/target/cache.h"
#include "worker/target/paths.h"

enum { COMMIT_SIZE_MAX = 128, SHA1_DIGITS = 40, SHA256_DIGITS = 64 };

/* Also HOST/OWNER/NAME, unless that has a dot as a tarball would. */
static const char REPOSITORY_URL[] =
    "@(*.git?(/)|@(git|ssh)://*|+([!/:])@*:*|https://+([!/])/+([!/])/+([!/.])?(/))";
/* What git needs to reach a server as the user. */
static const char *const USER_VARIABLES[] = {
    "HOME",       "XDG_CONFIG_HOME", "SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO",
    "http_proxy", "https_proxy",     "no_proxy",      "HTTPS_PROXY",     "NO_PROXY"};
static const char ASK_ABSENT_SUBMODULES[] =
    "cd \"$1\" && git --no-optional-locks -c safe.directory='*' submodule status --recursive | "
    "sed -n 's/^-[0-9a-f]* //p'";

bool commit_is_hash(const char *commit)
{
    size_t digits = strspn(commit, "0123456789abcdef");
    return !commit[digits] && (digits == SHA1_DIGITS || digits == SHA256_DIGITS);
}

static const char *without_file_scheme(const char *origin)
{
    return strncmp(origin, "file://", strlen("file://")) == 0 ? origin + strlen("file://") : origin;
}

bool origin_is_remote(const char *origin)
{
    return strstr(origin, "://") ||
           (fnmatch("+([!/:])@*:*", origin, FNM_EXTMATCH) == 0 && !file_exists(origin));
}

bool origin_is_repository(const char *origin)
{
    const char *path = without_file_scheme(origin);
    if (origin_is_remote(path))
        return fnmatch(REPOSITORY_URL, path, FNM_EXTMATCH) == 0;
    return path_exists("%s/.git", path) ||
           (path_exists("%s/HEAD", path) && path_exists("%s/objects", path));
}

/* Over HTTP, a token may stand in the place of the user. */
char *origin_without_secrets(const char *origin)
{
    const char *host = strstr(origin, "://");
    const char *mark = host && strncmp(origin, "ssh:", strlen("ssh:")) != 0
                           ? memrchr(host, '@', strlen("://") + strcspn(host + strlen("://"), "/"))
                           : NULL;
    if (!mark)
        return string_copy(origin);
    return string_format("%.*s://%s", (int)(host - origin), origin, mark + 1);
}

typedef struct {
    const char *origin;
    const char *clone;
    const char *revision; /* a ref to fetch, a commit to export, or those of a bisection */
    const char *result;   /* the tarball to write */
    const char *action;   /* of the script, if it answers with a commit; */
    Buffer *commit;       /* which goes here */
} GitJob;

static bool run_script(const Staging *staging, const GitJob *job, const char *action,
                       const char *result, Error *error)
{
    AUTO_FREE char *script = paths_shipped("deploy/git/repository", error);
    AUTO_FREE char *shown = origin_without_secrets(job->origin);
    AUTO_FREE char *activity = string_format("reading %s with git", shown);
    if (!script)
        return false;
    Subprocess bash = {.folder = job->clone, .activity = activity};
    const char *words[] = {"bash", script, action, shown, job->revision, result};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        strlist_add(&bash.arguments, "%s", words[i]);
    if (strcmp(shown, job->origin) != 0)
        strlist_add(&bash.environment, "URL_WITH_SECRETS=%s", job->origin);
    for (size_t i = 0; i < COUNT_OF(USER_VARIABLES); i++)
        if (getenv(USER_VARIABLES[i]))
            strlist_add(&bash.environment, "%s=%s", USER_VARIABLES[i], getenv(USER_VARIABLES[i]));
    return staging_run(staging, &bash, error);
}

static bool create(const Staging *staging, const void *origin, Error *error)
{
    return run_script(staging, &(GitJob){origin, staging->folder, ""}, "create", "", error);
}

static char *obtain_clone(const char *origin, Error *error)
{
    AUTO_FREE char *shown = origin_without_secrets(origin);
    AUTO_FREE char *name = string_format("%016" PRIx64, hash_string(0, shown));
    return cache_obtain(SECTION_REPOSITORIES, name, create, origin, error);
}

static bool run_for_commit(const Staging *staging, const void *context, Error *error)
{
    const GitJob *job = context;
    AUTO_FREE char *result = string_format("%s/commit", staging->scratch);
    return run_script(staging, job, job->action, result, error) &&
           file_read(result, COMMIT_SIZE_MAX, job->commit, error);
}

static char *get_commit(const char *origin, const char *action, const char *revision, Error *error)
{
    AUTO_BUFFER Buffer commit = {0};
    AUTO_FREE char *clone = obtain_clone(origin, error);
    GitJob job = {origin, clone, revision, .action = action, .commit = &commit};
    if (!clone || !cache_update(clone, run_for_commit, &job, error))
        return NULL;
    return string_copy_part(buffer_string(&commit), strcspn(buffer_string(&commit), "\n"));
}

char *repository_fetch(const char *origin, const char *ref, Error *error)
{
    return get_commit(origin, "fetch", ref ? ref : "HEAD", error);
}

char *repository_bisect(const char *origin, const char *old, const char *new, char **skipped,
                        Error *error)
{
    AUTO_FREE char *list = strlist_join(skipped, " ");
    AUTO_FREE char *commits = string_format("%s %s %s", new, old, list);
    return get_commit(origin, "bisect", commits, error);
}

char *repository_subject(const char *origin, const char *commit)
{
    Error ignored;
    char *subject = repository_ask(
        origin, GIT_WORDS("log", "-1", "--format=%s", "--end-of-options", commit, "--"), &ignored);
    return subject ? subject : string_copy("");
}

static bool pack(const Staging *staging, const void *context, Error *error)
{
    const GitJob *job = context;
    return run_script(staging, job, "export", job->result, error);
}

static bool make_export(const Staging *staging, const void *context, Error *error)
{
    GitJob job = *(const GitJob *)context;
    AUTO_FREE char *clone = obtain_clone(job.origin, error);
    AUTO_FREE char *tarball = string_format("%s/tarball", staging->folder);
    job.clone = clone;
    job.result = tarball;
    return clone && cache_update(clone, pack, &job, error);
}

/* A checkout that has only some of its submodules gives a tarball without the others. */
static char *export_name(const char *origin, const char *commit)
{
    const char *path = without_file_scheme(origin);
    AUTO_FREE char *absent = path_exists("%s/.git/modules", path)
                                 ? shell_output(ASK_ABSENT_SUBMODULES, path, NULL)
                                 : NULL;
    return absent && *absent
               ? string_format("commit-%s_%016" PRIx64, commit, hash_string(0, absent))
               : string_format("commit-%s", commit);
}

char *repository_export(const char *origin, const char *commit, Error *error)
{
    if (!commit_is_hash(commit)) {
        fail(error, "'%s' is no commit's hash", commit);
        return NULL;
    }
    AUTO_FREE char *name = export_name(origin, commit);
    GitJob job = {origin, .revision = commit};
    AUTO_FREE char *entry = cache_obtain(SECTION_COPIES, name, make_export, &job, error);
    return entry ? string_format("%s/tarball", entry) : NULL;
}

char *repository_ask(const char *origin, const char *const *words, Error *error)
{
    AUTO_FREE char *clone = obtain_clone(origin, error);
    if (!clone)
        return NULL;
    Subprocess git = {.folder = clone};
    strlist_add(&git.arguments, "git");
    for (const char *const *word = words; *word; word++)
        strlist_add(&git.arguments, "%s", *word);
    AUTO_BUFFER Buffer output = {0};
    if (!subprocess_output(&git, &output, error)) {
        fail_within(error, "git %s", words[0]);
        return NULL;
    }
    bool ends_line = output.size > 0 && output.data[output.size - 1] == '\n';
    return string_copy_part(buffer_string(&output), output.size - ends_line);
}
