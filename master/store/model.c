#include "master/store/model.h"

#include "common/containers.h"
#include "master/store/database.h"
#include "proto/record_schema.h"

TypeRow store_find_type(Store *store, const char *name)
{
    TypeRow type = {0};
    Rows rows = query(store,
                      "SELECT attributes NOT NULL, programs, attributes FROM types"
                      " WHERE name = ?",
                      VALUES(TEXT(name)));
    while (rows_next(&rows))
        type = (TypeRow){true, row_number(&rows, 0), row_number(&rows, 1), row_number(&rows, 2)};
    return type;
}

void store_put_type(Store *store, const char *name, const TypeRow *type)
{
    execute(store, "REPLACE INTO types VALUES (?, ?, iif(?, ?, NULL))",
            VALUES(TEXT(name), NUMBER(type->programs), NUMBER(type->described),
                   NUMBER(type->attributes)));
}

void store_each_type(Store *store, TypeVisitor *visit, void *context)
{
    Rows rows = query(store, "SELECT name, programs FROM types ORDER BY name", NULL);
    while (rows_next(&rows))
        visit(row_text(&rows, 0), row_number(&rows, 1), context);
}

AttributeRow store_find_attribute(Store *store, const AttributeKey *key)
{
    AttributeRow attribute = {0};
    Rows rows = query(store, "SELECT signatures, hints FROM attributes WHERE key = ?",
                      VALUES(NUMBER(attribute_key_hash(key))));
    while (rows_next(&rows))
        attribute = (AttributeRow){true, row_number(&rows, 0), row_number(&rows, 1)};
    return attribute;
}

void store_put_attribute(Store *store, const AttributeKey *key, const AttributeRow *attribute)
{
    execute(
        store,
        "INSERT INTO attributes (key, owner, kind, name, signatures, hints)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET signatures = ?5, hints = ?6",
        VALUES(NUMBER(attribute_key_hash(key)), TEXT(key->owner), TEXT(key->kind), TEXT(key->name),
               NUMBER(attribute->signatures), NUMBER(attribute->hints)));
}

void store_drop_attribute(Store *store, const AttributeKey *key)
{
    const Value *hash = VALUES(NUMBER(attribute_key_hash(key)));
    execute(store, "DELETE FROM journal WHERE attribute = ?", hash);
    execute(store, "DELETE FROM sweep WHERE attribute = ?", hash);
    execute(store, "DELETE FROM attributes WHERE key = ?", hash);
}

bool store_count_attribute(Store *store, const AttributeCount *added, uint64_t revision)
{
    return execute(store,
                   "UPDATE attributes SET chosen = chosen + ?, succeeded = succeeded + ?,"
                   " costly = costly + ?, revision = ? WHERE key = ?",
                   VALUES(NUMBER(added->chosen), NUMBER(added->succeeded), NUMBER(added->costly),
                          NUMBER(revision), NUMBER(attribute_key_hash(&added->attribute))));
}

#define SELECT_COUNTS                                                                              \
    "SELECT owner, kind, name, chosen, succeeded, costly, revision FROM attributes"

static AttributeCount row_count(const Rows *rows)
{
    return (AttributeCount){
        attribute_key_make(row_text(rows, 0), row_text(rows, 1), row_text(rows, 2)),
        row_number(rows, 3),
        row_number(rows, 4),
        row_number(rows, 5),
    };
}

void store_read_changed_counts(Store *store, uint64_t *revision, AttributeCount **counts)
{
    Rows rows = query(store, SELECT_COUNTS " WHERE revision > ? ORDER BY revision LIMIT ?",
                      VALUES(NUMBER(*revision), NUMBER(ATTRIBUTE_COUNTS_MAX)));
    while (rows_next(&rows)) {
        arrput(*counts, row_count(&rows));
        *revision = row_number(&rows, 6);
    }
}

void store_read_all_counts(Store *store, AttributeCount **counts)
{
    Rows rows = query(store, SELECT_COUNTS " ORDER BY owner, name, kind", NULL);
    while (rows_next(&rows))
        arrput(*counts, row_count(&rows));
}

void store_each_denial(Store *store, uint64_t limit, DenialVisitor *visit, void *context)
{
    Rows rows = query(store,
                      "SELECT owner, kind, name, reason FROM " DENY_LIST
                      " CROSS JOIN attributes USING (key) ORDER BY reason, owner, name LIMIT ?",
                      VALUES(NUMBER(limit)));
    while (rows_next(&rows)) {
        AttributeKey key =
            attribute_key_make(row_text(&rows, 0), row_text(&rows, 1), row_text(&rows, 2));
        visit(&key, row_text(&rows, 3), context);
        attribute_key_free(&key);
    }
}

bool store_has_mutator(Store *store, const char *name)
{
    return query_number(store, "SELECT 1 FROM mutators WHERE name = ?", VALUES(TEXT(name)));
}

void store_count_mutator(Store *store, const MutatorCount *added)
{
    execute(store,
            "INSERT INTO mutators VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)"
            " ON CONFLICT DO UPDATE SET"
            " programs = programs + ?2, valid = valid + ?3, microseconds = microseconds + ?4,"
            " edges = edges + ?5, types = types + ?6, crashes = crashes + ?7,"
            " known_calls = known_calls + ?8, known_successes = known_successes + ?9",
            VALUES(TEXT(added->name), NUMBER(added->programs), NUMBER(added->valid),
                   NUMBER(added->microseconds), NUMBER(added->edges), NUMBER(added->types),
                   NUMBER(added->crashes), NUMBER(added->known_calls),
                   NUMBER(added->known_successes)));
}

void store_read_mutators(Store *store, MutatorCount **counts)
{
    Rows rows = query(store, "SELECT * FROM mutators ORDER BY name", NULL);
    while (rows_next(&rows)) {
        MutatorCount count = {
            .name = string_copy(row_text(&rows, 0)),
            .programs = row_number(&rows, 1),
            .valid = row_number(&rows, 2),
            .microseconds = row_number(&rows, 3),
            .edges = row_number(&rows, 4),
            .types = row_number(&rows, 5),
            .crashes = row_number(&rows, 6),
            .known_calls = row_number(&rows, 7),
            .known_successes = row_number(&rows, 8),
        };
        arrput(*counts, count);
    }
}

void store_count_oracle(Store *store, const OracleCount *added)
{
    execute(store,
            "INSERT INTO oracles SELECT ?1, ?2, ?3, ?4"
            " WHERE (SELECT count(*) FROM oracles WHERE name != ?1) < ?5 ON CONFLICT DO UPDATE SET"
            " programs = programs + ?2, microseconds = microseconds + ?3, bugs = bugs + ?4",
            VALUES(TEXT(added->name), NUMBER(added->programs), NUMBER(added->microseconds),
                   NUMBER(added->bugs), NUMBER(ORACLE_COUNTS_MAX)));
}

void store_read_oracles(Store *store, OracleCount **counts)
{
    Rows rows = query(store, "SELECT * FROM oracles ORDER BY microseconds DESC, name", NULL);
    while (rows_next(&rows)) {
        OracleCount count = {string_copy(row_text(&rows, 0)), row_number(&rows, 1),
                             row_number(&rows, 2), row_number(&rows, 3)};
        arrput(*counts, count);
    }
}

char **store_read_unusual_names(Store *store, bool of_types)
{
    char **names = NULL;
    Rows rows = query(store,
                      "SELECT DISTINCT name FROM (SELECT name FROM types WHERE ?1"
                      " UNION ALL SELECT iif(?1, owner, name) FROM attributes)"
                      " WHERE name GLOB '*[^ -~]*' ORDER BY name",
                      VALUES(NUMBER(of_types)));
    while (rows_next(&rows))
        arrput(names, string_copy(row_text(&rows, 0)));
    return names;
}
