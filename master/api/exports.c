#include "master/api/exports.h"

#include <inttypes.h>

#include "common/containers.h"
#include "common/hash.h"
#include "master/api/handlers.h"
#include "master/api/serialize.h"
#include "master/store/corpus.h"
#include "master/store/journal.h"
#include "master/store/model.h"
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
    AUTO_ARRAY uint64_t *ids = store_read_listed_bugs(snapshot->store);
    array_each (id, ids) {
        Bug bug = store_read_bug(snapshot->store, *id);
        uint64_t second = UINT64_MAX;
        array_each (member, bug.members)
            second = MIN(second, member->second);
        if (bug.members)
            add_script(files, snapshot, second, crash_id(bug.id).text,
                       text_of_buffer(&bug.members->best.reproducer.script));
        bug_free(&bug);
    }
    return page_of(files, 0);
}

enum { PAGE_WEIGHT = 1500 };

/* Every cursor is below this. */
#define KNOWLEDGE_CURSORS (UINT64_C(1) << 50)

/* A page of what is read in order of name. Its cursor is a hash of the row before it, which stays
 * right when rows are added in between. */
typedef struct {
    Store *store;
    json_t *rows;
    uint64_t awaited, last;
    size_t weight;
} NamedPage;

static bool page_takes(NamedPage *page, uint64_t hash)
{
    uint64_t mark = hash % (KNOWLEDGE_CURSORS - 1) + 1;
    if (page->awaited == 0 && page->weight < PAGE_WEIGHT) {
        page->last = mark;
        page->weight++;
        return true;
    }
    if (page->awaited == mark)
        page->awaited = 0;
    return false;
}

static json_t *page_end(const NamedPage *page, uint64_t *cursor)
{
    *cursor = page->weight >= PAGE_WEIGHT ? page->last : 0;
    return page->rows;
}

static void add_type(const char *name, uint64_t programs, void *context)
{
    NamedPage *page = context;
    if (!page_takes(page, hash_string(0, name)))
        return;
    json_t *type = type_document(page->store, name, programs);
    page->weight += json_array_size(json_object_get(type, "attributes"));
    json_array_append_new(page->rows, type);
}

static json_t *read_types(Store *store, uint64_t *cursor)
{
    NamedPage page = {store, json_array(), *cursor};
    store_each_type(store, add_type, &page);
    return page_end(&page, cursor);
}

static json_t *read_attributes(Store *store, uint64_t *cursor)
{
    NamedPage page = {store, json_array(), *cursor};
    Counters totals = {0};
    store_read_all_counts(store, &totals.attributes);
    array_each (count, totals.attributes)
        if (page_takes(&page, attribute_key_hash(&count->attribute)))
            json_array_append_new(page.rows, attribute_count_document(count));
    counters_free(&totals);
    return page_end(&page, cursor);
}

static json_t *read_records(Store *store, RecordKind kind, uint64_t *cursor)
{
    json_t *rows = json_array();
    Record *records = store_read_records(store, kind, cursor, PAGE_WEIGHT);
    array_each (record, records)
        json_array_append_new(rows, record_document(record));
    records_free(records);
    return rows;
}

enum { PART_TYPES, PART_ATTRIBUTES, PART_SIGNATURES, PART_HINTS, PART_MUTATORS, PART_COUNT };

static const char *const PART_FILES[PART_COUNT] = {
    "types.json", "attributes.json", "signatures.json", "hints.json", "mutators.json"};

/* Reads a page of rows and moves the cursor on, which is 0 at the start and again at the end. */
static json_t *read_part(const StoreSnapshot *snapshot, uint64_t part, uint64_t *cursor)
{
    Store *store = snapshot->store;
    if (part == PART_TYPES)
        return read_types(store, cursor);
    if (part == PART_ATTRIBUTES)
        return read_attributes(store, cursor);
    if (part != PART_MUTATORS)
        return read_records(store, part == PART_HINTS ? RECORD_HINT : RECORD_SIGNATURE, cursor);
    *cursor = 0;
    return mutators_document(snapshot);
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
    uint64_t part = after / KNOWLEDGE_CURSORS, cursor = after % KNOWLEDGE_CURSORS;
    json_t *files = json_array();
    if (part >= PART_COUNT)
        return page_of(files, 0);
    bool is_first = cursor == 0;
    json_auto_t *rows = read_part(snapshot, part, &cursor);
    AUTO_BUFFER Buffer text = {0};
    add_rows(&text, rows, is_first, cursor == 0);
    add_file(files, PART_FILES[part], text.data, text.size);
    json_object_set_new(json_array_get(files, 0), "continues", json_boolean(!is_first));
    part += cursor == 0;
    return page_of(files, part < PART_COUNT ? part * KNOWLEDGE_CURSORS + cursor : 0);
}

Exporter *exporter_named(const char *name)
{
    if (strcmp(name, "corpus") == 0)
        return export_corpus;
    if (strcmp(name, "crashes") == 0)
        return export_crashes;
    return strcmp(name, "knowledge") == 0 ? export_knowledge : NULL;
}
