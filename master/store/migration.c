#include "master/store/migration.h"

#include "common/memory.h"

bool store_migrate(Store *store, const char *const *steps, size_t count, Error *error)
{
    store_begin(store);
    for (size_t version = query_number(store, "PRAGMA user_version", NULL); version < count;) {
        database_script(store, steps[version]);
        char *mark = string_format("PRAGMA user_version = %zu", ++version);
        database_script(store, mark);
        free(mark);
    }
    return store_commit(store, error);
}
