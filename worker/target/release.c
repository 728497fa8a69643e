#include "worker/target/release.h"

#include <fnmatch.h>
#include <string.h>

#include "common/memory.h"
#include "worker/target/paths.h"

/* Forks number their releases in their own way, so only like forms compare. */
static const char *const FORMS[] = {"+([0-9])+(.+([0-9]))", "+([0-9])-+([0-9])-+([0-9])"};

static bool comes_before(const char *version, const char *other)
{
    version += version[0] == 'v'; /* as in a tag */
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        if (fnmatch(FORMS[i], version, FNM_EXTMATCH) == 0 &&
            fnmatch(FORMS[i], other, FNM_EXTMATCH) == 0)
            return strverscmp(version, other) < 0;
    return false;
}

/* An heir with a version of its own, as LuaJIT is of Lua, is another interpreter. */
static char *interpreter_of(const TargetConfig *target)
{
    const char *named = config_get(&target->config, "target", "release_of");
    if (named)
        return string_copy(named);
    const char *file = config_find(&target->config, "target", "version")->path;
    AUTO_FREE char *folder = string_copy_part(file, (size_t)(basename(file) - file - 1));
    return name_without_version(basename(folder));
}

char *release_newer_than(const TargetConfig *target, const char *version)
{
    if (target->extension_module)
        return NULL;
    Error ignored;
    AUTO_FREE char *name = interpreter_of(target);
    AUTO_FREE char *shipped = string_format("deploy/targets/%s", name);
    /* A user's copy of an old target hides the shipped one. */
    char *folders[] = {paths_find(PLACE_TARGETS, name), paths_shipped(shipped, &ignored)};
    char *newest = NULL;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        TargetConfig pin = {0};
        if (folders[i] && target_config_read(&pin, name, folders[i], &ignored) &&
            comes_before(newest ? newest : version, pin.version)) {
            free(newest);
            newest = string_copy(pin.version);
        }
        target_config_free(&pin);
        free(folders[i]);
    }
    return newest;
}
