#include "worker/language/seed_config.h"

#include <fnmatch.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "worker/target/layers.h"

enum { MATCHED_SIZE_MAX = 400 };

/* In the order of their bits. */
static const char *const role_names[] = {
    "expression", "name",   "string", "body",       "clause",   "spelled",
    "opaque",     "sealed", "binds",  "parameters", "declares", "defines",
    "scope",      "closed", "class",  "arguments",  "dropped",  "trailer",
};

static const ConfigKey known_keys[] = {
    {"grammar", "package", .required = true},
    {"grammar", "version", .required = true},
    {"grammar", "sha256", .required = true},
    {"grammar", "folder", .required = true},
    {"grammar", "symbol", .required = true},
    {"files", "extensions"},
    {"files", "libraries"},
    {"files", "terminator"},
    {"files", "container"},
    {"files", "opening"},
    {"files", "closing"},
    {"nodes", NULL, .repeats = true},
    {"types", NULL, .repeats = true},
    {"shapes", NULL, .repeats = true},
    {"operators", "lazy"},
    {"operators", "arithmetic"},
    {"operators", "alike"},
    {"strings", "escaping"},
    {"trace", "setup"},
    {"trace", "note", .required = true},
    {"trace", "probe", .required = true},
    {"trace", "answer", .required = true},
    {"trace", "sample", .required = true},
    {"harness", "suite", .repeats = true},
    {"harness", "test", .repeats = true},
    {"harness", "fixture", .repeats = true},
    {"harness", "loads", .repeats = true},
    {"harness", "leading", .repeats = true},
    {"harness", "ignored", .repeats = true},
    {"harness", "checks", .repeats = true},
    {"harness", "shim", .repeats = true},
    {"harness", "sign"},
    {"harness", "only_in_tests", .repeats = true},
    {"harness", "beside"},
    {"harness", "includes"},
    {"harness", "include_folder"},
    {"harness", "flag", .repeats = true},
    {"upstream", "files", .repeats = true},
    {"upstream", "except", .repeats = true},
    {"upstream", "debian"},
    {"upstream", "sha256"},
    {"upstream", "part"},
    {"repair", NULL, .repeats = true},
    {0},
};

static uint64_t key_of(const char *parent, const char *field, const char *kind)
{
    return hash_string(hash_string(hash_string(0, parent), field), kind);
}

/* KIND, PARENT.FIELD, PARENT:KIND or PARENT.FIELD:KIND. */
static uint64_t read_selector(char *selector)
{
    if (!strpbrk(selector, ".:"))
        return key_of("", "", selector);
    char *kind = selector;
    char *field = strsep(&kind, ":");
    const char *parent = strsep(&field, ".");
    return key_of(parent, field ? field : "", kind ? kind : "");
}

static void merge_info(NodeInfo *info, NodeInfo more)
{
    info->roles |= more.roles;
    info->type = MIN(info->type, more.type);
}

static void add_selectors(SeedConfig *seeds, const char *list, NodeInfo added)
{
    char **selectors = NULL;
    strlist_split(&selectors, list, BLANKS);
    array_each (selector, selectors) {
        uint64_t key = read_selector(*selector);
        NodeInfo info = hmget(seeds->node_infos, key);
        merge_info(&info, added);
        hmput(seeds->node_infos, key, info);
    }
    strings_free(selectors);
}

static bool read_entry(SeedConfig *seeds, const ConfigEntry *entry, Error *error)
{
    if (strcmp(entry->section, "nodes") == 0) {
        size_t role = text_index(text_of(entry->key), role_names, COUNT_OF(role_names));
        if (role == COUNT_OF(role_names))
            return fail(error, "'%s' is no role of a node; docs/reference/seeds-ini.md lists them",
                        entry->key);
        add_selectors(seeds, entry->value, (NodeInfo){1U << role, OPCODE_COUNT});
    }
    bool is_type = strcmp(entry->section, "types") == 0;
    if (!is_type && strcmp(entry->section, "shapes") != 0)
        return true;
    Opcode opcode = opcode_named(text_of(entry->key));
    if (opcode == OPCODE_COUNT)
        return fail(error, "'%s' is no operation; docs/reference/languages.md lists them",
                    entry->key);
    if (is_type)
        add_selectors(seeds, entry->value, (NodeInfo){0, opcode});
    return true;
}

static void expand_newlines(char *value)
{
    for (char *found; (found = strstr(value, "\\n")); value = found) {
        *found = '\n';
        memmove(found + 1, found + 2, strlen(found + 2) + 1);
    }
}

static bool read_layers(Config *config, const char *language, Error *error)
{
    Layers layers;
    bool ok = layers_read_named(&layers, language, error) &&
              layers_read_file(&layers, "seeds.ini", known_keys, config, error);
    layers_free(&layers);
    if (ok && !config->path)
        return fail(error, "the language '%s' has no seeds.ini; see docs/reference/seeds-ini.md",
                    language);
    return ok && config_check(config, known_keys, error);
}

bool seed_config_exists(const char *language)
{
    Layers layers;
    Config config = {0};
    Error reported_later;
    bool exists = !layers_read_named(&layers, language, &reported_later) ||
                  !layers_read_file(&layers, "seeds.ini", known_keys, &config, &reported_later) ||
                  config.path;
    layers_free(&layers);
    config_free(&config);
    return exists;
}

bool seed_config_read(SeedConfig *seeds, const char *language, Error *error)
{
    *seeds = (SeedConfig){0};
    bool ok = read_layers(&seeds->config, language, error);
    hmdefault(seeds->node_infos, ((NodeInfo){0, OPCODE_COUNT}));
    array_each (entry, seeds->config.entries) {
        expand_newlines(entry->value);
        ok = ok && (read_entry(seeds, entry, error) || config_blame(&seeds->config, entry, error));
    }
    if (!ok)
        seed_config_free(seeds);
    return ok;
}

void seed_config_free(SeedConfig *seeds)
{
    config_free(&seeds->config);
    hmfree(seeds->node_infos);
    *seeds = (SeedConfig){0};
}

NodeInfo seed_config_node_info(SeedConfig *seeds, const char *parent, const char *field,
                               const char *kind)
{
    NodeInfo info = hmget(seeds->node_infos, key_of("", "", kind));
    merge_info(&info, hmget(seeds->node_infos, key_of(parent, "", kind)));
    if (field) {
        merge_info(&info, hmget(seeds->node_infos, key_of(parent, field, "")));
        merge_info(&info, hmget(seeds->node_infos, key_of(parent, field, kind)));
    }
    return info;
}

Text seed_config_text(const SeedConfig *seeds, const char *section, const char *key)
{
    const char *value = config_get(&seeds->config, section, key);
    return value ? text_of(value) : NO_TEXT;
}

bool seed_config_lists(const SeedConfig *seeds, const char *section, const char *key, Text word)
{
    array_each (entry, seeds->config.entries)
        if (config_entry_is(entry, section, key) && text_lists(text_of(entry->value), word))
            return true;
    return false;
}

bool seed_config_matches(const SeedConfig *seeds, const char *section, const char *key, Text text)
{
    char start[MATCHED_SIZE_MAX + 1] = "";
    memcpy(start, text.bytes, MIN(text.size, MATCHED_SIZE_MAX));
    array_each (entry, seeds->config.entries)
        if (config_entry_is(entry, section, key) && fnmatch(entry->value, start, FNM_NOESCAPE) == 0)
            return true;
    return false;
}
