#include "master/store/webhook_queue.h"

#include "common/containers.h"
#include "master/store/database.h"

void store_queue_notices(Store *store)
{
    database_script(store, "CREATE TEMP TRIGGER IF NOT EXISTS notice AFTER UPDATE OF listed"
                           " ON crashes WHEN new.listed AND old.listed IS NOT 1"
                           " BEGIN REPLACE INTO notices VALUES (new.bucket); END");
}

uint64_t *store_notices(Store *store)
{
    uint64_t *buckets = NULL;
    Rows rows = query(
        store, "SELECT bucket FROM notices JOIN crashes USING (bucket) ORDER BY second", NULL);
    while (rows_next(&rows))
        arrput(buckets, row_number(&rows, 0));
    return buckets;
}

void store_remove_notice(Store *store, uint64_t bucket)
{
    execute(store, "DELETE FROM notices WHERE bucket = ?", VALUES(NUMBER(bucket)));
}
