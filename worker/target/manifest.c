#include "worker/target/manifest.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "proto/messages.h"
#include "worker/target/extension.h"
#include "worker/target/installation.h"
#include "worker/target/instructions.h"
#include "worker/target/paths.h"
#include "worker/target/preload.h"

/* Format 1 has no deferred variants. */
enum { OLDEST_FORMAT = 1, FORMAT = 2 };

static const char *const PROTOCOLS[] = {[PROTOCOL_DRIVER] = "driver",
                                        [PROTOCOL_REPRL] = "reprl",
                                        [PROTOCOL_LINES] = "lines",
                                        [PROTOCOL_LOOP] = "loop"};

static const ConfigKey KEYS[] = {
    {"build", "format", .required = true},
    {"build", "target", .required = true},
    {"build", "version", .required = true},
    {"build", "language", .required = true},
    {"build", "extension", .required = true},
    {"build", "recipe", .required = true},
    {"build", "command", .required = true},
    {"build", "protocol", .required = true},
    {"build", "commit"},
    {"build", "inputs"},
    {"build", "packaged"},
    {"edges", "count", .required = true},
    {"run", .repeats = true},
    {"deny", .repeats = true},
    {"crashes", .repeats = true},
    {"allocation", .repeats = true},
    {"instructions", .repeats = true},
    {0},
};
static const ConfigKey VARIANT_KEYS[] = {{"", .repeats = true}, {0}};

bool protocol_parse(const char *name, Protocol *protocol, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(PROTOCOLS); i++) {
        if (strcasecmp(name, PROTOCOLS[i]) == 0) {
            *protocol = (Protocol)i;
            return true;
        }
    }
    return fail(error, "unknown protocol '%s'; use 'loop', 'driver', 'reprl' or 'lines'", name);
}

const char *manifest_reason(const char *line)
{
    for (const char *mark = line; (mark = strchr(mark, '#')); mark++)
        if (mark > line && isblank((unsigned char)mark[-1]))
            return mark;
    return NULL;
}

static void copy_section(Buffer *text, const Config *config, const char *section)
{
    if (config_find(config, section, NULL))
        buffer_printf(text, "\n[%s]\n", section);
    array_each (entry, config->entries)
        if (config_entry_is(entry, section, NULL))
            buffer_printf(text, "%s = %s\n", entry->key, entry->value);
}

void manifest_write(Buffer *text, const TargetConfig *target, const char *extension,
                    const char *recipe, char **options)
{
    const char *command = config_get(&target->config, "target", "command");
    buffer_printf(text, "[build]\nformat = %d\n", FORMAT);
    buffer_printf(text, "target = %s\n", target->name);
    buffer_printf(text, "version = %s\n", target->version);
    if (target->source.commit)
        buffer_printf(text, "commit = %s\n", target->source.commit);
    buffer_printf(text, "language = %s\n", target->language);
    buffer_printf(text, "extension = %s\n", extension);
    buffer_printf(text, "recipe = %s\n", recipe);
    if (extension_is_built_alone(target))
        buffer_add_string(text, "packaged = yes\n");
    buffer_printf(text, "command = %s", command ? command : target_family(target));
    array_each (option, options)
        buffer_printf(text, " %s", *option);
    buffer_printf(text, "\nprotocol = %s\n", PROTOCOLS[target->protocol]);
    ConfigKey *keys = keys_with_variants(KEYS, VARIANT_KEYS);
    for (const ConfigKey *key = keys; key->section; key++)
        if (!key->key)
            copy_section(text, &target->config, key->section);
    arrfree(keys);
    array_each (option, options)
        buffer_printf(text, "\n[run]\nargument = %s\n", *option);
    instructions_write(text, target);
}

void manifest_defer(Buffer *text, VariantId variant, uint64_t inputs)
{
    buffer_printf(text, "\n[%s]\ninputs = %016" PRIx64 "\n", variant_name(variant), inputs);
}

void manifest_finish(Buffer *text, const char *inputs, uint32_t edge_count)
{
    buffer_printf(text, "\n[build]\ninputs = %s\n", inputs);
    buffer_printf(text, "\n[edges]\ncount = %" PRIu32 "\n", edge_count);
}

static void read_variant(Build *build, VariantId variant, const Config *config)
{
    Variant *binary = &build->variants[variant];
    /* A loop that has a binary for each variant always defers this one. */
    bool has_own = build->protocol == PROTOCOL_DRIVER ||
                   config_get(config, variant_name(VARIANT_STOCK), "inputs");
    const char *base = VARIANTS[variant].base;
    binary->file = string_copy(has_own || base ? variant_name(variant) : SOLE_BINARY);
    binary->is_packaged = !has_own || config_find(config, "build", "packaged");
    const char *inputs = config_get(config, variant_name(variant), "inputs");
    binary->inputs = inputs && name_is_valid(inputs) ? string_copy(inputs) : NULL;
    const char *sections[] = {"run", base ? base : "", variant_name(variant)};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        strlist_from_config(&binary->arguments, config, sections[i], "argument", "");
        strlist_from_config(&binary->environment, config, sections[i], "environment", "");
    }
    strlist_from_config(&binary->own_flags, config, variant_name(variant), "flags", "");
    binary->note = config_copy(config, variant_name(variant), "note");
    if (build->protocol != PROTOCOL_LOOP)
        return;
    char *folder = inputs ? string_format("{build}/" VARIANTS_FOLDER "/%s", variant_name(variant))
                          : string_copy("{build}");
    installation_locate(binary, folder);
    free(folder);
    if (variant_has_driver(variant))
        preload_add_loop(binary, variant, build->extension);
}

static void read_deny_list(Build *build, const Config *config)
{
    array_each (entry, config->entries) {
        const char *reason = manifest_reason(entry->value);
        if (reason && config_entry_is(entry, "deny", "names")) {
            char *patterns = string_copy_part(entry->value, (size_t)(reason - entry->value));
            strlist_split(&build->deny, patterns, BLANKS);
            free(patterns);
        }
    }
}

static bool read_config(Build *build, const Config *config, Error *error)
{
    long format = strtol(config_get(config, "build", "format"), NULL, 10);
    if (format < OLDEST_FORMAT || format > FORMAT)
        return fail(error, "%s is from another version of Specular", config->path);
    if (!protocol_parse(config_get(config, "build", "protocol"), &build->protocol, error))
        return false;
    build->inputs = config_copy(config, "build", "inputs");
    build->commit = config_copy(config, "build", "commit");
    build->target = string_copy(config_get(config, "build", "target"));
    build->version = string_copy(config_get(config, "build", "version"));
    build->language = string_copy(config_get(config, "build", "language"));
    build->extension = string_copy(config_get(config, "build", "extension"));
    build->recipe = string_copy(config_get(config, "build", "recipe"));
    build->command = string_copy(config_get(config, "build", "command"));
    build->edge_count = (uint32_t)strtoul(config_get(config, "edges", "count"), NULL, 10);
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++)
        read_variant(build, variant, config);
    read_deny_list(build, config);
    strlist_from_config(&build->allocation_hook, config, "allocation", "hook", "");
    build->allocation_link = config_copy(config, "allocation", "link");
    strlist_from_config(&build->instructions.source, config, "instructions", "source", "");
    strlist_from_config(&build->instructions.flags, config, "instructions", "flags", BLANKS);
    strlist_from_config(&build->instructions.build, config, "instructions", "build", "");
    return crash_rules_read(&build->crash_rules, config, error);
}

bool manifest_read(Build *build, const char *path, Error *error)
{
    Config config;
    ConfigKey *keys = keys_with_variants(KEYS, VARIANT_KEYS);
    bool is_read = config_read(&config, path, keys, error);
    arrfree(keys);
    if (!is_read)
        return false;
    bool ok = read_config(build, &config, error);
    config_free(&config);
    return ok;
}
