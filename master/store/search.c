#include "master/store/search.h"

#include <inttypes.h>

#include "common/containers.h"
#include "common/hash.h"
#include "master/ingest/crashes.h"
#include "master/store/database.h"
#include "master/store/queries.h"
#include "proto/record_schema.h"

static const char *text_argument(sqlite3_value *value)
{
    const char *text = (const char *)sqlite3_value_text(value);
    return text ? text : "";
}

static void contains(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    sqlite3_result_int(call, !!strcasestr(text_argument(values[0]), text_argument(values[1])));
}

static bool bytes_contain(const Buffer *bytes, const char *part)
{
    for (size_t at = 0; at < bytes->size; at += strlen(bytes->data + at) + 1)
        if (strcasestr(bytes->data + at, part))
            return true;
    return false;
}

static bool any_contains(char *const *texts, const char *part)
{
    array_each (text, texts)
        if (strcasestr(*text, part))
            return true;
    return false;
}

static bool facts_contain(const CrashRecord *crash, const char *part)
{
    Buffer facts = {0};
    char *title = crash_title(crash);
    buffer_printf(&facts, "%s\n%s\n%s\n", title, crash->kind, crash_class_name(crash->class));
    array_each (frame, crash->frames)
        buffer_printf(&facts, "%s%s", frame > crash->frames ? " < " : "", *frame);
    bool found = bytes_contain(&facts, part);
    free(title);
    buffer_free(&facts);
    return found;
}

static bool shows(const CrashRecord *crash, const char *part)
{
    return bytes_contain(&crash->reproducer.script, part) || bytes_contain(&crash->report, part) ||
           any_contains(crash->stack, part) || any_contains(crash->needs, part) ||
           facts_contain(crash, part);
}

static void crash_contains(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    MsgpackReader bytes = {sqlite3_value_blob(values[0]), (size_t)sqlite3_value_bytes(values[0])};
    Record record;
    Error damaged;
    bool is_read = record_unpack(&bytes, &record, &damaged);
    sqlite3_result_int(call, is_read && record.kind == RECORD_CRASH &&
                                 shows(&record.crash, text_argument(values[1])));
    if (is_read)
        record_free(&record);
}

static void add_keys(Buffer *keys, Store *store, const char *type, const char *start)
{
    Record record;
    if (!store_find_record(store, RECORD_TYPE, hash_string(0, type), &record))
        return;
    array_each (attribute, record.type.attributes)
        if (strncasecmp(attribute->key.name, start, strlen(start)) == 0)
            buffer_printf(keys, "%s%" PRId64, keys->size > 0 ? "," : "",
                          (int64_t)attribute_key_hash(&attribute->key));
    record_free(&record);
}

static void attributes_like(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    Store *store = sqlite3_user_data(call);
    const char *wanted = text_argument(values[0]);
    Buffer keys = {0};
    Rows types =
        query(store, "SELECT name FROM types WHERE instr(lower(?), lower(name) || '.') = 1",
              VALUES(TEXT(wanted)));
    while (rows_next(&types)) {
        const char *type = row_text(&types, 0);
        add_keys(&keys, store, type, wanted + strlen(type) + strlen("."));
    }
    sqlite3_result_text(call, string_format("[%s]", buffer_string(&keys)), -1, free);
    buffer_free(&keys);
}

void define_search_functions(Store *store)
{
    static const struct {
        const char *name;
        int arguments;
        void (*function)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"contains", 2, contains},
        {"crash_contains", 2, crash_contains},
        {"attributes_like", 1, attributes_like},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        sqlite3_create_function(store->connection, functions[i].name, functions[i].arguments,
                                SQLITE_UTF8 | SQLITE_DETERMINISTIC, store, functions[i].function,
                                NULL, NULL);
}
