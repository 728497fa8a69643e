/* What each list is made of. Every order ends in a unique term, so that pages do not overlap, and
 * those of the longest lists follow an index. */
#include <inttypes.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "master/store/database.h"
#include "master/store/journal.h"
#include "master/store/model.h"
#include "master/store/paging.h"
#include "proto/crash.h"

static const char *text_argument(sqlite3_value *value)
{
    const char *text = (const char *)sqlite3_value_text(value);
    return text ? text : "";
}

/* contains(TEXT, PART). This and the other SQL functions ignore ASCII case. */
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

static bool shows(const CrashRecord *crash, const char *part)
{
    AUTO_FREE char *title = crash_title(crash), *frames = strlist_join(crash->frames, " < ");
    return bytes_contain(&crash->reproducer.script, part) || bytes_contain(&crash->report, part) ||
           any_contains(crash->stack, part) || any_contains(crash->needs, part) ||
           strcasestr(title, part) || strcasestr(frames, part) || strcasestr(crash->kind, part) ||
           strcasestr(crash_class_name(crash->class), part);
}

/* Empty if the value is no crash. */
static CrashRecord crash_argument(sqlite3_value *value)
{
    MsgpackReader bytes = {sqlite3_value_blob(value), (size_t)sqlite3_value_bytes(value)};
    Record record;
    Error damaged;
    if (!record_unpack(&bytes, &record, &damaged))
        return (CrashRecord){0};
    if (record.kind == RECORD_CRASH)
        return record.crash;
    record_free(&record);
    return (CrashRecord){0};
}

/* crash_contains(RECORD, PART): in anything that is shown of the crash. */
static void crash_contains(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    CrashRecord crash = crash_argument(values[0]);
    sqlite3_result_int(call, crash.kind && shows(&crash, text_argument(values[1])));
    crash_record_free(&crash);
}

static void title_of_record(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    CrashRecord crash = crash_argument(values[0]);
    if (crash.kind)
        sqlite3_result_text(call, crash_title(&crash), -1, free);
    crash_record_free(&crash);
}

static void place_of_record(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    CrashRecord crash = crash_argument(values[0]);
    sqlite3_result_text(call, string_copy(crash_place(&crash)), -1, free);
    crash_record_free(&crash);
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

/* attributes_like('Array.ma'): a JSON array of the keys of those that the type has, its own or
 * inherited, whose names start so. */
static void attributes_like(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    Store *store = sqlite3_user_data(call);
    const char *wanted = text_argument(values[0]);
    AUTO_BUFFER Buffer keys = {0};
    Rows types =
        query(store, "SELECT name FROM types WHERE instr(lower(?), lower(name) || '.') = 1",
              VALUES(TEXT(wanted)));
    while (rows_next(&types)) {
        const char *type = row_text(&types, 0);
        add_keys(&keys, store, type, wanted + strlen(type) + strlen("."));
    }
    sqlite3_result_text(call, string_format("[%s]", buffer_string(&keys)), -1, free);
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
        {"crash_title", 1, title_of_record},
        {"crash_place", 1, place_of_record},
        {"attributes_like", 1, attributes_like},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        sqlite3_create_function(store->connection, functions[i].name, functions[i].arguments,
                                SQLITE_UTF8 | SQLITE_DETERMINISTIC, store, functions[i].function,
                                NULL, NULL);
}

const ListQuery WORKER_LIST = {
    .name = "workers",
    .key = "id",
    .from = "workers",
    .row = "SELECT printf('%016x', id) AS id, name, jobs, batch AS batches, execs,"
           " heard NOT NULL AS 'present?' FROM workers WHERE workers.id = ?",
    .has_no_index = true,
    .filters = {{"q", FILTER_TEXT,
                 "contains(name, :q) OR (:q NOT GLOB '*[^0-9a-f]*' AND instr(printf('%016x', id), "
                 ":q) = 1)"},
                {"present", FILTER_SWITCH, "(heard NOT NULL) = :present"}},
    .sorts = {{"execs", true, {"execs", "id"}},
              {"name", false, {"name", "id"}},
              {"jobs", true, {"jobs", "id"}},
              {"batches", true, {"batch", "id"}}},
};

#define RANK_OF_BUG ("(SELECT " WRONG_RESULT_RANK " FROM crashes WHERE bucket = bugs.bug)")
#define MEMBER_MATCHES                                                                             \
    "EXISTS (SELECT 1 FROM crashes JOIN samples USING (bucket) WHERE crashes.bug = bugs.bug AND"   \
    " (instr(printf('%010x', bucket & 0xffffffffff), lower(:q)) = 1 OR crash_contains(record, :q)" \
    " OR contains(printf('%s (%s)', title, place), :q)"                                            \
    " OR lower(:q) = lower(printf('%s (%010x)', title, bug & 0xffffffffff))))"

/* Its rows are read with store_read_bug(). */
const ListQuery CRASH_LIST = {
    .name = "crashes",
    .key = "bug",
    .from = "bugs",
    .filters = {{"all", FILTER_SWITCH, "listed OR :all"},
                {"class", FILTER_CRASH_CLASS, "class = :class"},
                {"state", FILTER_CRASH_STATE, "state = :state"},
                {"open", FILTER_SWITCH, CRASH_IS_OPEN " = :open"},
                {"q", FILTER_TEXT, MEMBER_MATCHES}},
    .sorts = {{"severity",
               false,
               {"NOT listed", ("NOT " CRASH_IS_OPEN), "refused", "class", RANK_OF_BUG, "second",
                "bug"}},
              {"found", true, {"second", "bug"}},
              {"hits", true, {"hits", "bug"}},
              {"state", false, {"state", "class", "bug"}}},
};

const ListQuery CORPUS_LIST = {
    .name = "corpus",
    .key = "number",
    .from = "programs",
    .row = "SELECT printf('%016x', id) AS id, number, second AS found_seconds, edges, microseconds,"
           " raises AS 'raises?', source AS script FROM programs WHERE number = ?",
    .filters = {{"after", FILTER_NUMBER, "number > :after"},
                {"before", FILTER_NUMBER, "number < :before"},
                {"raises", FILTER_SWITCH, "raises = :raises"},
                {"q", FILTER_TEXT, "instr(source, CAST(:q AS BLOB))"}},
    .sorts = {{"found", true, {"number"}},
              {"edges", true, {"edges", "raises", "number"}},
              {"microseconds", true, {"microseconds", "raises", "number"}}},
};

const ListQuery TYPE_LIST = {
    .name = "types",
    .key = "name",
    .from = "(SELECT * FROM types WHERE name != '" GLOBAL_SCOPE "')",
    .row = "SELECT name, programs, attributes FROM types WHERE name = ?",
    .filters = {{"q", FILTER_TEXT, "contains(name, :q)"}},
    .sorts = {{"name", false, {"name"}},
              {"programs", true, {"programs", "name"}},
              {"attributes", true, {"attributes", "name"}}},
};

/* The dashboard shows "Array.map", but "<global> puts". */
#define ATTRIBUTE_MATCHES                                                                          \
    "contains(owner || '.' || name, :q) OR (owner GLOB '<*' AND contains(owner || ' ' || name, "   \
    ":q))"                                                                                         \
    " OR attributes.key IN (SELECT value FROM json_each(attributes_like(:q)))"
#define ATTRIBUTE_FILTERS                                                                          \
    {"q", FILTER_TEXT, ATTRIBUTE_MATCHES}, {"owner", FILTER_TYPE_NAME, "owner = :owner"},          \
        {"name", FILTER_ATTRIBUTE_NAME, "name = :name"},                                           \
    {                                                                                              \
        "kind", FILTER_TEXT, "attributes.kind = :kind"                                             \
    }

const ListQuery ATTRIBUTE_LIST = {
    .name = "attributes",
    .key = "key",
    .from = "attributes",
    .row = "SELECT owner, kind, name, chosen, succeeded, costly, signatures, hints,"
           " (SELECT reason FROM " DENY_LIST " WHERE key = ?1) AS denied"
           " FROM attributes WHERE key = ?1",
    .filters = {ATTRIBUTE_FILTERS,
                {"succeeded", FILTER_SWITCH, "(succeeded > 0 OR signatures > 0) = :succeeded"},
                {"denied", FILTER_SWITCH, "(key IN (SELECT key FROM " DENY_LIST ")) = :denied"}},
    .sorts = {{"name", false, {"owner", "name", "kind"}},
              {"chosen", true, {"chosen", "key"}},
              {"succeeded", true, {"succeeded", "key"}},
              {"costly", true, {"costly", "key"}},
              {"signatures", true, {"signatures", "key"}}},
};

_Static_assert(RECORD_SIGNATURE == 2 && RECORD_HINT == 3, "the SQL below names these by number");

#define JOIN_RECORDS(number)                                                                       \
    " CROSS JOIN journal INDEXED BY lessons"                                                       \
    " ON attribute = attributes.key AND journal.kind = " #number

const ListQuery SIGNATURE_LIST = {
    .name = "signatures",
    .key = "position",
    .from = "attributes" JOIN_RECORDS(2),
    .count = "SELECT sum(signatures) FROM attributes",
    .row = "SELECT record FROM journal WHERE position = ?",
    .kind = RECORD_SIGNATURE,
    .filters = {ATTRIBUTE_FILTERS},
    .sorts = {{"name",
               false,
               {"owner", "name", "attributes.kind", "attributes.key", "hint", "position"}}},
};

const ListQuery HINT_LIST = {
    .name = "hints",
    .key = "position",
    .from = "attributes" JOIN_RECORDS(3),
    /* In the order of their keys, the attributes walk the index once from end to end. */
    .count = "SELECT count(*) FROM attributes NOT INDEXED" JOIN_RECORDS(3),
    .row = "SELECT record FROM journal WHERE position = ?",
    .kind = RECORD_HINT,
    .filters = {ATTRIBUTE_FILTERS, {"hint", FILTER_TEXT, "contains(hint, :hint)"}},
    .sorts = {{"name",
               false,
               {"owner", "name", "attributes.kind", "attributes.key", "hint", "position"}}},
};

const ListQuery MUTATOR_LIST = {
    .name = "mutators",
    .key = "name",
    .from = "mutators",
    .row = "SELECT name, programs, valid, microseconds, edges, types, crashes, known_calls,"
           " known_successes FROM mutators WHERE name = ?",
    .filters = {{"q", FILTER_TEXT, "contains(name, :q)"}},
    .sorts = {{"edges", true, {"edges", "name"}},
              {"name", false, {"name"}},
              {"programs", true, {"programs", "name"}},
              {"microseconds", true, {"microseconds", "name"}},
              {"types", true, {"types", "name"}},
              {"crashes", true, {"crashes", "name"}}},
};
