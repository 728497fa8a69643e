#include "master/store/notices.h"

#include "master/store/database.h"

void store_queue_notices(Store *store)
{
    database_script(store, "CREATE TEMP TRIGGER IF NOT EXISTS notice AFTER UPDATE OF listed"
                           " ON crashes WHEN new.listed AND old.listed IS NOT 1"
                           " BEGIN REPLACE INTO notices VALUES (new.bucket); END");
}

uint64_t store_next_notice(Store *store)
{
    return query_number(
        store, "SELECT bucket FROM notices JOIN crashes USING (bucket) ORDER BY second LIMIT 1",
        NULL);
}

void store_remove_notice(Store *store, uint64_t bucket)
{
    execute(store, "DELETE FROM notices WHERE bucket = ?", VALUES(NUMBER(bucket)));
}
