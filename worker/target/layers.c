#include "worker/target/layers.h"

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/target/build.h"
#include "worker/target/paths.h"
#include "worker/target/prelude_edit.h"

#define LANGUAGE_FILE "language.ini"
#define SEEDS_FILE "seeds.ini"
#define REWRITES_FILE "rewrites.ini"

enum { SOURCE_SIZE_MAX = 1024 * 1024 };

/* These add to what is inherited. Any other key replaces it. */
static const ConfigKey LISTS[] = {
    {"forms", .repeats = true},    {"operators", .repeats = true},
    {"errors", .repeats = true},   {"prelude", .repeats = true},
    {"repair", .repeats = true},   {"differences", .repeats = true},
    {"rewrites", .repeats = true}, {0},
};

static bool is_dialect(const char *path)
{
    return strcmp(basename(path), DIALECT_FILE) == 0;
}

static char *path_beside(const char *path, const char *name)
{
    return string_format("%.*s%s", (int)(basename(path) - path), path, name);
}

/* A folder on $SPECULAR_PATH may inherit from the shipped one that it hides. */
static char *find_parent(const char *child, const char *name, Error *error)
{
    bool is_target = is_dialect(child);
    Error unshipped;
    AUTO_FREE char *first = paths_find(is_target ? PLACE_TARGETS : PLACE_LANGUAGES, name);
    AUTO_FREE char *shipped =
        paths_shipped(is_target ? "deploy/targets" : "worker/languages", &unshipped);
    AUTO_FREE char *path = first ? string_format("%s/%s", first, basename(child)) : NULL;
    if (path && strcmp(path, child) != 0 && file_exists(path))
        return string_copy(path);
    if (path && shipped && path_exists("%s/%s/%s", shipped, name, basename(child)))
        return string_format("%s/%s/%s", shipped, name, basename(child));
    if (is_target)
        fail(error,
             "a dialect inherits from another target's, and '%s' is no other target with one",
             name);
    else if (paths_check_language(name, error))
        fail(error, "a language cannot inherit from itself");
    return NULL;
}

static bool drop_forms(Config *merged, const ConfigEntry *without, Error *error)
{
    if (strcmp(without->key, "form") != 0 || !*without->value)
        return fail(error, "[without] takes lines 'form = TEXT'");
    size_t count = arrlenu(merged->entries);
    for (size_t i = count; i-- > 0;)
        if (config_entry_is(&merged->entries[i], "forms", NULL) &&
            strstr(merged->entries[i].value, without->value))
            config_remove_at(merged, i);
    return arrlenu(merged->entries) < count ||
           fail(error, "no inherited form has the text '%s'", without->value);
}

/* A rewrite is several lines, so no key can be emptied by itself. */
static bool drop_rewrites(Config *merged, const Config *layer, Error *error)
{
    array_each (entry, layer->entries) {
        if (*entry->value || !config_entry_is(entry, "rewrites", NULL))
            continue;
        if (strcmp(entry->key, "find") != 0) {
            fail(error, "'%s' lacks its text; {nothing} stands for none", entry->key);
            return config_blame(layer, entry, error);
        }
        config_remove(merged, entry->section, NULL);
    }
    return true;
}

static bool merge(Config *merged, Config *layer, Error *error)
{
    if (!drop_rewrites(merged, layer, error))
        return false;
    array_each (entry, layer->entries)
        if (config_entry_is(entry, "without", NULL) && !drop_forms(merged, entry, error))
            return config_blame(layer, entry, error);
    if (config_find(layer, "language", "prelude"))
        config_remove(merged, "prelude", NULL);
    config_remove(layer, "without", NULL);
    config_remove(layer, "language", "inherits");
    config_merge(merged, layer, LISTS);
    return true;
}

static bool merge_rewrites(Config *merged, const char *language_file, Error *error)
{
    static const ConfigKey keys[] = {{"rewrites", .repeats = true}, {0}};
    AUTO_FREE char *path = path_beside(language_file, REWRITES_FILE);
    Config rewrites;
    if (is_dialect(language_file) || !file_exists(path))
        return true;
    bool ok = config_read(&rewrites, path, keys, error) && merge(merged, &rewrites, error);
    config_free(&rewrites);
    return ok;
}

static bool add_layer(Layers *layers, const char *path, char ***heirs, Error *error);

/* NOLINTNEXTLINE(misc-no-recursion): no file is read twice. */
static bool add_parent(Layers *layers, const Config *child, char ***heirs, Error *error)
{
    const ConfigEntry *inherits = config_find(child, "language", "inherits");
    if (!inherits)
        return true;
    array_each (entry, child->entries) {
        if (entry != inherits && config_entry_is(entry, "language", "inherits")) {
            fail(error, "'inherits' was already given on line %d", inherits->line);
            return config_blame(child, entry, error);
        }
    }
    strlist_add(heirs, "%s", child->path);
    AUTO_FREE char *parent = find_parent(child->path, inherits->value, error);
    if (parent && !strlist_contain(*heirs, parent))
        return add_layer(layers, parent, heirs, error);
    if (parent)
        fail(error, "'%s' inherits from this file in its turn", inherits->value);
    return config_blame(child, inherits, error);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool add_layer(Layers *layers, const char *path, char ***heirs, Error *error)
{
    Config layer;
    bool ok = config_read(&layer, path, NULL, error) && add_parent(layers, &layer, heirs, error) &&
              merge(&layers->config, &layer, error) && merge_rewrites(&layers->config, path, error);
    strlist_add(&layers->paths, "%s", path);
    config_free(&layer);
    return ok;
}

bool layers_read(Layers *layers, const char *language_folder, const char *dialect, Error *error)
{
    *layers = (Layers){.config.path = string_format("%s/" LANGUAGE_FILE, language_folder)};
    AUTO_STRINGS char **heirs = NULL;
    return add_layer(layers, layers->config.path, &heirs, error) &&
           (!dialect || !file_exists(dialect) || add_layer(layers, dialect, &heirs, error));
}

bool layers_read_named(Layers *layers, const char *language, Error *error)
{
    *layers = (Layers){0};
    AUTO_FREE char *folder = paths_find(PLACE_LANGUAGES, language);
    return paths_check_language(language, error) && layers_read(layers, folder, NULL, error);
}

static ptrdiff_t count_layers(const char *language)
{
    Layers layers;
    Error reported_by_the_build;
    layers_read_named(&layers, language, &reported_by_the_build);
    ptrdiff_t count = arrlen(layers.paths);
    layers_free(&layers);
    return count;
}

static int compare_languages(const void *left, const void *right)
{
    const char *one = *(char *const *)left, *other = *(char *const *)right;
    ptrdiff_t deeper = count_layers(other) - count_layers(one);
    return deeper ? (int)deeper : strcmp(one, other);
}

char **layers_list_languages(void)
{
    char **names = NULL;
    paths_list(PLACE_LANGUAGES, &names);
    if (names)
        qsort(names, arrlenu(names), sizeof *names, compare_languages);
    return names;
}

void layers_free(Layers *layers)
{
    strings_free(layers->paths);
    config_free(&layers->config);
    *layers = (Layers){0};
}

/* Reads the file that an entry names, which lies beside the entry's own. */
static bool read_named(const Layers *layers, const ConfigEntry *entry, Buffer *text, Error *error)
{
    AUTO_FREE char *path = path_beside(entry->path, entry->value);
    return file_read_source(path, SOURCE_SIZE_MAX, text, error) ||
           config_blame(&layers->config, entry, error);
}

bool layers_read_prelude(const Layers *layers, Buffer *prelude, Error *error)
{
    const Config *config = &layers->config;
    const ConfigEntry *whole = config_find(config, "language", "prelude");
    const char *header = config_get(config, "glue", "header");
    if (whole && !read_named(layers, whole, prelude, error))
        return false;
    array_each (entry, config->entries) {
        AUTO_BUFFER Buffer part = {0};
        if (!config_entry_is(entry, "prelude", NULL))
            continue;
        if (!read_named(layers, entry, &part, error))
            return false;
        if (!prelude_edit(prelude, entry->key, text_of_buffer(&part), header ? header : "", error))
            return config_blame(config, entry, error);
    }
    return true;
}

bool layers_read_file(const Layers *layers, const char *name, const ConfigKey *keys, Config *config,
                      Error *error)
{
    *config = (Config){0};
    array_each (layer, layers->paths) {
        AUTO_FREE char *path = path_beside(*layer, name);
        Config own;
        if (is_dialect(*layer) || !file_exists(path))
            continue;
        if (!config_read(&own, path, NULL, error)) {
            config_free(config);
            return false;
        }
        free(config->path);
        config->path = string_copy(path);
        config_merge(config, &own, keys);
        config_free(&own);
    }
    return true;
}

typedef struct {
    char *name;
    Buffer text;
} MergedFile;

static Buffer *add_file(MergedFile **files, const char *stem, const char *extension)
{
    arrput(*files, (MergedFile){string_format("%s.%s", stem, extension)});
    return &arrlast(*files).text;
}

static void free_files(MergedFile *files)
{
    array_each (file, files) {
        free(file->name);
        buffer_free(&file->text);
    }
    arrfree(files);
}

static void write_config(const Config *config, const char *extension, Buffer *text)
{
    const char *section = "";
    array_each (entry, config->entries) {
        if (config_entry_is(entry, "prelude", NULL))
            continue;
        if (strcmp(entry->section, section) != 0)
            buffer_printf(text, "[%s]\n", section = entry->section);
        if (config_entry_is(entry, "language", "prelude"))
            buffer_printf(text, "prelude = prelude.%s\n", extension);
        else if (config_entry_is(entry, "outcome", "printer") && *entry->value)
            buffer_printf(text, "printer = outcome.%s\n", extension);
        else if (config_entry_is(entry, "wrapper", "file"))
            buffer_printf(text, "file = wrapper.%s\n", extension);
        else
            buffer_printf(text, "%s = %s\n", entry->key, entry->value);
    }
}

/* The highest layer's, which has another extension if a layer above it has changed that. */
static bool merge_loop(const Layers *layers, const char *extension, MergedFile **files,
                       Error *error)
{
    for (size_t i = arrlenu(layers->paths); i-- > 0;) {
        AUTO_FREE char *start = path_beside(layers->paths[i], "loop.");
        AUTO_STRINGS char **loops = paths_like(start, "*");
        if (loops)
            return file_read(loops[0], SOURCE_SIZE_MAX, add_file(files, "loop", extension), error);
    }
    return true;
}

static bool merge_outcome(const Layers *layers, const char *extension, MergedFile **files,
                          Error *error)
{
    Config outcome;
    if (!layers_read_file(layers, OUTCOME_FILE, LISTS, &outcome, error))
        return false;
    const ConfigEntry *printer = config_find(&outcome, "outcome", "printer");
    if (outcome.path)
        write_config(&outcome, extension, add_file(files, "outcome", "ini"));
    bool ok = !printer || !*printer->value ||
              read_named(layers, printer, add_file(files, "outcome", extension), error);
    config_free(&outcome);
    return ok;
}

static bool merge_files(const Layers *layers, MergedFile **files, Error *error)
{
    const char *extension = config_get(&layers->config, "language", "extension");
    const ConfigEntry *wrapper = config_find(&layers->config, "wrapper", "file");
    Config seeds;
    if (!layers_read_file(layers, SEEDS_FILE, LISTS, &seeds, error))
        return false;
    write_config(&seeds, extension, add_file(files, "seeds", "ini"));
    config_free(&seeds);
    write_config(&layers->config, extension, add_file(files, "language", "ini"));
    return layers_read_prelude(layers, add_file(files, "prelude", extension), error) &&
           (!wrapper ||
            read_named(layers, wrapper, add_file(files, "wrapper", extension), error)) &&
           merge_outcome(layers, extension, files, error) &&
           merge_loop(layers, extension, files, error);
}

bool layers_hash(const Layers *layers, uint64_t *hash, Error *error)
{
    MergedFile *files = NULL;
    bool ok = merge_files(layers, &files, error);
    array_each (file, files)
        *hash = hash_string(*hash, file->name) + hash_text(text_of_buffer(&file->text));
    free_files(files);
    return ok;
}

bool layers_write(const Layers *layers, const char *folder, Error *error)
{
    MergedFile *files = NULL;
    bool ok = merge_files(layers, &files, error) && folder_make(folder, error);
    array_each (file, files) {
        AUTO_FREE char *path = string_format("%s/%s", folder, file->name);
        ok = ok && file_write(path, buffer_string(&file->text), file->text.size, 0644, error);
    }
    free_files(files);
    return ok;
}
