#include "worker/add/definition.h"

#include <fnmatch.h>

#include "common/containers.h"
#include "common/shell_word.h"
#include "common/strlist.h"
#include "common/text.h"
#include "worker/target/extension.h"
#include "worker/target/installation.h"

#define ORIGIN_COMMENT "# A copy of "

const char *definition_version(const Definition *definition)
{
    const char *of_source = definition->source.version;
    if (of_source && strcmp(of_source, UNKNOWN_VERSION) != 0)
        return of_source;
    return definition->detection.version ? definition->detection.version : "unknown";
}

static void add_lines(Buffer *text, const char *key, char **values)
{
    array_each (value, values)
        buffer_printf(text, "%s = %s\n", key, *value);
}

/* Copies the values of a key of the known target, but for those that name its own files. */
static void inherit(Buffer *text, const Definition *definition, const char *section,
                    const char *key, const char *new_key)
{
    array_each (entry, definition->detection.known.config.entries)
        if (config_entry_is(entry, section, key) && !strstr(entry->value, "{build}"))
            buffer_printf(text, "%s = %s\n", new_key ? new_key : entry->key, entry->value);
}

/* The line with which a bug report runs its script. */
static void write_command(Buffer *text, const Definition *definition)
{
    buffer_add_string(text, "command = ");
    array_each (entry, definition->detection.known.config.entries)
        if (config_entry_is(entry, "run", "environment") && !strchr(entry->value, '{'))
            buffer_printf(text, "%s ", entry->value);
    const ExtensionLoader *loader = &definition->loader;
    AUTO_STRINGS char **settings = extension_loader_fill(loader, loader->environment, ".");
    AUTO_STRINGS char **loading = extension_loader_fill(loader, loader->arguments, ".");
    array_each (setting, settings) {
        Text value = text_of(*setting), name = text_split(&value, '=');
        buffer_printf(text, "%.*s=", (int)name.size, name.bytes);
        add_shell_word(text, value.bytes);
        buffer_add_byte(text, ' ');
    }
    add_shell_word(text, basename(definition->binary));
    AUTO_STRINGS char **arguments = NULL;
    strlist_extend(&arguments, definition->detection.arguments);
    strlist_extend(&arguments, definition->options->arguments);
    strlist_extend(&arguments, loading);
    const char *binary = definition->binary;
    AUTO_FREE char *prefix = string_format("%.*s..", (int)(basename(binary) - binary), binary);
    strlist_replace(arguments, "{root}", definition->options->source ? "." : prefix);
    array_each (argument, arguments) {
        buffer_add_byte(text, ' ');
        add_shell_word(text, *argument);
    }
    buffer_add_byte(text, '\n');
}

char **definition_environment(const AddOptions *options)
{
    const char *names[] = {"LD_LIBRARY_PATH", "PATH", "PKG_CONFIG_PATH"};
    char **settings = NULL;
    for (size_t i = 0; i < (options->source ? COUNT_OF(names) : 1); i++) {
        const char *value = getenv(names[i]);
        if (value && *value && !strpbrk(value, "\r\n"))
            strlist_add(&settings, "%s=%s", names[i], value);
    }
    return settings;
}

/* A file of settings keeps neither indentation nor empty lines, which a here-document needs. */
static void write_build_command(Buffer *text, const char *command)
{
    AUTO_STRINGS char **lines = NULL;
    if (fnmatch("*\n[[:space:]]*", command, 0) != 0) {
        strlist_split(&lines, command, "\r\n");
        add_lines(text, "command", lines);
        return;
    }
    strlist_add(&lines, "%s", command);
    strlist_replace(lines, "\\", "\\\\");
    strlist_replace(lines, "'", "\\'");
    strlist_replace(lines, "\r", "");
    strlist_replace(lines, "\n", "\\n");
    buffer_printf(text, "command = eval $'%s'\n", lines[0]);
}

static void write_build(Buffer *text, const Definition *definition)
{
    buffer_add_string(text, "\n[build]\n");
    if (definition->options->source) {
        write_build_command(text, definition->options->command);
        inherit(text, definition, "recognize", "sanitizer_ignore", NULL);
    }
    AUTO_STRINGS char **patterns = NULL;
    if (definition->options->source && !builds_only_extension(definition->options))
        strlist_add(&patterns, NOT_NEEDED_TO_RUN);
    else
        detect_leave_out(&patterns, definition->detection.language);
    add_lines(text, "leave_out", patterns);
    AUTO_STRINGS char **settings = definition_environment(definition->options);
    add_lines(text, "environment", settings);
}

static void write_variant(Buffer *text, const Definition *definition, VariantId variant)
{
    AUTO_BUFFER Buffer lines = {0};
    const char *name = variant_name(variant);
    /* Under any other protocol, a variant's arguments are for the driver or the harness. */
    if (definition->detection.known.protocol == PROTOCOL_LOOP)
        inherit(&lines, definition, name, "argument", NULL);
    inherit(&lines, definition, name, "environment", NULL);
    if (builds_only_extension(definition->options) && variant != VARIANT_FAST)
        buffer_add_string(&lines, "environment = LD_PRELOAD=" EXTENSION_ASAN_PRELOAD "\n");
    else if (definition->options->source && variant == VARIANT_SANITIZED)
        inherit(&lines, definition, "recognize", "sanitized_flags", "flags");
    if (lines.size > 0)
        buffer_printf(text, "\n[%s]\n%s", name, lines.data);
}

static void write_loader(Buffer *text, const ExtensionLoader *loader)
{
    static const char FOLDER[] = "{root}/" EXTENSION_FOLDER_NAME;
    AUTO_STRINGS char **arguments = extension_loader_fill(loader, loader->arguments, FOLDER);
    AUTO_STRINGS char **settings = extension_loader_fill(loader, loader->environment, FOLDER);
    add_lines(text, "argument", arguments);
    add_lines(text, "environment", settings);
}

static void write_run(Buffer *text, const Definition *definition)
{
    buffer_add_string(text, "\n# In an argument or a variable, {root} is the interpreter's prefix "
                            "or its built tree.\n[run]\n");
    add_lines(text, "argument", definition->detection.arguments);
    add_lines(text, "argument", definition->options->arguments);
    inherit(text, definition, "run", "environment", NULL);
    inherit(text, definition, "recognize", "environment", NULL);
    write_loader(text, &definition->loader);
    for (VariantId variant = 0; variant < REQUIRED_VARIANT_COUNT; variant++)
        write_variant(text, definition, variant);
}

static void write_crash_rules(Buffer *text, const Definition *definition)
{
    static const char *const RULES[] = {"ignored_frames", "abort_frames", "fatal_messages",
                                        "refused"};
    buffer_add_string(text, "\n# names = PATTERN...  # why they must not be called\n[deny]\n");
    inherit(text, definition, "deny", "names", NULL);
    inherit(text, definition, "recognize", "names", NULL);
    buffer_add_string(text, "\n[crashes]\n");
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        inherit(text, definition, "crashes", RULES[i], NULL);
    if (definition->options->source) {
        buffer_add_string(text, "needs = assertions (no -DNDEBUG)\n");
        AUTO_STRINGS char **flags = NULL;
        if (!builds_only_extension(definition->options))
            strlist_from_config(&flags, &definition->detection.known.config, "recognize",
                                "sanitized_flags", BLANKS);
        add_lines(text, "needs", flags);
    }
}

static void write_source(Buffer *text, const Custom *source, const char *tarball)
{
    buffer_printf(text, "path = %s\n", tarball);
    const char *of_git[][2] = {{"git", source->is_git ? source->origin : NULL},
                               {"ref", source->ref},
                               {"commit", source->commit}};
    for (size_t i = 0; i < COUNT_OF(of_git); i++)
        if (of_git[i][1])
            buffer_printf(text, "%s = %s\n", of_git[i][0], of_git[i][1]);
}

void definition_write(Buffer *text, const Definition *definition, const char *tarball)
{
    const Detection *detection = &definition->detection;
    buffer_add_string(text, "# Written by `specular target add`, and yours to edit.\n");
    if (detection->known.name)
        buffer_printf(text, "# It was recognized as %s, and has that target's settings.\n",
                      detection->known.name);
    buffer_printf(text, "[target]\nversion = %s\nlanguage = %s\nprotocol = loop\nbinary = %s\n",
                  definition_version(definition),
                  detection->language ? detection->language : "unknown", definition->binary);
    if (detection->known.name)
        buffer_printf(text, "release_of = %s\n", detection->known.name);
    if (definition->extension)
        buffer_printf(text, "extension = %s\n", definition->extension);
    write_command(text, definition);
    if (tarball) {
        buffer_printf(text, "\n" ORIGIN_COMMENT "%s\n[source]\n", definition->source.origin);
        write_source(text, &definition->source, tarball);
    }
    write_build(text, definition);
    write_run(text, definition);
    write_crash_rules(text, definition);
    if (config_find(&detection->known.config, "test", NULL))
        buffer_add_string(text, "\n[test]\n");
    inherit(text, definition, "test", NULL, NULL);
}

static bool sets(const char *line, const char *key)
{
    AUTO_FREE char *pattern = string_format("*([[:blank:]])%s*([[:blank:]])[=:]*", key);
    return fnmatch(pattern, line, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

void definition_update(Buffer *text, const Buffer *old, const Definition *definition,
                       const char *tarball)
{
    for (Text rest = text_of_buffer(old); rest.size > 0;) {
        AUTO_FREE char *line = text_copy(text_split(&rest, '\n'));
        if (sets(line, "version"))
            buffer_printf(text, "version = %s\n", definition_version(definition));
        else if (tarball && sets(line, "path"))
            write_source(text, &definition->source, tarball);
        else if (tarball && fnmatch(ORIGIN_COMMENT "*", line, 0) == 0)
            buffer_printf(text, ORIGIN_COMMENT "%s\n", definition->source.origin);
        else if (!tarball || !sets(line, "@(git|ref|commit)"))
            buffer_printf(text, "%s\n", line);
    }
}
