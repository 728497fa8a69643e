#include "master/store/garbled.h"

#include "common/containers.h"
#include "common/hash.h"
#include "master/store/bugs.h"
#include "master/store/database.h"

enum { ROWS_A_STEP = 20 * 1000 };

/* Places count rows from the lowest id that there can be. */
static const uint64_t FIRST_ROW = UINT64_C(1) << 63;

/* Workers' copy of a reproducer goes by the key that their build gives the crash. */
static bool mend_best(Store *store, uint64_t bucket)
{
    Record record;
    Rows rows = query(store,
                      "SELECT record FROM journal WHERE kind = ?1 AND key IN (SELECT ?2 UNION"
                      " SELECT alias FROM aliases WHERE bucket = ?2) ORDER BY position DESC",
                      VALUES(NUMBER(RECORD_CRASH), NUMBER(bucket)));
    bool found = rows_next(&rows) && row_record(&rows, 0, RECORD_CRASH, &record);
    rows_end(&rows);
    if (!found)
        return false;
    record.crash.bucket = bucket;
    AUTO_BUFFER Buffer packed = database_pack(store, &record);
    execute(store, "REPLACE INTO samples VALUES (?, ?)", VALUES(NUMBER(bucket), BLOB(&packed)));
    record_free(&record);
    return true;
}

/* The bucket keeps its state and its hits, and is listed again when it gets another reproducer. */
static void drop_best(Store *store, uint64_t bucket, Stats *stats)
{
    (void)stats;
    if (mend_best(store, bucket))
        return;
    execute(store, "DELETE FROM samples WHERE bucket = ?", VALUES(NUMBER(bucket)));
    execute(store, "DELETE FROM webhook_queue WHERE bucket = ?", VALUES(NUMBER(bucket)));
    execute(store, "UPDATE crashes SET listed = NULL WHERE bucket = ?", VALUES(NUMBER(bucket)));
}

static void drop_reproducer(Store *store, uint64_t position, Stats *stats)
{
    (void)stats;
    execute(store, "DELETE FROM reproducers WHERE position = ?", VALUES(NUMBER(position)));
}

static void forget_description(Store *store, uint64_t key)
{
    AUTO_FREE char *name = NULL;
    Rows rows = query(store, "SELECT name FROM types", NULL);
    while (!name && rows_next(&rows))
        if (hash_string(0, row_text(&rows, 0)) == key)
            name = string_copy(row_text(&rows, 0));
    rows_end(&rows);
    if (name)
        execute(store, "UPDATE types SET attributes = NULL WHERE name = ?", VALUES(TEXT(name)));
}

/* A program is culled, so its source is still exported. What was learned can be learned anew. */
static void drop_journal_record(Store *store, uint64_t position, Stats *stats)
{
    const Value *row = VALUES(NUMBER(position));
    uint64_t kind = query_number(store, "SELECT kind FROM journal WHERE position = ?", row);
    uint64_t key = query_number(store, "SELECT key FROM journal WHERE position = ?", row);
    if (kind == RECORD_PROGRAM)
        stats->culled += (uint64_t)execute(
            store, "DELETE FROM holds WHERE program = (SELECT number FROM programs WHERE id = ?)",
            VALUES(NUMBER(key)));
    if (kind == RECORD_TYPE)
        forget_description(store, key);
    if (kind == RECORD_PENDING_CRASH)
        stats->pending_crashes -= store_remove_pending(store, key);
    bool is_signature = kind == RECORD_SIGNATURE, is_hint = kind == RECORD_HINT;
    execute(store,
            "UPDATE attributes SET signatures = signatures - ?, hints = hints - ?"
            " WHERE key = (SELECT attribute FROM journal WHERE position = ?)",
            VALUES(NUMBER(is_signature), NUMBER(is_hint), NUMBER(position)));
    stats->signatures -= is_signature;
    stats->hints -= is_hint;
    execute(store, "DELETE FROM journal WHERE position = ?", row);
}

typedef struct {
    const char *select, *set_aside;
    void (*drop)(Store *store, uint64_t row, Stats *stats);
} RecordTable;

_Static_assert(RECORD_CRASH == 4, "the table below names it by number");

#define RECORD_TABLE(name, kind, key, drop)                                                        \
    {                                                                                              \
        "SELECT rowid, " kind ", record FROM " name " WHERE rowid >= ? ORDER BY rowid",            \
            "INSERT INTO garbled SELECT '" name "', " key ", record FROM " name                    \
            " WHERE rowid = ?",                                                                    \
            drop                                                                                   \
    }

static const RecordTable TABLES[] = {
    RECORD_TABLE("samples", "4", "bucket", drop_best),
    RECORD_TABLE("reproducers", "4", "bucket", drop_reproducer),
    RECORD_TABLE("journal", "kind", "key", drop_journal_record),
};

/* Reads on in the place's table, as far as the budget goes. Returns a growable array of rows. */
static uint64_t *find_garbled(Store *store, ScanPlace *place, uint64_t *budget)
{
    uint64_t *garbled = NULL;
    Rows rows = query(store, TABLES[place->table].select, VALUES(NUMBER(FIRST_ROW + place->row)));
    for (; *budget > 0 && rows_next(&rows); --*budget) {
        Record record;
        if (row_record(&rows, 2, (RecordKind)row_number(&rows, 1), &record))
            record_free(&record);
        else
            arrput(garbled, row_number(&rows, 0));
        place->row = row_number(&rows, 0) - FIRST_ROW + 1;
    }
    rows_end(&rows);
    if (*budget > 0)
        *place = (ScanPlace){(place->table + 1) % COUNT_OF(TABLES)};
    return garbled;
}

bool store_met_garbled(const Store *store)
{
    return store->met_garbled;
}

uint64_t store_set_aside_garbled(Store *store, ScanPlace *place, Stats *stats)
{
    uint64_t budget = ROWS_A_STEP, count = 0;
    do {
        const RecordTable *table = &TABLES[place->table];
        AUTO_ARRAY uint64_t *garbled = find_garbled(store, place, &budget);
        array_each (row, garbled) {
            execute(store, table->set_aside, VALUES(NUMBER(*row)));
            table->drop(store, *row, stats);
        }
        count += arrlenu(garbled);
    } while (budget > 0 && place->table > 0);
    /* A new reproducer that took a garbled one's place was counted as the bucket's first. */
    if (store->met_garbled)
        store_recount_bugs(store, stats);
    store->met_garbled = false;
    return count;
}

uint64_t store_count_garbled(Store *store)
{
    uint64_t budget = UINT64_MAX, count = 0;
    ScanPlace place = {0};
    do {
        AUTO_ARRAY uint64_t *garbled = find_garbled(store, &place, &budget);
        count += arrlenu(garbled);
    } while (place.table > 0);
    store->met_garbled = false;
    return count;
}
