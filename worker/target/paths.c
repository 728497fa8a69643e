#include "worker/target/paths.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "common/suggest.h"
#include "common/tree.h"

enum { NAME_SIZE_MAX = 64 };

static const struct {
    const char *on_path;
    const char *shipped;
    const char *file;
} SEARCH_PATHS[] = {
    [PLACE_TARGETS] = {"targets", "deploy/targets", "target.ini"},
    [PLACE_LANGUAGES] = {"languages", "worker/languages", "language.ini"},
};

bool name_is_valid(const char *name)
{
    for (const char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("._+-", *letter))
            return false;
    return isalnum((unsigned char)name[0]) && strlen(name) <= NAME_SIZE_MAX;
}

char *name_without_version(const char *name)
{
    return string_copy_part(name, strcspn(name, "@"));
}

const char *name_version(const char *name)
{
    const char *mark = strchr(name, '@');
    return mark ? mark + 1 : NULL;
}

static bool is_folder_name(const char *name)
{
    AUTO_FREE char *plain = name_without_version(name);
    return name_is_valid(plain) && (!name_version(name) || name_is_valid(name_version(name)));
}

/* The data lies in a folder above the executable: a checkout, or a prefix. */
char *paths_shipped(const char *path, Error *error)
{
    static const char *const ROOTS[] = {"share/specular/", ""};
    /* Not realpath(), which fails once a rebuild or an upgrade has replaced the executable. */
    char *above = allocate(PATH_MAX);
    if (readlink("/proc/self/exe", above, PATH_MAX - 1) < 0)
        above[0] = '\0';
    char *found = NULL;
    for (char *slash; !found && (slash = strrchr(above, '/'));) {
        *slash = '\0';
        for (size_t i = 0; !found && i < COUNT_OF(ROOTS); i++)
            if (path_exists("%s/%sworker/driver/driver.h", above, ROOTS[i]))
                found = string_format("%s/%s%s", above, ROOTS[i], path);
    }
    free(above);
    if (!found)
        fail(error, NO_SHIPPED_DATA);
    return found;
}

char *paths_cache(const char *name, Error *error)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (cache && cache[0] == '/')
        return string_format("%s/specular/%s", cache, name);
    if (home && home[0] == '/')
        return string_format("%s/.cache/specular/%s", home, name);
    fail(error, "there is no place for the cache; set XDG_CACHE_HOME to an absolute path");
    return NULL;
}

/* An entry of $SPECULAR_PATH holds targets/NAME and languages/NAME, or simply NAME. */
static char **parent_folders(PlaceKind kind)
{
    char **entries = NULL;
    char **parents = NULL;
    strlist_split(&entries, getenv("SPECULAR_PATH"), ":");
    array_each (entry, entries) {
        char *absolute = realpath(*entry, NULL);
        if (absolute) {
            arrput(parents, string_format("%s/%s", absolute, SEARCH_PATHS[kind].on_path));
            arrput(parents, absolute);
        }
    }
    strings_free(entries);
    Error ignored;
    char *shipped = paths_shipped(SEARCH_PATHS[kind].shipped, &ignored);
    if (shipped)
        arrput(parents, shipped);
    char *added = kind == PLACE_TARGETS ? paths_cache(CUSTOM_FOLDER, &ignored) : NULL;
    if (added)
        arrput(parents, added);
    return parents;
}

static char *find_other(PlaceKind kind, const char *name, const char *other_than)
{
    if (!is_folder_name(name))
        return NULL;
    AUTO_STRINGS char **parents = parent_folders(kind);
    array_each (parent, parents) {
        char *folder = string_format("%s/%s", *parent, name);
        if (strcmp(folder, other_than) != 0 &&
            path_exists("%s/%s", folder, SEARCH_PATHS[kind].file))
            return folder;
        free(folder);
    }
    return NULL;
}

char *paths_find(PlaceKind kind, const char *name)
{
    return find_other(kind, name, "");
}

char *paths_find_base(const char *heir, const char *name)
{
    char *beside = string_format("%.*s%s", (int)(basename(heir) - heir), heir, name);
    if (is_folder_name(name) && strcmp(beside, heir) != 0 && path_exists("%s/target.ini", beside))
        return beside;
    free(beside);
    return find_other(PLACE_TARGETS, name, heir);
}

void paths_list_in(const char *parent, const char *file, char ***names)
{
    DIR *folder = opendir(parent);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (is_folder_name(name) && !strlist_contain(*names, name) &&
            path_exists("%s/%s/%s", parent, name, file))
            arrput(*names, string_copy(name));
    }
    closedir(folder);
}

void paths_list(PlaceKind kind, char ***names)
{
    char **parents = parent_folders(kind);
    array_each (parent, parents)
        paths_list_in(*parent, SEARCH_PATHS[kind].file, names);
    strings_free(parents);
}

bool paths_check_language(const char *name, Error *error)
{
    char **names = NULL;
    paths_list(PLACE_LANGUAGES, &names);
    Suggestion suggestion = {.typed = name};
    array_each (known, names)
        suggestion_offer(&suggestion, *known);
    bool ok =
        strlist_contain(names, name) ||
        fail(error, "unknown language '%s'; the nearest is '%s', and your own go on $SPECULAR_PATH",
             name, suggestion.nearest ? suggestion.nearest : "");
    strings_free(names);
    return ok;
}
