#include "master/api/exports.h"

#include <inttypes.h>

#include "common/containers.h"
#include "master/api/serialize.h"
#include "master/store/corpus.h"
#include "proto/crash.h"

enum { PAGE_PROGRAMS = 1000 };

/* A script need not be UTF-8, and JSON must. */
static void add_file(json_t *files, const char *name, const void *bytes, size_t size)
{
    json_array_append_new(
        files, json_pack("{soso}", "name", json_text(name), "base64", json_base64(bytes, size)));
}

static void add_script(json_t *files, const StoreSnapshot *snapshot, uint64_t second,
                       const char *id, Text script)
{
    AUTO_FREE char *name =
        string_format("%" PRIu64 "-%s.%s", second, id, snapshot->build.extension);
    add_file(files, name, script.bytes, script.size);
}

static json_t *page_of(json_t *files, uint64_t next)
{
    return json_pack("{soso}", "files", files, "next", next ? json_count(next) : json_null());
}

typedef struct {
    const StoreSnapshot *snapshot;
    json_t *files;
    uint64_t last;
} CorpusPage;

static void add_program(const StoredSource *program, void *context)
{
    CorpusPage *page = context;
    AUTO_FREE char *id = string_format("%016" PRIx64, program->id);
    add_script(page->files, page->snapshot, program->second, id, program->source);
    page->last = program->number;
}

static json_t *export_corpus(const StoreSnapshot *snapshot, uint64_t after)
{
    CorpusPage page = {snapshot, json_array()};
    store_each_source(snapshot->store, after, PAGE_PROGRAMS, add_program, &page);
    return page_of(page.files, json_array_size(page.files) == PAGE_PROGRAMS ? page.last : 0);
}

static json_t *export_crashes(const StoreSnapshot *snapshot, uint64_t after)
{
    (void)after;
    json_t *files = json_array();
    Bucket *buckets = store_read_buckets(snapshot->store, false);
    array_each (bucket, buckets) {
        const Buffer *script = &bucket->best.reproducer.script;
        add_script(files, snapshot, bucket->second, crash_id(bucket->best.bucket).text,
                   text_of_buffer(script));
    }
    buckets_free(buckets);
    return page_of(files, 0);
}

/* Appends the rows as they stand within a longer array. */
static void add_rows(Buffer *text, const json_t *rows, bool is_first, bool is_last)
{
    static const char end[] = "\n]\n";
    if (json_array_size(rows) > 0) {
        json_print(rows, text);
        text->data[0] = is_first ? '[' : ',';
        buffer_truncate(text, text->size - strlen(end));
    } else if (is_first) {
        buffer_add_byte(text, '[');
    }
    if (is_last)
        buffer_add_string(text, end);
}

/* A page is a piece of one file. `after` holds the number of the part, and the cursor within it. */
static json_t *export_knowledge(const StoreSnapshot *snapshot, uint64_t after)
{
    uint64_t number = 0, cursor = after % KNOWLEDGE_CURSORS;
    while (number < after / KNOWLEDGE_CURSORS && KNOWLEDGE_PARTS[number].name)
        number++;
    const KnowledgePart *part = &KNOWLEDGE_PARTS[number];
    json_t *files = json_array();
    if (!part->name)
        return page_of(files, 0);
    bool is_first = cursor == 0;
    json_auto_t *rows = part->read(snapshot->store, &cursor);
    AUTO_FREE char *name = string_format("%s.json", part->name);
    AUTO_BUFFER Buffer text = {0};
    add_rows(&text, rows, is_first, cursor == 0);
    add_file(files, name, text.data, text.size);
    json_object_set_new(json_array_get(files, 0), "continues", json_boolean(!is_first));
    number += cursor == 0;
    return page_of(files, KNOWLEDGE_PARTS[number].name ? number * KNOWLEDGE_CURSORS + cursor : 0);
}

Exporter *exporter_named(const char *name)
{
    static const struct {
        const char *name;
        Exporter *export;
    } exporters[] = {
        {"corpus", export_corpus},
        {"crashes", export_crashes},
        {"knowledge", export_knowledge},
    };
    for (size_t i = 0; i < COUNT_OF(exporters); i++)
        if (strcmp(exporters[i].name, name) == 0)
            return exporters[i].export;
    return NULL;
}
