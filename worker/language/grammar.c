#include "worker/language/grammar.h"

#include <dlfcn.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tree.h"
#include "worker/target/source.h"
#include "worker/target/toolchain.h"

#define LIBRARY "grammar.so"
#define RULES "grammar.json"

enum { RULES_SIZE_MAX = 16 * 1024 * 1024 };

static const char *pinned(const SeedConfig *seeds, const char *key)
{
    return config_get(&seeds->config, "grammar", key);
}

/* For the caller to free, or NULL. */
static char *find_registry(void)
{
    static const char *const settings[] = {"SPECULAR_NPM_REGISTRY", "npm_config_registry",
                                           "NPM_CONFIG_REGISTRY"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = getenv(settings[i]);
        if (value && *value)
            return string_copy(value);
    }
    static const char *const passed[] = {"HOME", "PATH"};
    char **environment = NULL;
    for (size_t i = 0; i < COUNT_OF(passed); i++) {
        const char *value = getenv(passed[i]);
        if (value)
            strlist_add(&environment, "%s=%s", passed[i], value);
    }
    char *registry = shell_output("npm config get registry", NULL, environment);
    strings_free(environment);
    return registry;
}

static bool locate(const SeedConfig *seeds, Source *source, Error *error)
{
    source->sha256 = string_copy(pinned(seeds, "sha256"));
    if (cache_holds(SECTION_DOWNLOADS, source->sha256))
        return true;
    char *registry = find_registry();
    bool ok = registry && strstr(registry, "://");
    if (ok) {
        const char *package = pinned(seeds, "package");
        const char *slash = strchr(package, '/');
        strlist_add(&source->locations, "%s%s%s/-/%s-%s.tgz", registry,
                    registry[strlen(registry) - 1] == '/' ? "" : "/", package,
                    slash ? slash + 1 : package, pinned(seeds, "version"));
    }
    free(registry);
    return ok || fail(error, "it comes from the npm registry: install npm, or set "
                             "SPECULAR_NPM_REGISTRY to the registry's URL");
}

static bool compile(const Staging *staging, const void *context, Error *error)
{
    const SeedConfig *seeds = context;
    Source source = {0};
    char *root = locate(seeds, &source, error) ? source_unpack(&source, staging, error) : NULL;
    source_free(&source);
    if (!root)
        return false;
    log_line(LOG_PROGRESS, "compiling the grammar %s", pinned(seeds, "package"));
    char *folder = string_format("%s/%s", root, pinned(seeds, "folder"));
    Subprocess compiler = {.folder = folder, .activity = "compiling the grammar"};
    /* Nearly all of it is tables, and optimizing the rest takes minutes. */
    strlist_split(&compiler.arguments, COMPILER " -O0 -w -shared -fPIC -I. parser.c", BLANKS);
    if (path_exists("%s/scanner.c", folder))
        strlist_add(&compiler.arguments, "scanner.c");
    strlist_add(&compiler.arguments, "-o%s/" LIBRARY, staging->folder);
    bool ok = staging_run(staging, &compiler, error);
    free(folder);
    free(root);
    return ok;
}

static const struct TSLanguage *load(const char *folder, const char *symbol, Error *error)
{
    char *path = string_format("%s/" LIBRARY, folder);
    void *library = dlopen(path, RTLD_NOW);
    free(path);
    const struct TSLanguage *(*describe)(void) = library ? dlsym(library, symbol) : NULL;
    if (describe)
        return describe();
    fail(error, "%s", dlerror());
    return NULL;
}

static bool check_pin(const SeedConfig *seeds, Error *error)
{
    enum { DIGITS = 64 };
    const ConfigEntry *pin = config_find(&seeds->config, "grammar", "sha256");
    if (strlen(pin->value) == DIGITS && strspn(pin->value, "0123456789abcdefABCDEF") == DIGITS)
        return true;
    fail(error, "write 'sha256' as %d hexadecimal digits, and nothing else", DIGITS);
    return config_blame(&seeds->config, pin, error);
}

const struct TSLanguage *grammar_load(const SeedConfig *seeds, Error *error)
{
    if (!check_pin(seeds, error))
        return NULL;
    char *name = string_format("%s-%.16s", pinned(seeds, "symbol"), pinned(seeds, "sha256"));
    char *folder = cache_obtain(SECTION_COMPILED, name, compile, seeds, error);
    const struct TSLanguage *language =
        folder ? load(folder, pinned(seeds, "symbol"), error) : NULL;
    if (!language)
        fail_within(error, "cannot get the grammar %s", pinned(seeds, "package"));
    free(folder);
    free(name);
    return language;
}

static bool read_pin(SeedConfig *seeds, const char *language_folder, Error *error)
{
    static const char *const keys[] = {"package", "version", "sha256", "folder", "symbol"};
    AUTO_FREE char *path = string_format("%s/seeds.ini", language_folder);
    *seeds = (SeedConfig){0};
    if (!config_read(&seeds->config, path, NULL, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!pinned(seeds, keys[i]))
            return fail(error, "its seeds.ini has no '%s' in [grammar]", keys[i]);
    return check_pin(seeds, error);
}

bool grammar_is_downloaded(const char *language_folder)
{
    SeedConfig seeds;
    Error ignored;
    bool is_there = read_pin(&seeds, language_folder, &ignored) &&
                    cache_holds(SECTION_DOWNLOADS, pinned(&seeds, "sha256"));
    seed_config_free(&seeds);
    return is_there;
}

static bool extract_rules(const Staging *staging, const void *context, Error *error)
{
    const SeedConfig *seeds = context;
    Source source = {0};
    AUTO_FREE char *root =
        locate(seeds, &source, error) ? source_unpack(&source, staging, error) : NULL;
    source_free(&source);
    AUTO_FREE char *path =
        root ? string_format("%s/%s/" RULES, root, pinned(seeds, "folder")) : NULL;
    return path && staging_copy(staging, RULES, path, error);
}

bool grammar_read_rules(const char *language_folder, Buffer *json, Error *error)
{
    SeedConfig seeds;
    bool ok = read_pin(&seeds, language_folder, error);
    AUTO_FREE char *name =
        ok ? string_format("%s_rules-%.16s", pinned(&seeds, "symbol"), pinned(&seeds, "sha256"))
           : NULL;
    AUTO_FREE char *folder =
        ok ? cache_obtain(SECTION_COMPILED, name, extract_rules, &seeds, error) : NULL;
    AUTO_FREE char *path = folder ? string_format("%s/" RULES, folder) : NULL;
    seed_config_free(&seeds);
    return path && file_read(path, RULES_SIZE_MAX, json, error);
}
