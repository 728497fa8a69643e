#include "worker/language/grammar.h"

#include <dlfcn.h>

#include "common/containers.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/target/source.h"
#include "worker/target/tool.h"
#include "worker/target/toolchain.h"

#define LIBRARY "grammar.so"

static const char *pinned(const Guide *guide, const char *key)
{
    return config_get(&guide->config, "grammar", key);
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
            words_add(&environment, "%s=%s", passed[i], value);
    }
    char *registry = tool_ask("npm config get registry", NULL, environment);
    strings_free(environment);
    return registry;
}

static bool locate(const Guide *guide, Source *source, Error *error)
{
    source->sha256 = string_copy(pinned(guide, "sha256"));
    if (cache_holds(SHELF_DOWNLOADS, source->sha256))
        return true;
    char *registry = find_registry();
    bool ok = registry && strstr(registry, "://");
    if (ok) {
        const char *package = pinned(guide, "package");
        const char *slash = strchr(package, '/');
        words_add(&source->locations, "%s%s%s/-/%s-%s.tgz", registry,
                  registry[strlen(registry) - 1] == '/' ? "" : "/", package,
                  slash ? slash + 1 : package, pinned(guide, "version"));
    }
    free(registry);
    return ok || fail(error, "it comes from the npm registry: install npm, or set "
                             "SPECULAR_NPM_REGISTRY to the registry's URL");
}

static bool compile(const Draft *draft, const void *context, Error *error)
{
    const Guide *guide = context;
    Source source = {0};
    char *root = locate(guide, &source, error) ? source_unpack(&source, draft, error) : NULL;
    source_free(&source);
    if (!root)
        return false;
    log_line(LOG_PROGRESS, "compiling the grammar %s", pinned(guide, "package"));
    char *folder = string_format("%s/%s", root, pinned(guide, "folder"));
    Tool compiler = {.folder = folder, .activity = "compiling the grammar"};
    /* Nearly all of it is tables, and optimizing the rest takes minutes. */
    words_split(&compiler.arguments, COMPILER " -O0 -w -shared -fPIC -I. parser.c", BLANKS);
    if (path_exists("%s/scanner.c", folder))
        words_add(&compiler.arguments, "scanner.c");
    words_add(&compiler.arguments, "-o%s/" LIBRARY, draft->folder);
    bool ok = tool_run(&compiler, draft, error);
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

static bool check_pin(const Guide *guide, Error *error)
{
    enum { DIGITS = 64 };
    const ConfigEntry *pin = config_find(&guide->config, "grammar", "sha256");
    if (strlen(pin->value) == DIGITS && strspn(pin->value, "0123456789abcdefABCDEF") == DIGITS)
        return true;
    fail(error, "write 'sha256' as %d hexadecimal digits, and nothing else", DIGITS);
    return config_blame(&guide->config, pin, error);
}

const struct TSLanguage *grammar_load(const Guide *guide, Error *error)
{
    if (!check_pin(guide, error))
        return NULL;
    char *name = string_format("%s-%.16s", pinned(guide, "symbol"), pinned(guide, "sha256"));
    char *folder = cache_obtain(SHELF_COMPILED, name, compile, guide, error);
    const struct TSLanguage *language =
        folder ? load(folder, pinned(guide, "symbol"), error) : NULL;
    if (!language)
        fail_within(error, "cannot get the grammar %s", pinned(guide, "package"));
    free(folder);
    free(name);
    return language;
}
