#include "common/config.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/suggest.h"

enum { FILE_SIZE_MAX = 1024 * 1024, LINE_SIZE_MAX = 8192 };

typedef struct {
    Config *config;
    const char *rest;
    int line;
    bool line_too_long;
} Reader;

#ifdef INI_DIALECT_IS_FIXED
_Static_assert(INI_MAX_LINE == LINE_SIZE_MAX, "deploy/setup/conda-library must agree");
#else
/* Debian's inih takes its options in globals. */
__attribute__((constructor)) static void set_dialect(void)
{
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = LINE_SIZE_MAX;
}
#endif

/* What is pasted from a web page has no-break spaces. After a quote, one may be meant. */
static void copy_with_plain_spaces(char *to, const char *from, size_t length)
{
    static const char no_break[] = "\xc2\xa0";
    const char *quote = from + strcspn(from, "'\"\r\n");
    for (const char *end = from + length; from < end;) {
        bool is_space = from < quote && strncmp(from, no_break, strlen(no_break)) == 0;
        *to++ = (char)(is_space ? ' ' : *from);
        from += is_space ? strlen(no_break) : 1;
    }
    *to = '\0';
}

static char *next_line(char *line, int size, void *context)
{
    Reader *reader = context;
    if (!*reader->rest)
        return NULL;
    size_t length = strcspn(reader->rest, "\r\n");
    reader->line++;
    if (length + 2 > (size_t)size) {
        reader->line_too_long = true;
        return NULL;
    }
    copy_with_plain_spaces(line, reader->rest, length);
    reader->rest += length;
    reader->rest += *reader->rest == '\r';
    reader->rest += *reader->rest == '\n';
    return line;
}

static char *lower_case_word(const char *word)
{
    word += strspn(word, " \t");
    size_t length = strlen(word);
    while (length > 0 && isblank((unsigned char)word[length - 1]))
        length--;
    char *copy = string_copy_part(word, length);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}

static int add_entry(void *context, const char *section, const char *key, const char *value)
{
    Reader *reader = context;
    ConfigEntry entry = {lower_case_word(section), lower_case_word(key), string_copy(value),
                         reader->line};
    arrput(reader->config->entries, entry);
    return true;
}

static bool parse(Config *config, const Buffer *text, Error *error)
{
    Reader reader = {.config = config, .rest = buffer_string(text)};
    int bad_line = ini_parse_stream(next_line, &reader, add_entry, &reader);
    if (bad_line != 0)
        return fail(error, "%s:%d: expected '[section]' or 'key = value'", config->path, bad_line);
    if (reader.line_too_long)
        return fail(error, "%s:%d: the line is longer than %d bytes", config->path, reader.line,
                    LINE_SIZE_MAX - 2);
    return true;
}

static bool fail_unknown(const ConfigEntry *entry, const ConfigKey *known, Error *error)
{
    Suggestion section = {.typed = entry->section};
    Suggestion key = {.typed = entry->key};
    const char *home = NULL;
    for (; known->section; known++) {
        suggestion_offer(&section, known->section);
        if (known->key && strcmp(known->section, entry->section) == 0)
            suggestion_offer(&key, known->key);
        else if (known->key && strcmp(known->key, entry->key) == 0)
            home = known->section;
    }
    if (home && (key.nearest || !*entry->section))
        return fail(error, "the key '%s' belongs under [%s]", entry->key, home);
    if (key.nearest)
        return fail(error, "unknown key '%s' in [%s]; did you mean '%s'?", entry->key,
                    entry->section, key.nearest);
    return fail(error, "unknown section [%s]; did you mean [%s]?", entry->section, section.nearest);
}

/* The list's closing {0} if the entry has none of its keys. */
static const ConfigKey *find_key(const ConfigKey *keys, const ConfigEntry *entry)
{
    while (keys->section && !config_entry_is(entry, keys->section, keys->key))
        keys++;
    return keys;
}

static bool check_entry(const Config *config, const ConfigEntry *entry, const ConfigKey *known,
                        Error *error)
{
    const ConfigKey *match = find_key(known, entry);
    if (!match->section)
        return fail_unknown(entry, known, error);
    const ConfigEntry *first = config_find(config, entry->section, entry->key);
    if (first != entry && !match->repeats)
        return fail(error, "'%s' was already given on line %d", entry->key, first->line);
    return true;
}

bool config_check(const Config *config, const ConfigKey *known, Error *error)
{
    array_each (entry, config->entries)
        if (!check_entry(config, entry, known, error))
            return config_blame(config, entry, error);
    for (; known->section; known++)
        if (known->required && !config_find(config, known->section, known->key))
            return fail(error, "%s: [%s] needs the key '%s'", config->path, known->section,
                        known->key);
    return true;
}

bool config_read(Config *config, const char *path, const ConfigKey *known, Error *error)
{
    *config = (Config){.path = string_copy(path)};
    AUTO_BUFFER Buffer text = {0};
    bool ok = file_read_source(path, FILE_SIZE_MAX, &text, error) && parse(config, &text, error) &&
              (!known || config_check(config, known, error));
    if (!ok)
        config_free(config);
    return ok;
}

static void free_entry(ConfigEntry *entry)
{
    free(entry->section);
    free(entry->key);
    free(entry->value);
    free(entry->path);
}

void config_remove_at(Config *config, size_t index)
{
    free_entry(&config->entries[index]);
    arrdel(config->entries, index);
}

void config_remove(Config *config, const char *section, const char *key)
{
    for (size_t i = arrlenu(config->entries); i-- > 0;)
        if (config_entry_is(&config->entries[i], section, key))
            config_remove_at(config, i);
}

void config_merge(Config *config, Config *layer, const ConfigKey *keys)
{
    array_each (entry, layer->entries)
        if (!find_key(keys, entry)->repeats || !*entry->value)
            config_remove(config, entry->section, entry->key);
    array_each (entry, layer->entries) {
        entry->path = string_copy(layer->path);
        if (!find_key(keys, entry)->repeats || *entry->value)
            arrput(config->entries, *entry);
        else
            free_entry(entry);
    }
    arrfree(layer->entries);
}

void config_free(Config *config)
{
    array_each (entry, config->entries)
        free_entry(entry);
    arrfree(config->entries);
    free(config->path);
    *config = (Config){0};
}

bool config_entry_is(const ConfigEntry *entry, const char *section, const char *key)
{
    return strcmp(entry->section, section) == 0 && (!key || strcmp(entry->key, key) == 0);
}

const ConfigEntry *config_find(const Config *config, const char *section, const char *key)
{
    array_each (entry, config->entries)
        if (config_entry_is(entry, section, key))
            return entry;
    return NULL;
}

const char *config_get(const Config *config, const char *section, const char *key)
{
    const ConfigEntry *entry = config_find(config, section, key);
    return entry ? entry->value : NULL;
}

char *config_copy(const Config *config, const char *section, const char *key)
{
    const char *value = config_get(config, section, key);
    return value ? string_copy(value) : NULL;
}

bool config_blame(const Config *config, const ConfigEntry *entry, Error *error)
{
    return fail_within(error, "%s:%d", entry->path ? entry->path : config->path, entry->line);
}
