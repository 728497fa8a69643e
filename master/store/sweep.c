#include "master/store/sweep.h"

#include "common/containers.h"
#include "master/store/database.h"
#include "proto/sweep.h"

void store_put_sweep(Store *store, uint64_t key, const SweepRecord *sweep)
{
    bool is_unreached = arrlen(sweep->tried) == 0 && sweep->misses >= SWEEP_MISSES_MAX;
    execute(store, "REPLACE INTO sweep VALUES (?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(key), NUMBER(attribute_key_hash(&sweep->attribute)),
                   NUMBER(strcmp(sweep->site, SURVEY_SITE) == 0), NUMBER(is_unreached),
                   NUMBER(arrlenu(sweep->tried)), NUMBER(sweep->left)));
}

uint64_t store_count_sweeps_of(Store *store, const AttributeKey *attribute)
{
    return query_number(store, "SELECT count(*) FROM sweep WHERE attribute = ?",
                        VALUES(NUMBER(attribute_key_hash(attribute))));
}

SweepTotals store_read_sweep(Store *store)
{
    SweepTotals totals = {
        query_number(store, "SELECT count(*) FROM attributes WHERE signatures > 0", NULL)};
    Rows rows = query(store,
                      "SELECT is_survey, sum(is_unreached), count(*), sum(untried = 0), sum(tried),"
                      " sum(untried) FROM sweep GROUP BY is_survey",
                      NULL);
    while (rows_next(&rows)) {
        if (row_number(&rows, 0)) {
            totals.probed = MIN(row_number(&rows, 3), totals.methods);
            continue;
        }
        totals.unreached = row_number(&rows, 1);
        totals.sites = row_number(&rows, 2) - totals.unreached;
        totals.tried = row_number(&rows, 4);
        totals.left = row_number(&rows, 5);
    }
    return totals;
}
