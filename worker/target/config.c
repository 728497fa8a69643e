#include "worker/target/config.h"

#include <ctype.h>
#include <string.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/target/manifest.h"
#include "worker/target/paths.h"
#include "worker/target/repository.h"

enum { SHA256_DIGITS = 64, INHERITANCE_DEPTH_MAX = 8 };

static const ConfigKey KEYS[] = {
    {"target", "inherits"},
    {"target", "version"},
    {"target", "release_of"},
    {"target", "language"},
    {"target", "protocol"},
    {"target", "command"},
    {"target", "configuration"},
    {"target", "binary"},
    {"target", "extension"},
    {"source", "debian", .repeats = true},
    {"source", "url", .repeats = true},
    {"source", "sha256"},
    {"source", "path"},
    {"source", "git"},
    {"source", "ref"},
    {"source", "commit"},
    {"build", "command", .repeats = true},
    {"build", "leave_out", .repeats = true},
    {"build", "sanitizer_ignore", .repeats = true},
    {"build", "packages", .repeats = true},
    {"build", "programs", .repeats = true},
    {"build", "environment", .repeats = true},
    {"build", "runtime_from", .repeats = true},
    {"build", "keep_probes"},
    {"run", "argument", .repeats = true},
    {"run", "optional_argument", .repeats = true},
    {"run", "environment", .repeats = true},
    {"deny", "names", .repeats = true},
    {"crashes", "ignored_frames", .repeats = true},
    {"crashes", "abort_frames", .repeats = true},
    {"crashes", "fatal_messages", .repeats = true},
    {"crashes", "needs", .repeats = true},
    {"crashes", "needs_off", .repeats = true},
    {"crashes", "needs_setup", .repeats = true},
    {"crashes", "refused", .repeats = true},
    {"report", "build", .repeats = true},
    {"allocation", "hook", .repeats = true},
    {"allocation", "link"},
    {"test", "form", .repeats = true},
    {"test", "escape", .repeats = true},
    {"test", "place"},
    {"recognize", "script"},
    {"recognize", "argument", .repeats = true},
    {"recognize", "environment", .repeats = true},
    {"recognize", "names", .repeats = true},
    {"recognize", "sanitized_flags", .repeats = true},
    {"recognize", "sanitizer_ignore", .repeats = true},
    {0},
};
/* Any of them may be inherited. */
static const char *const REQUIRED[] = {"version", "language"};
static const ConfigKey VARIANT_KEYS[] = {
    {"", "argument", .repeats = true},
    {"", "environment", .repeats = true},
    {"", "flags", .repeats = true},
    {"", "enabled"},
    {"", "note"},
    {0},
};

static bool check_setting(const char *value, Error *error)
{
    size_t name_size = strcspn(value, "= \t");
    return (name_size > 0 && value[name_size] == '=') ||
           fail(error, "write a variable as 'environment = NAME=VALUE'");
}

static bool check_sha256(const char *value, Error *error)
{
    return (strlen(value) == SHA256_DIGITS &&
            strspn(value, "0123456789abcdefABCDEF") == SHA256_DIGITS) ||
           fail(error, "a sha256 is %d hexadecimal digits, as sha256sum prints it", SHA256_DIGITS);
}

static bool check_url(const char *value, Error *error)
{
    return strstr(value, "://") || fail(error, "'%s' is no URL; for a file, use 'path'", value);
}

static bool check_denial(const char *value, Error *error)
{
    const char *reason = manifest_reason(value);
    return (reason && reason[1]) ||
           fail(error, "say why these are denied: 'names = PATTERN...  # reason'");
}

static bool check_protocol(const char *value, Error *error)
{
    Protocol protocol;
    return protocol_parse(value, &protocol, error);
}

static bool check_variant(const char *value, Error *error)
{
    VariantId variant;
    return variant_parse(value, &variant, error);
}

static bool check_yes(const char *value, Error *error)
{
    return strcasecmp(value, "yes") == 0 || fail(error, "write 'yes', or leave the line out");
}

static bool check_yes_or_no(const char *value, Error *error)
{
    return strcasecmp(value, "yes") == 0 || strcasecmp(value, "no") == 0 ||
           fail(error, "write 'yes' or 'no'");
}

static bool check_entry(const ConfigEntry *entry, Error *error)
{
    static const struct {
        const char *key;
        bool (*check)(const char *value, Error *error);
    } CHECKS[] = {
        {"environment", check_setting},  {"needs_off", check_setting},
        {"sha256", check_sha256},        {"url", check_url},
        {"names", check_denial},         {"protocol", check_protocol},
        {"runtime_from", check_variant}, {"keep_probes", check_yes},
        {"enabled", check_yes_or_no},
    };
    if (!*entry->value)
        return fail(error, "'%s' has no value", entry->key);
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++)
        if (strcmp(entry->key, CHECKS[i].key) == 0)
            return CHECKS[i].check(entry->value, error);
    return true;
}

static void drop_comment(ConfigEntry *entry)
{
    static const char *const VERBATIM[] = {
        "argument", "optional_argument", "environment", "fatal_messages", "names", "script",
        "git",      "needs_setup",       "refused"};
    if (config_entry_is(entry, "build", "command") || config_entry_is(entry, "test", NULL) ||
        config_entry_is(entry, "allocation", NULL) || config_entry_is(entry, "report", NULL))
        return;
    for (size_t i = 0; i < COUNT_OF(VERBATIM); i++)
        if (strcmp(entry->key, VERBATIM[i]) == 0)
            return;
    const char *comment = manifest_reason(entry->value);
    size_t size = comment ? (size_t)(comment - entry->value) : strlen(entry->value);
    while (size > 0 && isblank((unsigned char)entry->value[size - 1]))
        size--;
    entry->value[size] = '\0';
}

static void lower_case(char *text)
{
    for (; text && *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

/* "Lua" means lua, unless a language's folder has that very name. */
static char *read_language(const Config *config)
{
    char *name = string_copy(config_get(config, "target", "language"));
    char *folder = paths_find(PLACE_LANGUAGES, name);
    if (!folder)
        lower_case(name);
    free(folder);
    return name;
}

static bool check_entries(const Config *config, Error *error)
{
    array_each (entry, config->entries)
        if (!check_entry(entry, error))
            return config_blame(config, entry, error);
    for (size_t i = 0; i < COUNT_OF(REQUIRED); i++)
        if (!config_find(config, "target", REQUIRED[i]))
            return fail(error, "%s: [target] needs the key '%s'", config->path, REQUIRED[i]);
    CrashRules rules = {0};
    bool ok = crash_rules_read(&rules, config, error);
    crash_rules_free(&rules);
    return ok;
}

static char *find_base(const TargetConfig *target, const Config *config, Error *error)
{
    const ConfigEntry *entry = config_find(config, "target", "inherits");
    char *folder = paths_find_base(arrlast(target->folders), entry->value);
    if (!folder)
        fail(error, "there is no other target '%s' to inherit from", entry->value);
    else if (strlist_contain(target->folders, folder))
        fail(error, "'%s' inherits from this target in turn", entry->value);
    else if (arrlen(target->folders) == INHERITANCE_DEPTH_MAX)
        fail(error, "more than %d targets inherit from each other", INHERITANCE_DEPTH_MAX);
    else
        return folder;
    free(folder);
    config_blame(config, entry, error);
    return NULL;
}

/* Lays the folder's target.ini over those that it inherits from. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_layers(TargetConfig *target, const char *folder, const ConfigKey *keys,
                        Error *error)
{
    Config own;
    AUTO_FREE char *path = string_format("%s/target.ini", folder);
    strlist_add(&target->folders, "%s", folder);
    if (!config_read(&own, path, keys, error))
        return false;
    array_each (entry, own.entries)
        drop_comment(entry);
    if (!config_find(&own, "target", "inherits")) {
        array_each (entry, own.entries)
            entry->path = string_copy(path);
        target->config = own;
        return true;
    }
    AUTO_FREE char *base = find_base(target, &own, error);
    bool ok = base && read_layers(target, base, keys, error);
    if (ok && config_find(&own, "source", NULL))
        config_remove(&target->config, "source", NULL);
    if (ok && config_find(&own, "report", NULL))
        config_remove(&target->config, "report", NULL);
    if (ok)
        config_merge(&target->config, &own, keys);
    free(target->config.path);
    target->config.path = string_copy(path);
    config_free(&own);
    return ok;
}

/* A relative one starts from the folder of the file that gives it. */
static char *read_path(const TargetConfig *target, const char *section, const char *key)
{
    const ConfigEntry *entry = config_find(&target->config, section, key);
    if (!entry)
        return NULL;
    int folder = entry->value[0] == '/' ? 0 : (int)(basename(entry->path) - entry->path);
    return string_format("%.*s%s", folder, entry->path, entry->value);
}

static bool read_repository(TargetConfig *target, Error *error)
{
    const Config *config = &target->config;
    Source *source = &target->source;
    const char *origin = config_get(config, "source", "git");
    source->repository = origin && origin_is_remote(origin) ? string_copy(origin)
                                                            : read_path(target, "source", "git");
    source->ref = config_copy(config, "source", "ref");
    source->commit = config_copy(config, "source", "commit");
    if (!origin && (source->ref || source->commit))
        return fail(error, "%s: 'ref' and 'commit' in [source] go with 'git'", config->path);
    if (source->commit && !commit_is_hash(source->commit))
        return fail(error, "%s: 'commit' in [source] must be a whole hash, not '%s'", config->path,
                    source->commit);
    return !origin || source->path || source->sha256 ||
           fail(error,
                "%s: 'git' in [source] only says where a 'path' or a download came from; to take "
                "a copy of it, use: specular target build %s --source URL",
                config->path, target->name);
}

static bool read_source(TargetConfig *target, Error *error)
{
    const Config *config = &target->config;
    Source *source = &target->source;
    array_each (entry, config->entries)
        if (config_entry_is(entry, "source", "debian") || config_entry_is(entry, "source", "url"))
            strlist_add(&source->locations, "%s", entry->value);
    source->path = read_path(target, "source", "path");
    const char *sha256 = config_get(config, "source", "sha256");
    if (source->path && (sha256 || source->locations))
        return fail(error, "%s: [source] takes a 'path' or a download, not both", config->path);
    if (!sha256 != !source->locations)
        return fail(error, "%s: a download in [source] needs a 'url' and its 'sha256'",
                    config->path);
    source->sha256 = config_copy(config, "source", "sha256");
    lower_case(source->sha256);
    return read_repository(target, error);
}

static bool read_build_command(TargetConfig *target, Error *error)
{
    const Config *config = &target->config;
    const char *binary = config_get(config, "target", "binary");
    const char *module = config_get(config, "target", "extension");
    if (!binary || (binary[0] == '/' && (!module || module[0] == '/')))
        fail(error, "a build command needs 'binary = PATH' in [target], a path within the source");
    else if (config_find(config, "target", "protocol") && target->protocol != PROTOCOL_LOOP)
        fail(error, "a build command goes with 'protocol = loop'; any other needs a recipe.sh");
    else if (!target->source.path && !target->source.sha256)
        fail(error, "a build command needs a [source]");
    else {
        char **lines = NULL;
        strlist_from_config(&lines, config, "build", "command", "");
        target->build_command = strlist_join(lines, "\n");
        target->built_binary = string_copy(binary);
        target->protocol = PROTOCOL_LOOP;
        strings_free(lines);
        return true;
    }
    return config_blame(config, config_find(config, "build", "command"), error);
}

static bool check_variant_settings(const TargetConfig *target, Error *error)
{
    const Config *config = &target->config;
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++) {
        const char *name = variant_name(variant);
        const ConfigEntry *entry = config_find(config, name, "enabled");
        bool is_optional = VARIANTS[variant].base;
        if (entry && !is_optional)
            fail(error, "every target has the %s variant", name);
        else if (variant == VARIANT_MSAN && target->protocol != PROTOCOL_DRIVER &&
                 variant_is_enabled(variant, config))
            fail(error, "only a target with a driver can have the %s variant", name);
        else if (!is_optional && !target->build_command &&
                 (entry = config_find(config, name, "flags")))
            fail(error, "only a target with a 'command' in [build] takes compiler flags");
        else
            continue;
        return config_blame(config, entry, error);
    }
    return true;
}

static bool read_extension(TargetConfig *target, Error *error)
{
    const ConfigEntry *entry = config_find(&target->config, "target", "extension");
    if (!entry)
        return true;
    target->extension_module = target->build_command ? string_copy(entry->value)
                                                     : read_path(target, "target", "extension");
    if (target->protocol == PROTOCOL_LOOP)
        return true;
    fail(error, "an extension goes with 'protocol = loop'");
    return config_blame(&target->config, entry, error);
}

static bool read_interpreter(TargetConfig *target, Error *error)
{
    const Config *config = &target->config;
    const char *protocol = config_get(config, "target", "protocol");
    if (protocol && !protocol_parse(protocol, &target->protocol, error))
        return false;
    if (!config_find(config, "build", "command"))
        target->prebuilt_binary = read_path(target, "target", "binary");
    else if (!read_build_command(target, error))
        return false;
    const ConfigEntry *option = config_find(config, "run", "optional_argument");
    if (option && !target->prebuilt_binary) {
        fail(error, "only a ready binary may lack an argument; write 'argument'");
        return config_blame(config, option, error);
    }
    if (target->prebuilt_binary && target->protocol == PROTOCOL_DRIVER)
        fail(error, "a ready binary has no driver; add 'protocol = reprl', 'lines' or 'loop'");
    else if (target->prebuilt_binary && (target->source.path || target->source.sha256))
        fail(error, "a target has a ready binary or a [source], not both");
    else
        return true;
    return config_blame(config, config_find(config, "target", "binary"), error);
}

bool target_config_read(TargetConfig *target, const char *name, const char *folder, Error *error)
{
    *target = (TargetConfig){.name = name_without_version(name)};
    ConfigKey *keys = keys_with_variants(KEYS, VARIANT_KEYS);
    bool ok = read_layers(target, folder, keys, error) && check_entries(&target->config, error) &&
              read_source(target, error) && read_interpreter(target, error) &&
              read_extension(target, error) && check_variant_settings(target, error);
    arrfree(keys);
    if (!ok) {
        target_config_free(target);
        return false;
    }
    target->version = string_copy(config_get(&target->config, "target", "version"));
    target->language = read_language(&target->config);
    strlist_from_config(&target->environment, &target->config, "build", "environment", "");
    return true;
}

const char *target_folder_with(const TargetConfig *target, const char *file)
{
    array_each (folder, target->folders)
        if (path_exists("%s/%s", *folder, file))
            return *folder;
    return target->folders[0];
}

char *target_file(const TargetConfig *target, const char *file)
{
    return string_format("%s/%s", target_folder_with(target, file), file);
}

const char *target_family(const TargetConfig *target)
{
    return basename(arrlast(target->folders));
}

void source_free(Source *source)
{
    free(source->repository);
    free(source->ref);
    free(source->commit);
    free(source->path);
    free(source->sha256);
    strings_free(source->locations);
    *source = (Source){0};
}

void target_config_free(TargetConfig *target)
{
    free(target->name);
    strings_free(target->folders);
    free(target->version);
    free(target->language);
    config_free(&target->config);
    source_free(&target->source);
    free(target->prebuilt_binary);
    free(target->build_command);
    free(target->built_binary);
    free(target->extension_module);
    strings_free(target->environment);
    *target = (TargetConfig){0};
}
