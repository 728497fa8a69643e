#include "cli/ci/sarif.h"

#include <ctype.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/strlist.h"
#include "common/tree.h"

typedef struct {
    char *file;
    unsigned long line;
} Place;

/* Those of the report's frames, such as "#0 name src/array.c:329", that lie in the source. */
static Place *read_places(const json_t *crash, const Change *change)
{
    Place *places = NULL;
    AUTO_STRINGS char **lines = NULL;
    strlist_split(&lines, member_text(crash, "report"), "\n");
    array_each (line, lines) {
        char *word = strrchr(*line, ' '), *colon = word ? strchr(word, ':') : NULL;
        if (!colon || (*line)[strspn(*line, " ")] != '#')
            continue;
        *colon = '\0';
        unsigned long number = strtoul(colon + 1, NULL, 10);
        if (number > 0 && !strstr(word, "..") && path_exists("%s/%s", change->tree, word + 1))
            arrput(places, ((Place){string_copy(word + 1), number}));
    }
    return places;
}

static json_t *location_of(const char *file, unsigned long line)
{
    AUTO_BUFFER Buffer uri = {0};
    for (const unsigned char *byte = (const unsigned char *)file; *byte; byte++)
        buffer_printf(&uri, isalnum(*byte) || strchr("/._-", *byte) ? "%c" : "%%%02X", *byte);
    return json_pack("{s{s{ssss}s{sI}}}", "physicalLocation", "artifactLocation", "uri",
                     buffer_string(&uri), "uriBaseId", "%SRCROOT%", "region", "startLine",
                     (json_int_t)line);
}

/* A review shows only what lies in the files of its change. */
static json_t *main_location(const Place *places, const Change *change)
{
    array_each (place, places)
        if (strlist_contain(change->files, place->file))
            return location_of(place->file, place->line);
    array_each (line, change->lines)
        if (line->kind != CHANGE_USE)
            return location_of(line->file, line->line);
    return places ? location_of(places->file, places->line) : location_of(change->files[0], 1);
}

/* Braces would be placeholders, and brackets links. */
static json_t *message_of(const char *text)
{
    char **texts = NULL;
    strlist_add(&texts, "%s", text);
    static const char *const ESCAPES[][2] = {{"{", "{{"}, {"}", "}}"}, {"[", "\\["}, {"]", "\\]"}};
    for (size_t i = 0; i < COUNT_OF(ESCAPES); i++)
        strlist_replace(texts, ESCAPES[i][0], ESCAPES[i][1]);
    json_t *message = json_pack("{so}", "text", json_text(texts[0]));
    strings_free(texts);
    return message;
}

static json_t *result_of(const json_t *crash, const Change *change)
{
    AUTO_ARRAY Place *places = read_places(crash, change);
    const char *script = json_string_value(json_array_get(json_object_get(crash, "files"), 0));
    AUTO_FREE char *text = string_format("%s. The script %s crashes this change, and not its base.",
                                         member_text(crash, "title"), script);
    json_t *result = json_pack("{sssssssos[o]s{ss}}", "ruleId", member_text(crash, "class"),
                               "level", "error", "baselineState", "new", "message",
                               message_of(text), "locations", main_location(places, change),
                               "partialFingerprints", "bucket/v1", member_text(crash, "id"));
    json_t *related = json_array();
    array_each (place, places) {
        json_t *location = location_of(place->file, place->line);
        json_object_set_new(location, "id", json_count((uint64_t)(place - places)));
        json_array_append_new(related, location);
        free(place->file);
    }
    json_object_set_new(result, "relatedLocations", related);
    return result;
}

static json_t *all_rules(void)
{
    json_t *rules = json_array();
    for (CrashClass class = 0; class < CRASH_CLASS_COUNT; class ++) {
        const char *name = crash_class_name(class);
        json_array_append_new(
            rules, json_pack("{sss{so}}", "id", name, "shortDescription", "text",
                             json_sprintf("A script crashes the interpreter: %s", name)));
    }
    return rules;
}

bool sarif_write(const char *path, const json_t *crashes, const Change *change, Error *error)
{
    json_t *results = json_array();
    for (size_t i = 0; i < json_array_size(crashes); i++)
        json_array_append_new(results, result_of(json_array_get(crashes, i), change));
    json_auto_t *log =
        json_pack("{sssss[{s{s{ssso}}so}]}", "$schema",
                  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                  "sarif-schema-2.1.0.json",
                  "version", "2.1.0", "runs", "tool", "driver", "name", "Specular", "rules",
                  all_rules(), "results", results);
    AUTO_BUFFER Buffer text = {0};
    json_print(log, &text);
    return file_write(path, text.data, text.size, 0644, error);
}
